"""Runs, for people."""

from console.cli.printing import clipped, print_facts, print_table, say, shown_time
from wakeline.common.durations import format_duration
from wakeline.model.runs import Delivery, Run


def _took(run: Run) -> str:
    if not (run.started_at and run.finished_at):
        return ""
    seconds = max(run.finished_at.timestamp() - run.started_at.timestamp(), 0)
    return f"{seconds:.2f}s" if seconds < 60 else format_duration(round(seconds))


def _outcome(delivery: Delivery) -> str:
    note = delivery.reason or ("possibly twice" if delivery.possible_duplicate else "")
    return f"{delivery.status} ({note})" if note else delivery.status


def _reason(run: Run) -> str | None:
    if run.slots > 1:
        return f"{run.reason}: {run.slots} slots, the last at {shown_time(run.last_slot_at)}"
    if run.blocked_by:
        return f"{run.reason}: behind run {run.blocked_by}"
    if run.wait_until:
        return f"waits for the {run.waiting_for} until {shown_time(run.wait_until)}: {run.reason}"
    return run.reason


def print_run(run: Run) -> None:
    print_facts(
        {
            "Run": run.id,
            "Job": run.job_id if run.job_name == run.job_id else f"{run.job_name} ({run.job_id})",
            "Status": run.status,
            "Reason": _reason(run),
            "Exit code": run.exit_code,
            "Scheduled": f"{shown_time(run.scheduled_at)} ({run.trigger})",
            "Started": shown_time(run.started_at),
            "Took": _took(run),
            "Worker": run.worker,
            "Model": run.usage and run.usage.summary,
            "Tools": "\n".join(
                f"{c.name} {clipped(c.arguments, 80)}{'' if c.ok else ' (failed)'}" for c in run.tool_calls
            ),
            "Change": run.change and run.change.rstrip(),
            "Responded": run.response and f"{run.response.outcome}: {run.response.summary}",
            "Notes": "\n".join(run.notes),
            "Earlier": "\n".join(
                f"attempt {a.attempt}: {a.status} ({a.reason})" for a in run.earlier_attempts
            ),
            "Delivery": "\n".join(f"{delivery.target}: {_outcome(delivery)}" for delivery in run.deliveries),
        }
    )
    texts = {
        "stdout": run.stdout,
        "stderr": run.stderr,
        "output": run.output if run.output != run.stdout else "",
    }
    for title, text in texts.items():
        if text:
            say(f"\n--- {title} ---\n{text.rstrip()}")


def print_runs(runs: list[Run]) -> None:
    rows = (
        [
            run.id,
            clipped(run.job_name, 30),
            run.status,
            shown_time(run.scheduled_at),
            _took(run),
            clipped(_reason(run) or ", ".join(dict.fromkeys(map(_outcome, run.deliveries))), 70),
        ]
        for run in runs
    )
    print_table(["RUN", "JOB", "STATUS", "SCHEDULED", "TOOK", "DETAIL"], rows, wrap=["JOB", "DETAIL"])
