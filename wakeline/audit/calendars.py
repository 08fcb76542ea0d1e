"""The auditor's checks that a recurrence can still be worked out, and that this year's holidays are known."""

from collections.abc import Iterator

from wakeline.audit.facts import JobFacts, Situation
from wakeline.audit.findings import Cause, Finding
from wakeline.audit.words import command, sentence, subject
from wakeline.model.job_slots import schedule_fault
from wakeline.model.jobs import StoredJob
from wakeline.schedules.workdays import UPGRADE_FIX, knows_year, regions_of


def broken_recurrence(facts: JobFacts, stored: StoredJob, situation: Situation) -> Finding | None:
    """The job's slots cannot be found, because a rule is damaged or its region is no longer known."""
    job = stored.job
    fault = schedule_fault(job, situation.now)
    if fault is None:
        return None
    fix = f"Give it a new one with {command(situation, f'cron update {job.id} --schedule SCHEDULE')}."
    if stored.source:
        fix = f"Correct its schedule in {stored.source}."
    cause = Cause(f"calendar:{job.id}", fix, f"{subject(facts)} no longer has a broken schedule.")
    what = sentence(f"{subject(facts)} cannot run, because {fault}")
    return Finding("calendar", what, cause, job.id, job)


def check_holidays(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that a year has begun whose official days are not known. The jobs of one region are told of together."""
    job = stored.job
    for region in regions_of(job.schedule):
        year = situation.now.astimezone(job.zone).year
        if knows_year(region, year):
            continue
        cause = Cause(
            f"holidays:{region}:{year}",
            f"The installed `holidays` package does not know the official days of {year} in {region}. {UPGRADE_FIX}",
            f"no job lacks the official days of {year} in {region} any more.",
            reminds=False,
        )
        what = sentence(f"{subject(facts)} may run on a day off, or miss a working day")
        yield Finding("calendar", what, cause, job.id, job)
