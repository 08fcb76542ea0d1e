"""Decides which of the auditor's findings to report now, to which chats, and in what words.

A chat is told of a cause once, then once a day while it lasts, and then of its end. These functions send nothing,
and change only the `AuditMemory` that they are given.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from wakeline.audit.findings import Finding, as_paragraph, by_cause
from wakeline.audit.memory import AuditMemory, OpenFinding, ReportedCause, key_of
from wakeline.model.messages import digest
from wakeline.model.quiet_hours import quiet_until
from wakeline.model.targets import Target

_REMINDER = timedelta(days=1)
# Each open finding is looked at again in every audit, so their number is bounded. The rest follow as these end.
MAX_OPEN_OF_A_KIND = 200
_MAX_CAUSES_IN_A_MESSAGE = 10
_MAX_AFTERWORDS = 10


@dataclass(frozen=True)
class Audience:
    """The chats that are told of a finding, and their quiet hours."""

    targets: Sequence[Target]
    quiet_hours: str | None
    zone: ZoneInfo


@dataclass
class AuditReport:
    """One message to one chat, and what the chat knows once it has arrived."""

    target: Target
    paragraphs: list[str] = field(default_factory=list)
    tells: list[ReportedCause] = field(default_factory=list)  # the causes that it reports
    clears: list[ReportedCause] = field(default_factory=list)  # the causes that it reports as ended
    id_parts: list[object] = field(default_factory=list)

    @property
    def id(self) -> str:
        """The same at each try, so that a platform can drop a repeat."""
        return digest(self.target, *self.id_parts)

    def text(self, status_command: str) -> str:
        shown = self.paragraphs[:_MAX_CAUSES_IN_A_MESSAGE]
        more = len(self.paragraphs) - len(shown)
        if more:
            shown.append(f"There are {more} more of these. `{status_command}` lists all that are open.")
        return "\n\n".join(shown)


def note_findings(memory: AuditMemory, findings: Sequence[Finding], now: datetime, grace: timedelta) -> None:
    """Makes these the open findings, and sets the time at which each new one is to be told."""
    earlier = memory.open
    memory.open = {}
    troubled_jobs = {finding.job_id for finding in earlier.values()} - {None}
    # A time further ahead than this is from before the clock was set back.
    if memory.settles_at and not now < memory.settles_at <= now + grace:
        memory.settles_at = None
    counts = Counter[str]()
    shared = Counter(finding.cause.name for finding in findings)
    # The findings that were open already come first, so that new ones do not push them out.
    for finding in sorted(findings, key=lambda each: key_of(each) not in earlier):
        bucket: str = finding.kind
        # A cause that many jobs share has its own limit, so that it hides no other.
        if shared[finding.cause.name] > 1:
            bucket = finding.cause.name
        counts[bucket] += 1
        if counts[bucket] > MAX_OPEN_OF_A_KIND:
            continue
        known = earlier.get(key_of(finding))
        # A time in the future is from before the clock was set back.
        if known is None or known.first_seen > now:
            wait = finding.confirm
            # While one cause is being mended, say by starting a worker, its job briefly shows other causes.
            if finding.job_id in troubled_jobs:
                wait = max(wait, grace / 4)
            tell_at = max(now + wait, memory.settles_at or now)
            known = OpenFinding(job_id=finding.job_id, first_seen=now, tell_at=tell_at)
        memory.open[key_of(finding)] = known


def plan_reports(
    memory: AuditMemory,
    findings: Sequence[Finding],
    audience_of: Callable[[Finding], Audience],
    now: datetime,
    grace: timedelta,
) -> list[AuditReport]:
    """The messages that are due now, at most one for each chat."""
    by_target: dict[Target, list[Finding]] = {}
    for finding in findings:
        if key_of(finding) in memory.open:
            for target in audience_of(finding).targets:
                by_target.setdefault(target, []).append(finding)

    reports = {target: AuditReport(target) for target in [*by_target, *(told.target for told in memory.told)]}
    for target, report in reports.items():
        groups = {group[0].cause.name: group for group in by_cause(by_target.get(target, []))}
        told = {each.cause: each for each in memory.told if each.target == target}
        for cause, group in groups.items():
            _add_alert(report, group, told.get(cause), memory, audience_of, now)
        for cause in sorted(told.keys() - groups.keys()):
            _add_all_clear(report, told[cause], memory, now, grace)
    return [report for report in reports.values() if report.paragraphs]


def _add_alert(
    report: AuditReport,
    group: list[Finding],
    told: ReportedCause | None,
    memory: AuditMemory,
    audience_of: Callable[[Finding], Audience],
    now: datetime,
) -> None:
    """Adds a paragraph on the findings of one cause, if the chat is due to be told or reminded of it."""
    cause = group[0].cause
    job_ids = [finding.job_id for finding in group if finding.job_id]
    afterwords = {finding.job_id or "": finding.afterword for finding in group if finding.afterword}
    if told:
        told.absent_since = None
        told.told_at = min(told.told_at, now)
        told.job_ids = job_ids
        afterwords = told.afterwords | afterwords
        told.afterwords = afterwords
        if now - told.told_at < _REMINDER or not cause.reminds:
            return
    audience = _audience_due(group, memory, audience_of, now)
    if audience is None:
        return
    if told:
        report.paragraphs.append(f"Still not mended: {as_paragraph(group)}")
        report.id_parts += [cause.name, told.told_at, True]
    else:
        first_seen = min(memory.open[key_of(finding)].first_seen for finding in group)
        report.paragraphs.append(as_paragraph(group))
        report.id_parts += [cause.name, first_seen, False]
    report.tells.append(
        ReportedCause(
            target=report.target,
            cause=cause.name,
            told_at=now,
            job_ids=job_ids,
            cleared=cause.cleared,
            afterwords=afterwords,
            quiet_hours=audience.quiet_hours,
            zone=audience.zone.key,
        )
    )


def _audience_due(
    group: list[Finding], memory: AuditMemory, audience_of: Callable[[Finding], Audience], now: datetime
) -> Audience | None:
    """The audience of the first finding that has lasted long enough to be told, and is outside quiet hours."""
    for finding in group:
        if memory.open[key_of(finding)].tell_at <= now:
            audience = audience_of(finding)
            if not quiet_until(audience.quiet_hours, audience.zone, now):
                return audience
    return None


def _add_all_clear(
    report: AuditReport, told: ReportedCause, memory: AuditMemory, now: datetime, grace: timedelta
) -> None:
    """Adds a paragraph which says that a cause has ended, once it has stayed away for a while."""
    # A job whose cause has only changed, say from no worker to no free slot, is not clear yet.
    if any(finding.job_id in told.job_ids and _is_new(finding, told) for finding in memory.open.values()):
        told.absent_since = None
        return
    told.absent_since = min(told.absent_since or now, now)
    # The all-clear waits a little, so that a cause which comes and goes is reported only once.
    if now - told.absent_since < grace / 10 or quiet_until(told.quiet_hours, ZoneInfo(told.zone), now):
        return
    afterwords = list(told.afterwords.values())
    lines = [f"All clear: {told.cleared}", *afterwords[:_MAX_AFTERWORDS]]
    if len(afterwords) > _MAX_AFTERWORDS:
        lines.append(f"So did {len(afterwords) - _MAX_AFTERWORDS} more jobs.")
    report.paragraphs.append("\n".join(lines))
    report.id_parts += [told.cause, told.told_at, "clear"]
    report.clears.append(told)


def _is_new(finding: OpenFinding, told: ReportedCause) -> bool:
    return finding.first_seen > told.told_at


def note_sent(memory: AuditMemory, report: AuditReport) -> None:
    """Remembers what the report has told its chat."""
    replaced = {told.cause for told in (*report.tells, *report.clears)}
    kept = [told for told in memory.told if told.target != report.target or told.cause not in replaced]
    memory.told = [*kept, *report.tells]


def note_unsent(memory: AuditMemory, report: AuditReport, now: datetime) -> None:
    """Gives up the all-clears that could not be sent for a day. A finding is tried again for as long as it lasts."""
    expired = [told for told in report.clears if told.absent_since and now - told.absent_since > _REMINDER]
    memory.told = [told for told in memory.told if told not in expired]
