"""What an approval holds for, and which of an agent's tools need one."""

import json
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from wakeline.model.jobs import Job
from wakeline.model.messages import digest
from wakeline.model.runs import Record, Time

# The longest command or arguments that a question shows.
MAX_SHOWN = 8000


class StandingApproval(Record):
    """An answer of Always. It holds until its job changes, or the owner withdraws it."""

    id: str
    job_id: str
    job_name: str
    tool: str | None = None  # None if it lets the job start
    shown: str = ""
    approved_by: str
    approved_at: Time

    @property
    def summary(self) -> str:
        if self.tool:
            return f"{self.job_name} may call {self.tool}"
        return f"{self.job_name} may start"


def subject_of(job: Job, tool: str | None = None, arguments: Mapping[str, object] | None = None) -> str:
    """A digest that changes when the job or the call does. Without a tool, it stands for the job's start."""
    # Each turn of a chat has a job of its own, which holds the person's message. All of them have one id.
    version = job.id if job.traits.answers_person else job.stored()
    return digest(version, tool, json.dumps(arguments, sort_keys=True))


def covers(patterns: Iterable[str], tool: str, toolset: str) -> bool:
    """Whether one of the patterns of `require_approval` names this tool, or its toolset."""
    names = (tool.lower(), toolset.lower())
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in names)


def visible(text: str) -> str:
    """The text with an escape for each character that a reader could not see, such as one that reverses a line."""
    return "".join(
        character if character.isprintable() or character in "\n\t" else ascii(character)[1:-1]
        for character in text
    )
