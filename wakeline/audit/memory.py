"""What the auditor remembers of a profile from one audit to the next."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from wakeline.audit.findings import Finding
from wakeline.model.targets import Target


class _Remembered(BaseModel):
    """Unlike a `Record`, it is changed in place by each audit."""

    model_config = ConfigDict(defer_build=True)


class OpenFinding(_Remembered):
    """A finding that the last audit made too."""

    job_id: str | None
    first_seen: datetime
    tell_at: datetime


class ReportedCause(_Remembered):
    """A cause that one chat has been told of. It is kept until that chat has had the all-clear."""

    target: Target
    cause: str
    told_at: datetime
    job_ids: list[str] = []
    cleared: str  # the text of the all-clear
    afterwords: dict[str, str] = {}  # by job id
    # The quiet hours and time zone of the job that was reported. The all-clear keeps to them too.
    quiet_hours: str | None = None
    zone: str
    absent_since: datetime | None = None  # since when audits have no longer found the cause


class AuditMemory(_Remembered):
    open: dict[str, OpenFinding] = {}  # by `key_of`
    told: list[ReportedCause] = []
    unsent_since: datetime | None = None  # since when sending a finding has failed
    settles_at: datetime | None = None  # after downtime, no new finding is told before this
    sweep_after: float = 0  # the position of the last job that the sweep has looked at


def key_of(finding: Finding) -> str:
    """What identifies a finding from one audit to the next."""
    return f"{finding.kind}/{finding.cause.name}/{finding.job_id or ''}"
