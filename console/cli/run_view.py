"""Prints runs as text: one run in full, or a table of runs."""

from console import try_words
from console.cli.job_view import name_with_id
from console.cli.printing import clipped, print_facts, print_table, say, shown_time
from console.cli.question_view import question_with_commands
from wakeline.common.durations import format_duration
from wakeline.common.printable import as_terminal_shows
from wakeline.config.home import command_for
from wakeline.model import question_words
from wakeline.model.params import values_as_lines
from wakeline.model.runs import Delivery, Question, Run
from wakeline.operations.context import Context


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


def with_hold_times(context: Context, run: Run) -> Run:
    """The run, with the time at which each of its held messages is to leave."""
    deliveries = []
    for delivery in run.deliveries:
        message = context.store.outbox.get(run.profile, delivery.message_id or "")
        reason = delivery.reason
        if message and message.held_until:
            reason = f"{reason}, until {shown_time(message.held_until.astimezone(run.job.zone))}"
        deliveries.append(delivery.model_copy(update={"reason": reason}))
    return run.model_copy(update={"deliveries": tuple(deliveries)})


def _reason(run: Run) -> str | None:
    if run.slots > 1:
        return f"{run.reason}: {run.slots} slots, the last at {shown_time(run.last_slot_at)}"
    if run.skip_cause:
        return f"{run.reason}: {run.skip_cause}"
    if run.blocked_by:
        return f"{run.reason}: behind run {run.blocked_by}"
    if run.wait_until and run.open_question:
        return f"{run.reason} (it waits until {shown_time(run.wait_until)})"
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
    if not run.is_try:  # a try shows its calls at length
        facts["Tools"] = "\n".join(calls)
    if run.change:
        facts["Change"] = run.change.rstrip()
    if run.response:
        facts["Responded"] = f"{run.response.outcome}: {run.response.summary}"
    return facts


def _question_line(question: Question) -> str:
    line = f"{clipped(question.shown or question.text, 80)}: {question_words.outcome(question)}"
    if question.answered_at:
        line += f" ({shown_time(question.answered_at)})"
    return line


def _section(title: str, text: str) -> None:
    if text:
        say(f"\n--- {title} ---\n{text.rstrip()}")


def _print_output(run: Run) -> None:
    _section("stdout", as_terminal_shows(run.stdout))
    _section("stderr", as_terminal_shows(run.stderr))
    if run.output != run.stdout:
        _section("output", run.output)
    if run.log and run.is_cut:
        say(f"\nTo see all of its output: {command_for(run.profile)} runs logs {run.id}")


def _print_try(run: Run) -> None:
    """Prints a try in the order in which it happened, so that its outcome ends up next to the shell's prompt."""
    for message in run.prompt:
        _section(f"prompt: {message.role}", message.text)
    _section("tools offered", ", ".join(run.tools_offered))
    for call in run.tool_calls:
        title = f"tool call: {call.name}" if call.ok else f"tool call: {call.name} (failed)"
        _section(title, f"{call.arguments}\n-> {call.result}")
    shown = run
    if any(message.text == run.output.strip() for message in run.would_send or ()):
        shown = run.model_copy(update={"output": run.stdout})  # it is printed below, as the message
    _print_output(shown)
    for would in run.would_send or ():
        _section(f"to {would.target}", f"{try_words.fate(run, would)}\n\n{would.text or ''}")
    say()
    facts = _facts(run)
    facts["Notes"] = "\n".join([*run.notes, *try_words.differences(run)])
    if run.finished:
        facts |= {"Cost": try_words.cost_in_words(run), "A month": try_words.month_in_words(run)}
    if run.finished and not run.decided:
        facts["Would send"] = (
            f"not known until a bridge decides. Then see `{command_for(run.profile)} runs show {run.id}`."
        )
    print_facts(facts)


def print_run(run: Run) -> None:
    if run.is_try:
        _print_try(run)
        return
    print_facts(_facts(run))
    _print_output(run)
    if run.open_question:
        _section("question", question_with_commands(run))
    elif run.status == "lost" and run.journal_bytes:
        say(f"\nTo see what it had done: {command_for(run.profile)} runs journal {run.id}")


def _facts(run: Run) -> dict[str, object]:
    return {
        "Run": run.id,
        "Job": name_with_id(run.job_name, run.job_id),
        "Status": run.status,
        "Reason": _reason(run),
        "Exit code": run.exit_code,
        "Scheduled": f"{shown_time(run.scheduled_at)} ({'a try' if run.is_try else run.trigger})",
        "After run": run.started_by,
        "Inputs": "\n".join(f"{job_id}: run {run_id}" for job_id, run_id in sorted(run.inputs.items())),
        "Parameters": values_as_lines(run.params),
        "Skipped": ", ".join(run.skipped_jobs),
        "Started": shown_time(run.started_at),
        "Took": _took(run),
        "Worker": run.worker,
        **_agent_facts(run),
        "Questions": "\n".join(map(_question_line, run.questions)),
        "Files": "\n".join(file.summary for file in run.all_files),
        "Notes": "\n".join(run.notes),
        "Earlier": "\n".join(
            f"attempt {earlier.attempt}: {earlier.status} ({earlier.reason})"
            for earlier in run.earlier_attempts
        ),
        "Delivery": "\n".join(f"{delivery.target}: {_outcome(delivery)}" for delivery in run.deliveries),
    }


def _detail(run: Run) -> str:
    """The run's reason if it has one, or else what became of its messages."""
    if run.is_try:
        return ": ".join(filter(None, ["a try", _reason(run)]))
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
