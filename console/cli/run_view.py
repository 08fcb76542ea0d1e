"""Prints runs as text: one run in full, or a table of runs."""

from console.cli.job_view import name_with_id
from console.cli.printing import clipped, print_facts, print_table, say, shown_time
from wakeline.common.durations import format_duration
from wakeline.model.runs import Delivery, Run


def _took(run: Run) -> str:
    if not (run.started_at and run.finished_at):
        return ""
    seconds = max(run.finished_at.timestamp() - run.started_at.timestamp(), 0)
    if seconds < 60:
        return f"{seconds:.2f}s"
    return format_duration(round(seconds))


def _outcome(delivery: Delivery) -> str:
    if delivery.reason:
        return f"{delivery.status} ({delivery.reason})"
    if delivery.possible_duplicate:
        return f"{delivery.status} (possibly twice)"
    return delivery.status


def _reason(run: Run) -> str | None:
    if run.slots > 1:
        return f"{run.reason}: {run.slots} slots, the last at {shown_time(run.last_slot_at)}"
    if run.blocked_by:
        return f"{run.reason}: behind run {run.blocked_by}"
    if run.wait_until:
        return f"waits for the {run.waiting_for} until {shown_time(run.wait_until)}: {run.reason}"
    return run.reason


def _agent_facts(run: Run) -> dict[str, str]:
    """What the run was woken by, and what the model did in it."""
    facts = {}
    if run.usage:
        facts["Model"] = run.usage.summary
    calls = []
    for call in run.tool_calls:
        line = f"{call.name} {clipped(call.arguments, 80)}"
        if not call.ok:
            line += " (failed)"
        calls.append(line)
    facts["Tools"] = "\n".join(calls)
    if run.change:
        facts["Change"] = run.change.rstrip()
    if run.response:
        facts["Responded"] = f"{run.response.outcome}: {run.response.summary}"
    return facts


def print_run(run: Run) -> None:
    print_facts(
        {
            "Run": run.id,
            "Job": name_with_id(run.job_name, run.job_id),
            "Status": run.status,
            "Reason": _reason(run),
            "Exit code": run.exit_code,
            "Scheduled": f"{shown_time(run.scheduled_at)} ({run.trigger})",
            "Started": shown_time(run.started_at),
            "Took": _took(run),
            "Worker": run.worker,
            **_agent_facts(run),
            "Files": "\n".join(file.summary for file in run.files),
            "Notes": "\n".join(run.notes),
            "Earlier": "\n".join(
                f"attempt {earlier.attempt}: {earlier.status} ({earlier.reason})"
                for earlier in run.earlier_attempts
            ),
            "Delivery": "\n".join(f"{delivery.target}: {_outcome(delivery)}" for delivery in run.deliveries),
        }
    )
    texts = {"stdout": run.stdout, "stderr": run.stderr}
    if run.output != run.stdout:
        texts["output"] = run.output
    for title, text in texts.items():
        if text:
            say(f"\n--- {title} ---\n{text.rstrip()}")


def _detail(run: Run) -> str:
    """The run's reason if it has one, or else what became of its messages."""
    outcomes = dict.fromkeys(map(_outcome, run.deliveries))
    return _reason(run) or ", ".join(outcomes)


def print_runs(runs: list[Run]) -> None:
    rows = (
        [
            run.id,
            clipped(run.job_name, 30),
            run.status,
            shown_time(run.scheduled_at),
            _took(run),
            clipped(_detail(run), 70),
        ]
        for run in runs
    )
    print_table(["RUN", "JOB", "STATUS", "SCHEDULED", "TOOK", "DETAIL"], rows, wrap=["JOB", "DETAIL"])
