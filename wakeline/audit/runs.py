"""The auditor's checks of a job's unfinished runs: late starts, stuck overlap locks, and waits for an outage."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from wakeline.audit.facts import JobFacts, LockHolder, Situation
from wakeline.audit.findings import Cause, Finding
from wakeline.audit.words import command, length, repair, sentence, subject, when
from wakeline.model.heartbeats import is_served, missing_services, unserved_queue_warning
from wakeline.model.job_slots import active_from
from wakeline.model.jobs import Job
from wakeline.schedules import Watch

# A run counts as stuck once it has taken this many times as long as the longest recent run of its job.
FAR_LONGER = 5
# Pulling an image may take this long before a command's timeout starts to count.
_PREPARATION = timedelta(minutes=5)
_MAX_NAMED = 3


def check_starts(facts: JobFacts, situation: Situation) -> Iterator[Finding]:
    """Finds that a run is due, and has not started within the grace."""
    late = []
    for holder in facts.holders:
        ready = _ready_since(facts, holder)
        if ready and situation.is_past_grace(ready):
            late.append((ready, holder))
    if not late or facts.job is None:
        return
    since, holder = min(late, key=lambda pair: pair[0])
    what = f"{subject(facts)} was due at {when(facts, holder.scheduled_at or since)} and has not started"
    if len(late) > 1:
        what += f", nor have {len(late) - 1} more of its runs"
    cause = _why_not_started(facts, facts.job, holder, situation)
    yield Finding("overdue", sentence(what), cause, facts.id, facts.job, since)


def _ready_since(facts: JobFacts, holder: LockHolder) -> datetime | None:
    """Since when a queued run could have started. A planned wait, such as for a retry, keeps moving this time on."""
    if holder.status != "queued" or holder.is_lost_attempt:
        return None
    ready = holder.ready_at or holder.created_at
    if ready and facts.job and holder.trigger != "manual":
        return active_from(facts.job, ready)
    return ready


def no_beat(situation: Situation) -> Cause | None:
    """The cause to report if no beat is working."""
    missing = missing_services(situation.home.services, ["beat"])
    if not missing:
        return None
    return Cause("no-beat", missing[0], "no job waits for a beat any more.")


def no_worker(queue: str, situation: Situation) -> Cause | None:
    """The cause to report if no worker serves the queue."""
    services = situation.home.services
    if is_served(queue, services):
        return None
    return Cause(
        f"no-worker:{queue}",
        unserved_queue_warning(queue, services),
        f"nothing waits for a worker of queue {queue}.",
    )


def _why_not_started(facts: JobFacts, job: Job, holder: LockHolder, situation: Situation) -> Cause:
    cleared = f"{subject(facts)} is no longer late."
    if not holder.is_pending:
        return Cause(
            f"unlisted:{facts.id}", f"The beat does not know of the run. {repair(facts, situation)}", cleared
        )
    if holder.waiting_for == "files":
        text = "No bridge has downloaded the files of its message. See that one runs, and read its log."
        return Cause("no-download", text, "no message waits for its files any more.")
    cause = no_worker(job.queue, situation) or no_beat(situation)
    if cause:
        return cause
    if holder.waiting_for == "worker":
        text = f"{sentence(holder.reason or '')} Upgrade Wakeline on that machine."
        return Cause(f"too-old:{job.queue}", text, f"no run of queue {job.queue} waits for a newer worker.")
    pool = f".{job.queue}.{job.pool}"
    names = Counter(run.job_name for run in situation.home.running if run.broker_queue.endswith(pool))
    if not names:
        text = f"A worker serves queue {job.queue}, but does not take its runs. See the worker's log, and restart it."
        return Cause(f"idle-worker:{job.queue}", text, f"no run of queue {job.queue} is late any more.")
    users = ", ".join(f"{name or 'other work'} ({count})" for name, count in names.most_common(_MAX_NAMED))
    text = (
        f"No slot is free in queue {job.queue}. Running now: {users}. "
        f"See {command(situation, 'runs list')}, and stop a run with {command(situation, 'runs cancel RUN')}; "
        "or give the worker more slots."
    )
    return Cause(f"no-slot{pool}", text, f"no run of queue {job.queue} is late any more.")


def check_locks(facts: JobFacts, situation: Situation) -> Iterator[Finding]:
    """Finds that the job's overlap lock is held by a run that is not running, or that has lasted far too long."""
    for holder in facts.holders:
        finding = (
            _held_for_nobody(facts, holder, situation)
            or _held_for_lost_attempt(facts, holder, situation)
            or _held_for_too_long(facts, holder, situation)
        )
        if finding:
            yield finding
            return
    if facts.wait_queue_since and not facts.holders:
        what = f"{subject(facts)} has runs that wait for an earlier run to end, but there is no such run"
        yield _blocked(facts, what, repair(facts, situation), facts.wait_queue_since)


def _blocked(
    facts: JobFacts, what: str, fix: str, since: datetime | None, confirm: timedelta = timedelta()
) -> Finding:
    cause = Cause(f"blocked:{facts.id}", fix, f"{subject(facts)} is no longer held up.")
    return Finding("blocked", sentence(what), cause, facts.id, facts.job, since, confirm)


def _held_for_nobody(facts: JobFacts, holder: LockHolder, situation: Situation) -> Finding | None:
    """Finds a lock that the beat should have freed, because its holder's deadline has passed or its run has ended."""
    if holder.is_lost_attempt:
        deadline = holder.lost_until
    elif holder.status == "running":
        deadline = holder.lease_ends
    elif holder.status == "queued":
        return None
    else:
        deadline = None
    if deadline and not situation.is_past_grace(deadline):
        return None
    what = f"{subject(facts)} is held up by run {holder.run_id}, which is not running"
    if deadline:
        cause = no_beat(situation)
        if cause:
            return Finding("blocked", sentence(what), cause, facts.id, facts.job, deadline)
    return _blocked(facts, what, repair(facts, situation), deadline)


def _held_up_since(facts: JobFacts, holder: LockHolder, situation: Situation) -> datetime | None:
    """Since when slots have been skipped or have waited behind the holder, if that is longer than the grace."""
    moments = [holder.blocks_since, facts.wait_queue_since]
    # A watcher's changes are not skipped. They stay due until the job is free.
    if facts.stored and facts.job and facts.job.overlap != "allow" and isinstance(facts.job.schedule, Watch):
        moments.append(facts.stored.next_run_at)
    since = min(filter(None, moments), default=None)
    if since and situation.is_past_grace(since):
        return since
    return None


def _held_for_lost_attempt(facts: JobFacts, holder: LockHolder, situation: Situation) -> Finding | None:
    since = _held_up_since(facts, holder, situation)
    if not (holder.is_lost_attempt and holder.lost_until and since):
        return None
    what = (
        f"{subject(facts)} is held up until {when(facts, holder.lost_until)} by run {holder.run_id}, "
        "whose worker stopped answering"
    )
    fix = f"If it no longer runs on that machine, run {command(situation, f'runs cancel {holder.run_id}')}."
    # Its worker may only be away for a moment, so this waits a while before it is told.
    return _blocked(facts, what, fix, since, situation.grace / 4)


def _held_for_too_long(facts: JobFacts, holder: LockHolder, situation: Situation) -> Finding | None:
    if holder.is_lost_attempt or holder.status != "running" or not (holder.started_at and facts.job):
        return None
    lasted = situation.now - holder.started_at
    what = f"{subject(facts)} is held up by run {holder.run_id}, which has lasted {length(lasted)}"
    fix = f"To stop it, run {command(situation, f'runs cancel {holder.run_id}')}."
    timeout = timedelta(seconds=facts.job.timeout)
    overrun_at = holder.started_at + timeout + max(timeout, _PREPARATION)
    if situation.is_past_grace(overrun_at):
        fix += f" If it goes on, restart worker {holder.worker}."
        return _blocked(facts, f"{what}, in spite of its timeout of {length(timeout)}", fix, overrun_at)
    # Without an earlier run to compare it with, there is no finding: the job may just be slower than its interval.
    since = _held_up_since(facts, holder, situation)
    if since and facts.longest is not None and lasted > max(FAR_LONGER * facts.longest, situation.grace):
        return _blocked(
            facts, f"{what}, while its longest recent run took {length(facts.longest)}", fix, since
        )
    return None


def check_outage(facts: JobFacts, situation: Situation) -> Iterator[Finding]:
    """Finds that a run waits for a model or an engine, or has given up on one that is still down."""
    job, stored = facts.job, facts.stored
    if not (facts.outage and job and stored) or stored.state == "paused":
        return
    if any(holder.waiting_for in ("hours", "lock") for holder in facts.holders):
        return  # nothing is tried before that wait ends, so nobody knows whether the outage lasts
    # Another run may have found the outage to be over, while this job's run has yet to try again.
    queued = [holder for holder in facts.holders if holder.status == "queued" and not holder.is_lost_attempt]
    waits_since = (holder.outage_since for holder in queued)
    since = facts.outage_since or min(filter(None, waits_since), default=None)
    if since is None:
        return
    afterword = None
    if facts.holders:
        what = f"{subject(facts)} waits, for {length(timedelta(seconds=job.wait_for_outage))} at most"
    elif facts.gave_up_at and facts.gave_up_at >= since:
        what = f"{subject(facts)} stopped waiting at {when(facts, facts.gave_up_at)}, and failed"
        afterword = f"{sentence(what)} To run it now: {command(situation, f'cron run {facts.id}')}"
    else:
        return
    down = _what_is_down(facts.outage)
    state = "not ready" if facts.outage.startswith("image:") else "down"
    text = (
        f"{sentence(f'{down} is {state}')} {sentence(facts.outage_cause or '')} Runs go on when it is back."
    )
    cause = Cause(facts.outage, text, f"no run waits for {down} any more.")
    # A restart of the engine or a brief failure of the model is not worth a message, so this waits a little.
    confirm = situation.grace / 20
    if facts.outage.startswith(("container:", "image:")):  # an update of either takes minutes
        confirm = situation.grace
    yield Finding("outage", sentence(what), cause, facts.id, job, since, confirm, afterword)


def _what_is_down(outage: str) -> str:
    kind, _, place = outage.partition(":")
    machine, _, container = place.partition(":")
    return {
        "model": "the model",
        "engine": f"the Docker engine on {machine}",
        "container": f"the container {container} on {machine}",
        "image": f"the job image on {machine}",
    }[kind]
