"""The words of alerts, recoveries and notices."""

import re
from collections.abc import Sequence

from wakeline.config.home import command_for
from wakeline.model.messages import DedupRecord, Member
from wakeline.model.runs import Run

_TAIL_LINES = 15
_TAIL_CHARACTERS = 1200
_MAX_GROUP_LINES = 40
_SUMMARY_CHARACTERS = 200


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _headline(run: Run, again: bool) -> str:
    cause = (run.reason or "no cause is known").rstrip(".")
    if again:
        return f"Job {run.job_name} is failing again: {cause}"
    if run.status == "timed_out":
        return f"Job {run.job_name} {run.reason or 'timed out'}"
    verb = "was lost" if run.status == "lost" else "failed"
    return f"Job {run.job_name} {verb}: {cause}"


def _tail(run: Run) -> str:
    text = run.stderr.strip() or run.stdout.strip()
    return "\n".join(text[-_TAIL_CHARACTERS:].splitlines()[-_TAIL_LINES:])


def alert(run: Run, earlier: DedupRecord | None, *, again: bool, in_a_row: int) -> str:
    attempts = f", attempt {run.attempt}" if run.attempt > 1 else ""
    facts = [f"Its note: {run.job.note[:_TAIL_CHARACTERS]}"] if run.job.note else []
    facts.append(f"Worker: {run.worker}{attempts}")
    if in_a_row > 1:
        facts.append(f"Failed runs in a row: {in_a_row}")
    if earlier and earlier.count and not again:
        since = earlier.at.astimezone(run.job.zone).strftime("%Y-%m-%d %H:%M")
        facts.append(f"Held back since {since}: {_counted(earlier.count, 'alert')} like this one")
    facts.append(f"Details: {command_for(run.profile)} runs show {run.id}")
    return "\n\n".join(part for part in (f"{_headline(run, again)}.", _tail(run), "\n".join(facts)) if part)


def no_reply(run: Run) -> str:
    cause = " ".join(run.notes) if run.status == "skipped" else run.reason or run.status
    return f"I could not answer that: {cause.rstrip('.')}."


def alert_summary(run: Run, *, again: bool) -> str:
    last_line = "" if run.job.asks_model else _tail(run).rpartition("\n")[2].strip()
    return f"{_headline(run, again)}{f' ({last_line})' if last_line else ''}"[:_SUMMARY_CHARACTERS]


def recovery(run: Run, failures: int) -> str:
    return f"Job {run.job_name} has recovered after {_counted(failures, 'failed run')}."


def job_ended(run: Run) -> str | None:
    """What to say if the job stops for good with this run. A spent `repeat` is no news."""
    job, command = run.job, f"{command_for(run.profile)} cron"
    if run.ended_job == "paused":
        failures = _counted(job.failure_limit, "failure")
        return f"Job {job.name} is paused after {failures} in a row. To go on: {command} resume {job.id}"
    if run.ended_job == "limit" and job.run_limit == job.until.max_fires:
        runs = _counted(job.run_limit or 0, "run")
        return f"Job {job.name} has ended after {runs}. To renew it: {command} update {job.id} --max-fires N"
    return None


def group(kind: str, members: Sequence[Member], profile: str) -> str:
    head = f"{len(members)} more jobs {'failed' if kind == 'alert' else 'have recovered'}:"
    lines = [f"- {member.summary}" for member in members[:_MAX_GROUP_LINES]]
    if rest := members[_MAX_GROUP_LINES:]:
        lines.append(f"- and {len(rest)} more")
    details = ["", f"Details: {command_for(profile)} runs list"] if kind == "alert" else []
    return "\n".join([head, *lines, *details])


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
