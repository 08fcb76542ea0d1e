"""A kept change to a job: who made it, and what the job was before and after it."""

from datetime import datetime
from typing import Literal, NamedTuple

from wakeline.model.jobs import Job, Pause, State, StoredJob
from wakeline.model.runs import Run
from wakeline.model.targets import shown_target

Via = Literal["cli", "dashboard", "api", "chat", "agent", "mcp", "job_file", "import", "apply", "wakeline"]
ChangeAction = Literal[
    "created", "updated", "paused", "resumed", "muted", "unmuted", "completed", "removed", "restored"
]

# How the `source` of a job starts if a container's labels own it, and not a job file.
LABELS_OF = "the labels of container "

_VIA_IN_WORDS: dict[Via, str] = {
    "cli": "the command line",
    "dashboard": "the dashboard",
    "api": "the API",
    "chat": "a user",
    "agent": "the agent",
    "mcp": "an MCP client",
    "job_file": "the job file",
    "import": "an import",
    "apply": "applying",
    "wakeline": "Wakeline",
}


class Author(NamedTuple):
    """Who makes a change."""

    via: Via
    user: str | None = None  # the name of a chat's user
    chat: str | None = None  # without the secret parts of its address
    file: str | None = None
    job_id: str | None = None  # the job whose run makes the change
    run_id: str | None = None

    def __str__(self) -> str:
        if self.file and self.file.startswith(LABELS_OF):
            return self.file
        words = _VIA_IN_WORDS[self.via]
        if self.user and self.via == "chat":
            words = self.user
        elif self.user:
            words += f" for {self.user}"
        if self.file:
            words += f" {self.file}"
        if self.chat:
            words += f" in chat {self.chat}"
        if self.job_id:
            words += f" in job {self.job_id}"
        if self.run_id:
            words += f" (run {self.run_id})"
        return words


WAKELINE = Author("wakeline")


def author_in_run(via: Via, run: Run) -> Author:
    """The author of the changes that a run makes: the agent, or the user whose slash command it answers."""
    if not run.job.traits.answers_person:
        return Author(via, job_id=run.job.id, run_id=run.id)
    return Author(via, user=run.sender or None, chat=shown_target(run.job.chat or ""), run_id=run.id)


class JobVersion(NamedTuple):
    """A job at one time, without its counts and its next slot."""

    job: Job | None  # None if the stored definition cannot be read
    state: State
    pause: Pause | None = None
    paused_reason: str | None = None
    source: str | None = None
    muted_until: datetime | None = None

    @classmethod
    def of(cls, stored: StoredJob) -> "JobVersion":
        return cls(
            stored.job, stored.state, stored.pause, stored.paused_reason, stored.source, stored.muted_until
        )

    def has_state_of(self, other: "JobVersion") -> bool:
        return (self.state, self.pause, self.paused_reason) == (other.state, other.pause, other.paused_reason)


class JobChange(NamedTuple):
    number: int  # counts the changes of one job, from 1
    at: datetime
    by: Author
    before: JobVersion | None  # None if the change made the job
    after: JobVersion | None  # None if it removed the job
    undoes: int | None = None  # the change that a plain undo took back
    back_to_before: int | None = None  # the change that `undo --before` named
    removed: StoredJob | None = None  # for a removal, the job with its counts, if it can be read

    @property
    def action(self) -> ChangeAction:
        if self.after is None:
            return "removed"
        if self.undoes or self.back_to_before:
            return "restored"
        if self.before is None:
            return "created"
        if (self.before.job, self.before.source) != (self.after.job, self.after.source):
            return "updated"
        if self.changed_mute:
            return "muted" if self.after.muted_until else "unmuted"
        if self.after.state == "scheduled":
            return "resumed"
        return self.after.state

    @property
    def changed_mute(self) -> bool:
        """Whether it muted the job or ended a mute. Such a change does nothing else."""
        return bool(self.before and self.after and self.before.muted_until != self.after.muted_until)

    @property
    def only_changed_state(self) -> bool:
        """Whether it paused, resumed, muted or completed the job, and did nothing else."""
        if self.before is None or self.after is None:
            return False
        return (self.before.job, self.before.source) == (self.after.job, self.after.source)


class ChangeNote(NamedTuple):
    """What the store is told about a change that it saves. It adds the rest of the `JobChange` itself."""

    by: Author
    undoes: int | None = None
    back_to_before: int | None = None


BY_WAKELINE = ChangeNote(WAKELINE)
