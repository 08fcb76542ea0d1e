"""Reads a profile's facts and runs the auditor on them, for `status`, the dashboard, the metrics and the bridge."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from wakeline.audit.auditor import audit
from wakeline.audit.facts import Situation
from wakeline.audit.findings import Finding
from wakeline.audit.memory import key_of
from wakeline.audit.words import length
from wakeline.config.home import Home, Profile
from wakeline.store import Store

# A profile with no more jobs than this is audited whole each time. The bridge audits a larger one in parts.
SMALL_PROFILE = 200
# An audit that has to send to slow chats can take this long.
_MAX_AUDIT = timedelta(minutes=2)


def grace_of(profile: Profile) -> timedelta:
    return timedelta(seconds=profile.usable_settings.audit.grace)


def audit_profile(
    store: Store, profile: Profile, job_ids: Sequence[str], *, whole_home: bool
) -> list[Finding]:
    """Audits these jobs, and those that the indexes show to be late or waiting."""
    grace, min_gap = grace_of(profile), timedelta(seconds=profile.usable_settings.pulse.min_gap)
    # The time is read before the jobs, so that nothing looks late because reading them took long.
    home = store.audits.home_facts(profile.name, store.services.alive())
    ids = list(dict.fromkeys([*job_ids, *store.audits.suspects(profile.name, grace)]))
    situation = Situation(profile.name, home, grace, min_gap)
    return audit(store.audits.job_facts(profile.name, ids), situation, whole_home=whole_home)


def current_findings(store: Store, profile: Profile, *, whole_home: bool = True) -> list[Finding]:
    """What the auditor finds now, also while no bridge runs. Each has its `since`."""
    if any(service.doubts_clock for service in store.services.alive()):
        return []
    memory, now = store.audits.memory(profile.name), store.now()
    ids = [finding.job_id for finding in memory.open.values() if finding.job_id]
    if store.jobs.count(profile.name) <= SMALL_PROFILE:
        ids += [job_id for job_id, _ in store.jobs.page(profile.name, 0, SMALL_PROFILE)]
    findings = []
    for finding in audit_profile(store, profile, ids, whole_home=whole_home):
        known = memory.open.get(key_of(finding))
        first_seen = known.first_seen if known else now
        findings.append(replace(finding, since=finding.since or first_seen))
    return findings


def why_findings_go_unreported(store: Store, home: Home) -> str | None:
    """Why a finding would not reach the owner now, although a bridge is working. None if it would."""
    now, audited_at = store.now(), store.audits.audited_at()
    for profile in home.profiles():
        grace, unsent_since = grace_of(profile), store.audits.memory(profile.name).unsent_since
        if audited_at and now - audited_at > max(grace, _MAX_AUDIT):
            return f"No audit has been completed for {length(now - audited_at)}. See the bridge's log, and restart it."
        if unsent_since and now - unsent_since > grace:
            return (
                f"Sending a finding of profile {profile.name} to its chat has failed for "
                f"{length(now - unsent_since)}. The bridge's log has the cause."
            )
    return None
