"""Runs every check on a profile's facts, and collects the findings."""

import logging
from collections.abc import Iterable, Iterator

from wakeline.audit import backups, calendars, chains, home, inbound, runs, triggers, wakes
from wakeline.audit.facts import JobFacts, Situation
from wakeline.audit.findings import Cause, Finding
from wakeline.audit.words import unreadable_fix

log = logging.getLogger(__name__)

_OF_ANY_JOB = (runs.check_starts, runs.check_locks, runs.check_outage, chains.check_named_lock)
_OF_A_SCHEDULED_JOB = (
    triggers.check_schedule,
    triggers.check_event,
    chains.check_links,
    triggers.check_watcher,
    triggers.check_success,
    inbound.check_reachable,
    inbound.check_slots,
    calendars.check_holidays,
    wakes.check_off_ended,
)


def audit(jobs: Iterable[JobFacts], situation: Situation, *, whole_home: bool) -> list[Finding]:
    """Returns the findings. `whole_home` adds those that concern all profiles alike, such as an idle bridge."""
    findings = [*home.check_messages(situation), *home.check_refusals(situation)]
    if whole_home:
        findings += [*home.check_results(situation), *home.check_versions(situation)]
        findings += backups.check_backups(situation)
    for facts in jobs:
        try:
            findings += _audit_job(facts, situation)
        except Exception:  # one job must not keep the others from being audited
            log.exception("Job %s cannot be audited.", facts.id)
            findings.append(_unreadable(facts, situation))
    return findings


def _audit_job(facts: JobFacts, situation: Situation) -> Iterator[Finding]:
    if facts.is_unreadable:
        yield _unreadable(facts, situation)
        return
    for check in _OF_ANY_JOB:
        yield from check(facts, situation)
    if facts.stored and facts.stored.state == "scheduled":
        broken = calendars.broken_recurrence(facts, facts.stored, situation)
        if broken:  # the other checks need the job's slots
            yield broken
            return
        for scheduled_check in _OF_A_SCHEDULED_JOB:
            yield from scheduled_check(facts, facts.stored, situation)
    elif facts.stored:
        yield from triggers.check_pause(facts, facts.stored, situation)
        yield from triggers.check_success(facts, facts.stored, situation)


def _unreadable(facts: JobFacts, situation: Situation) -> Finding:
    fix = unreadable_fix(situation.profile, facts.id)
    cause = Cause(f"unreadable:{facts.id}", fix, f"job {facts.id} is no longer unreadable.")
    return Finding("unreadable", f"Job {facts.id} cannot be read, so it may not run.", cause, facts.id)
