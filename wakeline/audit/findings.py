"""A finding: something that has not happened as it should, with its cause and the way to mend it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from wakeline.model.jobs import Job
from wakeline.model.targets import Target

FindingKind = Literal[
    "overdue",
    "blocked",
    "far_off",
    "trigger",
    "calendar",
    "blind",
    "no_success",
    "outage",
    "messages",
    "backup",
    "outdated",
    "unreadable",
]
_MAX_LISTED = 10


@dataclass(frozen=True)
class Cause:
    """Findings with the same cause are told together, and share one all-clear."""

    name: str
    text: str  # why, as far as is known, and the command that mends it
    cleared: str  # follows "All clear: "
    reminds: bool = (
        True  # False if the owner may be unable to mend it, so that a daily reminder would not help
    )


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    what: str  # the outcome, in one sentence
    cause: Cause
    job_id: str | None = None
    job: Job | None = None
    since: datetime | None = None  # None: the store does not tell when it began
    # How long the finding must last before a chat is told. It is usually zero, because the grace has passed already.
    confirm: timedelta = timedelta()
    afterword: str | None = None  # added to the all-clear: what is still left to do when the cause has ended
    chat: Target | None = None  # the chat that messages do not reach

    @property
    def text(self) -> str:
        return f"{self.what} {self.cause.text}"


def by_cause(findings: Sequence[Finding]) -> list[list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.cause.name, []).append(finding)
    return list(groups.values())


def as_paragraph(group: Sequence[Finding]) -> str:
    """The text that reports a group of findings with the same cause."""
    if len(group) == 1:
        return group[0].text
    lines = [f"- {finding.what}" for finding in group[:_MAX_LISTED]]
    if len(group) > _MAX_LISTED:
        lines.append(f"- and at least {len(group) - _MAX_LISTED} more")
    return "\n".join([group[0].cause.text, *lines])
