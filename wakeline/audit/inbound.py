"""The auditor's checks of hooks and pings: that a request can reach the job, and that its pings come on time."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from wakeline.audit.facts import JobFacts, Situation
from wakeline.audit.findings import Cause, Finding
from wakeline.audit.words import command, length, sentence, subject, when
from wakeline.model.jobs import StoredJob
from wakeline.schedules import Inbound, Ping
from wakeline.schedules.watch.check_times import next_check

# The other machine's clock may be ahead, so a ping counts for a slot that comes this much after it.
_EARLY = timedelta(seconds=30)
# Wakeline's downtime excuses only so many missing pings in a row. Or a nightly reboot could hide a dead job for ever.
_MAX_EXCUSES = 3
_NO_SERVER = Cause(
    "no-web-server",
    "No web server is taking hooks and pings. Run `wakeline up`, or `wakeline serve`.",
    "hooks and pings are taken again.",
)
# From when to when a ping is expected.
Window = tuple[datetime, datetime]


def check_reachable(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that the job has no URL, or that nothing listens at it."""
    if not isinstance(stored.job.schedule, Inbound):
        return
    since = facts.scheduled_since or stored.created_at
    if not facts.has_url:
        if situation.is_past_grace(since):
            fix = f"Run {command(situation, f'cron hook {facts.id}')}, and give the URL to the sender."
            cause = Cause(f"no-url:{facts.id}", fix, f"{subject(facts)} no longer lacks a URL.")
            yield Finding(
                "trigger", sentence(f"{subject(facts)} has no URL yet"), cause, facts.id, facts.job, since
            )
        return
    since = max(since, situation.home.deaf_since or since)
    if not situation.home.is_listening and situation.is_past_grace(since):
        what = f"{subject(facts)} has been out of reach since {when(facts, since)}"
        # A server notices a job's first URL only at its next heartbeat, so this waits a while before it is told.
        yield Finding("trigger", sentence(what), _NO_SERVER, facts.id, facts.job, since, situation.grace / 4)


def check_slots(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that no ping has followed one of the slots of `ping CRON` within the job's timeout."""
    job, ping = stored.job, stored.job.schedule
    if not isinstance(ping, Ping) or not ping.expr or not facts.has_url:
        return
    expr, timeout = ping.expr, timedelta(seconds=job.timeout)

    def window_after(moment: datetime) -> Window | None:
        slot = next_check(expr, job.zone, moment)
        if slot is None:
            return None
        slot = slot.astimezone(moment.tzinfo)  # a sum in the job's zone would be wrong across a clock change
        return slot, slot + timeout

    counted_from = facts.scheduled_since or stored.created_at
    if facts.pinged_at:
        counted_from = max(counted_from, min(facts.pinged_at, situation.now) + _EARLY)
    window, excuses = window_after(counted_from), 0
    for start, end in _gaps(situation):
        if window and start <= window[1] and end >= window[0] and excuses < _MAX_EXCUSES:
            window, excuses = window_after(end), excuses + 1
    if window and situation.now > window[1]:
        what = f"{subject(facts)} should have reported after {when(facts, window[0])}, and has not"
        yield from _late(facts, what, window[1], excuses, situation)


def check_interval(
    facts: JobFacts, stored: StoredJob, deadline: datetime, situation: Situation
) -> Iterator[Finding]:
    """Finds that a ping job is past the `deadline` of its `expect_every`, by more than downtime can explain."""
    if not facts.has_url:
        return
    expected = timedelta(seconds=stored.job.expect_every or 0)
    first_deadline, excuses = deadline, 0
    for start, end in _gaps(situation):
        # The ping may have come during any gap before the first deadline. Then the next is due one period later.
        if start <= first_deadline:
            deadline = max(deadline, end + expected)
        elif start <= deadline and (end >= deadline or end - start > expected / 2) and excuses < _MAX_EXCUSES:
            deadline, excuses = end + expected, excuses + 1
    if situation.now > deadline:
        since = when(facts, stored.last_success_at or stored.created_at)
        what = f"{subject(facts)} should report a success every {length(expected)}, but has not since {since}"
        yield from _late(facts, what, deadline, excuses, situation)


def _gaps(situation: Situation) -> list[Window]:
    """The times in which nothing took pings, oldest first. The last may still go on."""
    home = situation.home
    if home.deaf_since:
        return [*home.listening_gaps, (home.deaf_since, situation.now)]
    return list(home.listening_gaps)


def _late(
    facts: JobFacts, what: str, deadline: datetime, excuses: int, situation: Situation
) -> Iterator[Finding]:
    if not (situation.home.is_listening or situation.home.deaf_since):
        return  # no server has ever listened, which `check_reachable` reports
    fix = f"Check the machine that should ping, and its URL: {command(situation, f'cron hook {facts.id}')}."
    if excuses >= _MAX_EXCUSES:
        fix = f"Wakeline itself was down several times when a ping was due, so the job may be well. {fix}"
    cause = Cause(f"no-success:{facts.id}", fix, f"the ping of {subject(facts)} is no longer late.")
    yield Finding("no_success", sentence(what), cause, facts.id, facts.job, deadline)
