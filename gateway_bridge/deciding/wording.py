"""The words of alerts, recoveries and notices."""

import re
from collections.abc import Sequence

from wakeline.config.home import command_for
from wakeline.model.buttons import Button
from wakeline.model.messages import DedupRecord, Member
from wakeline.model.runs import Run

_TAIL_LINES = 15
_TAIL_CHARACTERS = 1200
_MAX_GROUP_LINES = 40
_MAX_ITEM_LINES = 10
_SUMMARY_CHARACTERS = 200


def _counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}s"


def _headline(run: Run, again: bool) -> str:
    cause = (run.reason or "no cause is known").rstrip(".")
    if run.retry_of:
        return f"The retry of job {run.job_name} failed: {cause}"
    if again:
        return f"Job {run.job_name} is failing again: {cause}"
    if run.status == "timed_out":
        return f"Job {run.job_name} {run.reason or 'timed out'}"
    verb = "was lost" if run.status == "lost" else "failed"
    return f"Job {run.job_name} {verb}: {cause}"


def _tail(run: Run) -> str:
    """The end of the run's stderr, or of its stdout if stderr is empty."""
    text = run.stderr.strip() or run.stdout.strip()
    return "\n".join(text[-_TAIL_CHARACTERS:].splitlines()[-_TAIL_LINES:])


def alert(run: Run, earlier: DedupRecord | None, *, again: bool, in_a_row: int) -> str:
    """The message about a failed run.

    `earlier` is the record of the last alert like it. `again` says that the job had been reported as recovered.
    """
    attempts = f", attempt {run.attempt}" if run.attempt > 1 else ""
    facts = []
    if run.job.note:
        facts.append(f"Its note: {run.job.note[:_TAIL_CHARACTERS]}")
    if run.skipped_jobs:
        facts.append(f"Skipped because of it: {', '.join(run.skipped_jobs)}"[:_TAIL_CHARACTERS])
    if not run.job.traits.runs_elsewhere:
        facts.append(f"Worker: {run.worker}{attempts}")
    if in_a_row > 1:
        facts.append(f"Failed runs in a row: {in_a_row}")
    if earlier and earlier.count and not again:
        since = earlier.at.astimezone(run.job.zone).strftime("%Y-%m-%d %H:%M")
        facts.append(f"Held back since {since}: {_counted(earlier.count, 'alert')} like this one")
    facts.append(f"Details: {command_for(run.profile)} runs show {run.id}")
    return "\n\n".join(
        part for part in (f"{_headline(run, again)}.", _tail(run), _items(run), "\n".join(facts)) if part
    )


def _items(run: Run) -> str:
    """Names the items of a failed run, since no later run gets them."""
    if not run.item_count:
        return ""
    lines = (run.change or "").splitlines()[:_MAX_ITEM_LINES]
    if run.item_count > len(lines):
        lines.append(f"(and {run.item_count - len(lines)} more)")
    again = f"To run them again: {command_for(run.profile)} runs retry {run.id}"
    return "\n".join([f"Its {_counted(run.item_count, 'item')}:", *lines, again, _retry_all(run)])


def _retry_all(run: Run) -> str:
    return (
        f"To run the items of all its failed runs again: {command_for(run.profile)} cron retry {run.job_id}"
    )


def no_reply(run: Run) -> str:
    """What a person is told when the run that should have answered their message did not succeed."""
    cause = run.reason or run.status
    if run.status == "skipped":
        cause = " ".join(run.notes)
    return f"I could not answer that: {cause.rstrip('.')}."


def alert_summary(run: Run, *, again: bool) -> str:
    """One line about a failed run, for a message that groups the alerts of several jobs."""
    summary = _headline(run, again)
    last_line = _tail(run).rpartition("\n")[2].strip()
    if last_line and not run.job.asks_model:
        summary += f" ({last_line})"
    summary = summary[:_SUMMARY_CHARACTERS]
    if run.item_count:
        retry = f"{command_for(run.profile)} runs retry {run.id}"
        summary += f". To run its {_counted(run.item_count, 'item')} again: {retry}"
    return summary


def recovery(run: Run, failures: int) -> str:
    line = f"Job {run.job_name} has recovered after {_counted(failures, 'failed run')}."
    # The alerts that were held back have not named their items.
    if run.item_count and (failures > 1 or not run.retry_of):
        return f"{line} {_retry_all(run)}"
    return line


def job_ended(run: Run) -> str | None:
    """What to say if the job stops for good with this run. None if it goes on, or has only used up its `repeat`."""
    job, command = run.job, f"{command_for(run.profile)} cron"
    if run.ended_job == "paused":
        failures = _counted(job.failure_limit, "failure")
        return f"Job {job.name} is paused after {failures} in a row. To go on: {command} resume {job.id}"
    if run.ended_job == "limit" and job.run_limit == job.until.max_fires:
        runs = _counted(job.run_limit or 0, "run")
        return f"Job {job.name} has ended after {runs}. To renew it: {command} update {job.id} --max-fires N"
    return None


def job_ended_buttons(run: Run) -> list[Button]:
    if run.ended_job != "paused":
        return []
    return [Button(label="Resume", command=f"/cron resume {run.job_id}", emoji="▶️")]


def group(kind: str, members: Sequence[Member], profile: str) -> str:
    """One message for the alerts, or the recoveries, of several jobs."""
    outcome = "failed" if kind == "alert" else "have recovered"
    lines = [f"{len(members)} more jobs {outcome}:"]
    lines += [f"- {member.summary}" for member in members[:_MAX_GROUP_LINES]]
    if len(members) > _MAX_GROUP_LINES:
        lines.append(f"- and {len(members) - _MAX_GROUP_LINES} more")
    if kind == "alert":
        lines += ["", f"Details: {command_for(profile)} runs list"]
    return "\n".join(lines)


def alert_link(dashboard_url: str, members: Sequence[Member], profile: str) -> str:
    """The line that leads to the failed run's page, or for a group of alerts to the list of runs."""
    if len(members) == 1:
        return f"Open the run: {dashboard_url}/runs/{members[0].run_id}?profile={profile}"
    return f"Open the runs: {dashboard_url}/runs?profile={profile}"


def undeliverable(target: str, job_id: str | None, reason: str, message_id: str, profile: str) -> str:
    whose = f" of job {job_id}" if job_id else ""
    retry = f"{command_for(profile)} outbox retry {message_id}"
    return f"A message{whose} could not be sent to {target}: {reason.rstrip('.')}.\nTo try again: {retry}"


def set_aside(
    target: str, job_id: str | None, cause: str, patience: str, message_id: str, profile: str
) -> str:
    whose = f" of job {job_id}" if job_id else ""
    return (
        f"A message{whose} keeps failing at {target} ({cause.rstrip('.')}), while later ones arrive. "
        f"It is set aside, and tried again for {patience}.\n"
        f"To read it: {command_for(profile)} outbox list\n"
        f"To give it up: {command_for(profile)} outbox drop {message_id}"
    )


def as_markdown(text: str) -> str:
    """Markdown that shows the text as it is."""
    return re.sub(r"([\\`*_\[\]<>~|#&!$])", r"\\\1", text)
