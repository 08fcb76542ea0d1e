"""Runs the auditor every few seconds, and tells the chats what it finds.

Its reports go straight to the platform, since the stream of results and the outbox are among the things that it
checks.
"""

import logging
import math
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from gateway_bridge.deciding.target_resolver import TargetResolver
from gateway_bridge.sending.audit_reports import (
    Audience,
    AuditReport,
    note_findings,
    note_sent,
    note_unsent,
    plan_reports,
)
from gateway_bridge.sending.direct import send_now
from wakeline.access.routes import Platforms
from wakeline.audit.findings import Finding
from wakeline.audit.memory import AuditMemory, key_of
from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import DEFAULT_PROFILE, Home, Profile, command_for
from wakeline.model.targets import Target, shown_target
from wakeline.operations.audit import SMALL_PROFILE, audit_profile, grace_of
from wakeline.operations.context import Context
from wakeline.store import Store

log = logging.getLogger(__name__)

SHORTEST_INTERVAL = timedelta(seconds=0.5)
_MAX_INTERVAL = timedelta(seconds=15)
# A sweep looks at every job once, a page at each audit. With up to this many jobs, it takes half of the grace.
# With more, it takes half a day, so that it costs no more CPU.
_QUICKLY_SWEPT_JOBS = 10_000
_SLOW_SWEEP = timedelta(hours=12)


class Auditing:
    def __init__(self, home: Home, platforms: Platforms, store: Store, bridge_id: str) -> None:
        self._home = home
        self._platforms = platforms
        self._store = store
        self._bridge_id = bridge_id
        self._audit_at = 0.0
        self._failures: dict[Target, str | None] = {}  # the last reason that was logged for each chat

    def audit_if_due(self) -> None:
        """It is cheap to call often."""
        if time.monotonic() >= self._audit_at:
            self._audit_at = time.monotonic() + self.interval().total_seconds()
            self.audit()

    def interval(self) -> timedelta:
        """The time between two audits."""
        grace = min(grace_of(profile) for profile in self._home.profiles())
        return min(max(grace / 40, SHORTEST_INTERVAL), _MAX_INTERVAL)

    def audit(self) -> None:
        """One audit of all profiles, unless another bridge has just done it."""
        audits = self._store.audits
        interval = self.interval()
        last_audit = audits.audited_at()
        now = self._store.now()
        # While a beat waits to see whether a leap of the clock stays, every job looks late.
        if any(service.doubts_clock for service in self._store.services.alive()):
            return
        if not audits.begin(self._bridge_id, interval * 0.9):
            return
        counts = {
            name: self._store.jobs.count(name) for name in {DEFAULT_PROFILE, *self._store.jobs.profiles()}
        }
        errors: list[Exception] = []
        for name, count in sorted(counts.items()):
            profile = self._home.profile(name)
            try:
                page_size = _page_size(count, sum(counts.values()), interval, grace_of(profile))
                self._audit_profile(profile, page_size, last_audit)
            except StoreUnavailable:
                raise
            except Exception as error:  # the other profiles are audited all the same
                errors.append(error)
        audits.end(self._bridge_id, None if errors else now)
        if errors:
            raise errors[0]

    def _audit_profile(self, profile: Profile, page_size: int, last_audit: datetime | None) -> None:
        store, grace = self._store, grace_of(profile)
        memory = store.audits.memory(profile.name)
        before = memory.model_copy(deep=True)
        ids = [finding.job_id for finding in memory.open.values() if finding.job_id]
        ids += self._sweep(profile, memory, page_size)
        findings = audit_profile(store, profile, ids, whole_home=profile.name == DEFAULT_PROFILE)
        for finding in findings:
            if key_of(finding) not in memory.open and len(memory.open) < SMALL_PROFILE:
                log.warning("%s", finding.text)

        now = store.now()
        # After downtime or a leap of the clock everything looks late, until the other services have caught up.
        if last_audit is None or abs(now - last_audit) > 3 * self.interval() + timedelta(seconds=5):
            memory.settles_at = now + grace / 4
        note_findings(memory, findings, now, grace)
        resolver = TargetResolver(Context(profile, self._platforms, store))
        reports = plan_reports(memory, findings, partial(_audience, resolver), now, grace)
        self._send_all(resolver, reports, memory, now)
        if memory != before:
            store.audits.remember(profile.name, memory)

    def _sweep(self, profile: Profile, memory: AuditMemory, page_size: int) -> list[str]:
        """The ids of the sweep's next page of jobs. After the last page, the sweep starts again."""
        # One more is read than is used, to tell whether this is the last page.
        page = self._store.jobs.page(profile.name, memory.sweep_after, page_size + 1)
        if len(page) > page_size:
            _, memory.sweep_after = page[page_size - 1]
        else:
            memory.sweep_after = 0
        return [job_id for job_id, _ in page[:page_size]]

    def _send_all(
        self, resolver: TargetResolver, reports: Sequence[AuditReport], memory: AuditMemory, now: datetime
    ) -> None:
        profile = resolver.context.profile
        any_unsent = False
        # The home channel comes first, since a chat that hangs holds up those after it.
        for report in sorted(reports, key=lambda each: each.target not in resolver.home):
            text = report.text(f"{command_for(profile.name)} status")
            # If a job's own chat does not take it, the home channel will do.
            for target in dict.fromkeys([report.target, *resolver.home]):
                if self._send(resolver.context, target, text, report.id):
                    note_sent(memory, report)
                    self._store.audits.remember(profile.name, memory, (target, text))
                    break
            else:
                note_unsent(memory, report, now)
                if report.tells:
                    any_unsent = True
        if any_unsent:
            memory.unsent_since = min(memory.unsent_since or now, now)
        else:
            memory.unsent_since = None

    def _send(self, context: Context, target: Target, text: str, message_id: str) -> bool:
        delivery = send_now(context, target, text, "text", message_id)
        if delivery.reason and self._failures.get(target) != delivery.reason:
            log.error("A finding cannot be sent to %s: %s", shown_target(str(target)), delivery.reason)
        self._failures[target] = delivery.reason
        return delivery.status == "sent"


def _page_size(jobs: int, jobs_in_home: int, interval: timedelta, grace: timedelta) -> int:
    """How many of a profile's jobs each audit must sweep, so that the sweep goes round in its time."""
    if jobs <= SMALL_PROFILE:
        return SMALL_PROFILE
    if jobs_in_home <= _QUICKLY_SWEPT_JOBS:
        return math.ceil(jobs * interval / (grace / 2))
    return max(SMALL_PROFILE, math.ceil(jobs * interval / _SLOW_SWEEP))


def _audience(resolver: TargetResolver, finding: Finding) -> Audience:
    """A finding goes where its job's failures go, and keeps to the same quiet hours."""
    settings = resolver.context.profile.usable_settings
    job = finding.job
    # A stuck reply is reported to the owner, and not to the people in the chat that it was for.
    if job is None or job.traits.answers_person:
        targets = resolver.home
        if not targets and finding.chat:
            targets = [finding.chat]
        return Audience(targets, settings.delivery.quiet_hours, settings.zone)
    targets = resolver.alert_targets(job)
    if job.urgent:
        return Audience(targets, None, job.zone)
    if job.quiet_hours:
        return Audience(targets, job.quiet_hours, job.zone)
    return Audience(targets, settings.delivery.quiet_hours, settings.zone)
