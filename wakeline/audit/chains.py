"""The auditor's checks of jobs that depend on others: a chain that cannot fire, and a `lock` that is not given up."""

from collections.abc import Iterator

from wakeline.audit.facts import EventSource, JobFacts, NamedLockHolder, Situation
from wakeline.audit.findings import Cause, Finding
from wakeline.audit.runs import FAR_LONGER
from wakeline.audit.triggers import had_ended, how_to_edit_schedule, is_paused_with_no_end, setup_finding
from wakeline.audit.words import command, length, sentence, subject
from wakeline.model.jobs import StoredJob


def check_links(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that the job runs after one that will not run. The jobs further down the chain get no finding."""
    sources = {source.id: source for source in facts.sources}
    for job_id in stored.job.earlier_jobs:
        source, fix = sources.get(job_id), how_to_edit_schedule(stored, situation)
        if source is None:
            why = f"{job_id}, which does not exist"
            fix += f" If it was removed, {command(situation, f'cron undo {job_id}')} brings it back."
        elif source.has_succeeded or source.is_busy:
            continue
        elif _ended_too_soon(source, facts, stored):
            why = f"{source.name}, which is completed"
        elif is_paused_with_no_end(source) and not source.paused_reason:  # Wakeline tells of its own pauses
            why = f"{source.name}, which is paused"
            resume, pause = f"cron resume {source.id}", f"cron pause {facts.id}"
            fix = f"Run {command(situation, resume)}, or {command(situation, pause)}."
        else:
            continue
        yield setup_finding("trigger", facts, f"{subject(facts)} runs after job {why}", fix, situation)
        return


def _ended_too_soon(source: EventSource, facts: JobFacts, stored: StoredJob) -> bool:
    """A chain whose earlier jobs have all run their course is simply over, and is no fault."""
    if source.state != "completed":
        return False
    return had_ended(source, stored.created_at) or any(each.state != "completed" for each in facts.sources)


def check_named_lock(facts: JobFacts, situation: Situation) -> Iterator[Finding]:
    """Finds that a run has waited for its `lock` for the whole grace, behind a run that is lost or seems stuck."""
    since = min((run.lock_since for run in facts.holders if run.lock_since), default=None)
    if not (facts.job and since and situation.is_past_grace(since)):
        return
    for holder in facts.lock_holders:
        trouble = _trouble_of(holder, situation)
        if trouble:
            lock, cancel = facts.job.lock, command(situation, f"runs cancel {holder.run_id}")
            text = (
                f"Run {holder.run_id} of job {holder.job_name} holds it, {trouble}. To free it, run {cancel}."
            )
            cause = Cause(f"lock:{lock}", text, f"lock {lock} is no longer stuck.")
            what = sentence(f"{subject(facts)} has waited {length(situation.now - since)} for lock {lock}")
            yield Finding("blocked", what, cause, facts.id, facts.job, since, situation.grace / 4)
            return


def _trouble_of(holder: NamedLockHolder, situation: Situation) -> str | None:
    if holder.status != "running":
        return "and its worker stopped answering, so it may or may not still run"
    if holder.started_at is None or holder.longest is None:
        return None
    lasted = situation.now - holder.started_at
    if lasted <= max(FAR_LONGER * holder.longest, situation.grace):
        return None
    return (
        f"and has lasted {length(lasted)}, while that job's longest recent run took {length(holder.longest)}"
    )
