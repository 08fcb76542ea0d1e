"""The auditor's checks that a scheduled job's trigger can fire, that it fires on time, and that the job succeeds.

A paused job is checked for a pause that does not end when it should.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from wakeline.audit import inbound
from wakeline.audit.facts import EventSource, JobFacts, Situation
from wakeline.audit.findings import Cause, Finding, FindingKind
from wakeline.audit.runs import no_beat, no_worker
from wakeline.audit.words import command, length, repair, sentence, subject, when
from wakeline.common.errors import quoted, suggestion
from wakeline.model.catch_up import SMALL_LEAP, latest_next_slot, slot_after
from wakeline.model.job_slots import TICK, active_from, active_until, fault_of, offset_of
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.watch_pace import longest_gap
from wakeline.schedules import Watch, next_slot
from wakeline.schedules.watch.check_times import next_check
from wakeline.schedules.watch.model import CHECKED_KINDS

_RUN_EVENTS = ("run.succeeded", "run.failed")
_OWN_EVENTS = (*_RUN_EVENTS, "worker.lost", "model.error")
_IDLE_BEAT = Cause(
    "idle-beat",
    "A beat is working, but does not start what is due. See the beat's log, and restart it.",
    "no job waits for a beat any more.",
)


def check_schedule(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that the job is not fired on time.

    It yields one finding at most, because each of these faults would in time cause the next one.
    """
    for check in (_far_off, _unlisted, _overdue):
        finding = check(facts, stored, situation)
        if finding:
            yield finding
            return


def setup_finding(kind: FindingKind, facts: JobFacts, what: str, fix: str, situation: Situation) -> Finding:
    """A finding about the job's own setup. It is told only after a while, since the owner may be editing the job."""
    cause = Cause(f"{kind}:{facts.id}", fix, f"{subject(facts)} no longer waits in vain.")
    return Finding(kind, sentence(what), cause, facts.id, facts.job, confirm=situation.grace / 4)


def _far_off(facts: JobFacts, stored: StoredJob, situation: Situation) -> Finding | None:
    """The job's next run is later than its schedule allows, or it has none."""
    job, now, was_at = stored.job, situation.now, situation.home.clock_was_at
    # After the clock was set back a little, a job keeps the slot that it had before. So judge it by the old time.
    if was_at and now < was_at <= now + SMALL_LEAP:
        now = was_at
    latest = latest_next_slot(job, now, stored.passed_until)
    if isinstance(job.schedule, Watch):
        # A watcher has a next run only once it has seen a change.
        if stored.next_run_at is None:
            return None
        planned = max(stored.next_run_at, facts.due_at or stored.next_run_at)
        latest = active_from(job, (latest or now) + longest_gap(situation.min_gap))
    elif latest is None:
        return None
    elif stored.next_run_at is None:
        what = f"{subject(facts)} has no next run, although its schedule gives {when(facts, latest)}"
        return setup_finding("far_off", facts, what, repair(facts, situation), situation)
    else:
        planned = stored.next_run_at
    if planned - latest <= situation.grace:
        return None
    what = f"{subject(facts)} is to run next at {when(facts, planned)}, but should by {when(facts, latest)}"
    return setup_finding("far_off", facts, what, repair(facts, situation), situation)


def _unlisted(facts: JobFacts, stored: StoredJob, situation: Situation) -> Finding | None:
    """The job is missing from an index through which it would be started."""
    schedule, slot = stored.job.schedule, stored.next_run_at
    is_missing = not facts.is_listed and (isinstance(schedule, Watch) or schedule.kind in ("reboot", "after"))
    if slot and facts.due_at is None:
        is_missing = True
    elif slot and facts.due_at and not isinstance(schedule, Watch):
        is_missing = facts.due_at - max(slot, situation.now) > max(situation.grace, timedelta(minutes=1))
    if not is_missing:
        return None
    what = f"{subject(facts)} cannot start, because it is missing from one of Wakeline's indexes"
    return setup_finding("trigger", facts, what, repair(facts, situation), situation)


def _overdue(facts: JobFacts, stored: StoredJob, situation: Situation) -> Finding | None:
    """A slot is due, and the beat has not made a run of it."""
    due = stored.next_run_at
    # When `min_gap` or an earlier run holds a watcher back, the beat gives it a later time in the index of due jobs.
    # Lateness counts from that time.
    if due and isinstance(stored.job.schedule, Watch):
        due = facts.due_at
    if due is None:
        return None
    due = active_from(stored.job, due)
    if not situation.is_past_grace(due):
        return None
    cause = no_beat(situation) or _IDLE_BEAT
    what = f"{subject(facts)} was due at {when(facts, due)} and has not started"
    return Finding("overdue", sentence(what), cause, facts.id, facts.job, due)


def check_pause(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that the job is still paused, although its pause should have ended."""
    end = stored.paused_until
    if end is None or not situation.is_past_grace(end):
        return
    cause = no_beat(situation) or _IDLE_BEAT
    if facts.due_at is None or facts.due_at > end:
        fix = f"The beat does not know when the pause ends. {repair(facts, situation)}"
        cause = Cause(
            f"endless-pause:{facts.id}", fix, f"{subject(facts)} no longer waits for its pause to end."
        )
    what = f"the pause of {subject(facts)} should have ended at {when(facts, end)}, and has not"
    yield Finding("overdue", sentence(what), cause, facts.id, facts.job, end)


def check_event(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that the job waits for an event that cannot come."""
    watch = stored.job.schedule
    if not isinstance(watch, Watch) or watch.kind != "event":
        return
    obstacle = _why_event_cannot_come(watch.subject, facts, stored, situation)
    if obstacle:
        why, fix = obstacle
        what = f"{subject(facts)} waits for the event {quoted(watch.subject)}, {why}"
        yield setup_finding("trigger", facts, what, fix, situation)


def _why_event_cannot_come(
    name: str, facts: JobFacts, stored: StoredJob, situation: Situation
) -> tuple[str, str] | None:
    """Returns the reason, as the end of a sentence, and the fix. Returns None if the event can come."""
    event, _, source = name.partition(":")
    edit = how_to_edit_schedule(stored, situation)
    if event not in _OWN_EVENTS:
        # Anybody may raise an event of any name. So a name is suspect only if it is nearly one of Wakeline's own,
        # and has never come.
        hint = suggestion(event, _OWN_EVENTS, cutoff=0.85)
        if hint and not stored.fires:
            return "which has never come", f"{hint} {edit}"
        return None
    if event not in _RUN_EVENTS or not source:
        return None

    others = [each for each in facts.sources if each.id != facts.id]
    if not others:
        return "but no other job has that id or name", edit
    if all(had_ended(each, stored.created_at) for each in others):
        return "but that job is completed", edit
    # A paused source is a fault only for a job that waits for successes. A job that handles the failures of a paused
    # job is right to have nothing to do.
    if event == "run.succeeded" and all(map(is_paused_with_no_end, others)):
        resume = command(situation, f"cron resume {others[0].id}")
        pause = command(situation, f"cron pause {facts.id}")
        return "but that job is paused", f"Run {resume}, or {pause}."
    return None


def how_to_edit_schedule(stored: StoredJob, situation: Situation) -> str:
    if stored.source:
        return f"Correct its schedule in {stored.source}."
    update = command(situation, f"cron update {stored.job.id} --schedule SCHEDULE")
    return f"Correct it with {update}."


def is_paused_with_no_end(source: EventSource) -> bool:
    return source.state == "paused" and (source.pause is None or source.pause.paused_until is None)


def had_ended(source: EventSource, by: datetime) -> bool:
    if source.state != "completed" or source.is_busy:
        return False
    return source.last_run_at is None or source.last_run_at < by


def check_watcher(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that no worker checks the watcher, or that its checks fail."""
    job = stored.job
    if job.schedule.kind not in CHECKED_KINDS:
        return
    checked_until = max(filter(None, (facts.checked_until, facts.scheduled_since, stored.created_at)))
    owed = _owed_check(facts, stored)
    if owed:
        checked_until = min(checked_until, owed)
    if situation.is_past_grace(checked_until):
        cause = no_worker(job.queue, situation) or Cause(
            f"idle-watchers:{job.queue}",
            f"A worker serves queue {job.queue}, but does not check its watchers. See its log, and restart it.",
            f"no watcher of queue {job.queue} is unchecked any more.",
        )
        what = f"Watcher {job.name} has not been checked since {when(facts, checked_until)}."
        yield Finding("trigger", what, cause, job.id, job, checked_until)
    elif stored.trouble:
        fix = f"See {command(situation, f'cron show {job.id}')}."
        cause = Cause(f"blind:{job.id}", fix, f"watcher {job.name} no longer fails to check.")
        what = sentence(f"watcher {job.name} cannot check: {stored.trouble}")
        yield Finding("blind", what, cause, job.id, job, facts.trouble_since)


def _owed_check(facts: JobFacts, stored: StoredJob) -> datetime | None:
    """When a watcher with `checked` is due for its next check. None if its checks fail, which is told as trouble."""
    watch = stored.job.schedule
    if not isinstance(watch, Watch) or not watch.checked or stored.trouble:
        return None
    last = max(filter(None, (facts.checked_at, facts.scheduled_since, stored.created_at)))
    return next_check(watch.checked, stored.job.zone, last)


def check_success(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that a job with `expect_every` has not succeeded for that long."""
    deadline = success_deadline(facts, situation.grace)
    if deadline is None or situation.now <= deadline:
        return
    if stored.job.traits.runs_elsewhere:
        yield from inbound.check_interval(facts, stored, deadline, situation)
        return
    expected = length(timedelta(seconds=stored.job.expect_every or 0))
    since = when(facts, stored.last_success_at or stored.created_at)
    what = f"{subject(facts)} should succeed every {expected}, but has not since {since}"
    see, run = command(situation, f"runs list {facts.id}"), command(situation, f"cron run {facts.id}")
    cleared = f"{subject(facts)} is no longer behind its `expect_every`."
    fix = f"See {see}, or try it with {run}."
    if stored.last_status == "skipped":  # no other skip becomes a job's last status
        fix = f"Its last run was skipped, because a budget was spent. See {command(situation, 'spend')}."
    cause = Cause(f"no-success:{facts.id}", fix, cleared)
    yield Finding("no_success", sentence(what), cause, facts.id, facts.job, deadline)


def success_deadline(facts: JobFacts, grace: timedelta) -> datetime | None:
    """By when the job must succeed, or None if nothing is expected of it.

    The count stands still in a pause that ends, so a job in such a pause has a deadline only if it was late before.
    """
    stored = facts.stored
    if stored is None or stored.job.expect_every is None or fault_of(stored):
        return None
    job, expected = stored.job, timedelta(seconds=stored.job.expect_every)
    started = facts.expected_since or facts.scheduled_since
    counted_from = max(filter(None, (stored.last_success_at, started, stored.created_at)))
    deadline = _deadline_in_hours(job, counted_from, expected, grace)
    if facts.chance_at and facts.chance_at > (stored.last_success_at or stored.created_at):
        deadline = max(deadline, facts.chance_at + timedelta(seconds=job.timeout) + grace)
    was_late = stored.pause and facts.paused_at and deadline < facts.paused_at
    if stored.state == "scheduled" or was_late:
        return deadline
    return None


def _deadline_in_hours(job: Job, counted_from: datetime, expected: timedelta, grace: timedelta) -> datetime:
    """By when the job must have succeeded. Neither its jitter nor its active hours count against it."""
    deadline = counted_from + expected + offset_of(job)
    if job.active_hours is None:
        return deadline
    time_for_a_run = timedelta(seconds=job.timeout) + grace
    closed_at = active_until(job, counted_from) or counted_from
    if closed_at <= deadline:
        deadline = max(deadline, _first_chance(job, closed_at, deadline) + time_for_a_run)
    start = active_from(job, deadline)
    if start > deadline:
        return start + time_for_a_run
    return deadline


def _first_chance(job: Job, closed_at: datetime, deadline: datetime) -> datetime:
    """When the job can make up for what the end of its active hours has kept it from doing before the deadline."""
    start = active_from(job, closed_at)
    left_out = next_slot(job.schedule, job.zone, closed_at - TICK)
    if left_out and left_out <= deadline and active_from(job, left_out) > left_out:
        return slot_after(job, left_out) or start
    return start
