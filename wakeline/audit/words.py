"""Formats the job names, times and commands that appear in the auditor's findings."""

from datetime import datetime, timedelta

from wakeline.audit.facts import JobFacts, Situation
from wakeline.common.durations import format_duration
from wakeline.config.home import command_for


def subject(facts: JobFacts) -> str:
    """How a sentence names the job."""
    if facts.job is None:
        return f"job {facts.id}"
    if facts.job.traits.answers_person:
        return f"the reply in {facts.job.name}"
    return f"job {facts.job.name}"


def sentence(text: str) -> str:
    """The text with a capital at its start and one full stop at its end."""
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def when(facts: JobFacts, moment: datetime) -> str:
    """The moment in the job's time zone."""
    if facts.job is None:
        return f"{moment:%Y-%m-%d %H:%M} UTC"
    return f"{moment.astimezone(facts.job.zone):%Y-%m-%d %H:%M}"


def length(span: timedelta) -> str:
    """The span in words, rounded to minutes once it is two minutes or more."""
    seconds = span.total_seconds()
    if seconds >= 120:
        return format_duration(round(seconds / 60) * 60)
    return format_duration(max(round(seconds), 1))


def command(situation: Situation, words: str) -> str:
    """A `wakeline` command for this profile, in backticks."""
    return f"`{command_for(situation.profile)} {words}`"


def repair(facts: JobFacts, situation: Situation) -> str:
    return f"Run {command(situation, f'cron repair {facts.id}')}."


def unreadable_fix(profile: str, job_id: str) -> str:
    return (
        "If a newer Wakeline has saved it, upgrade every machine. "
        f"Otherwise run `{command_for(profile)} cron remove {job_id}`, and create it again."
    )
