"""The data that passes through the bridge: the events that it reads, its decisions, and the messages that it sends."""

import hashlib
from datetime import datetime
from typing import Any, Literal

from wakeline.model.buttons import Buttons
from wakeline.model.files import RunFile
from wakeline.model.jobs import Job
from wakeline.model.runs import Delivery, Record, Run, Time, WouldSend
from wakeline.model.targets import Target, shown_target


def digest(*parts: object) -> str:
    """A hash of the parts in 24 hex digits, which fits the shortest idempotency key of any platform."""
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:24]


class Notice(Record):
    """Something to say that is not a run's result."""

    text: str
    job: Job | None = None  # the job whose targets get the notice; None: the home channel
    topic: str | None = None  # notices of one topic are held back like repeated alerts
    avoid: str | None = None  # a target that must not get it
    alert: bool = False  # it is bad news about its job, so it goes where the job's alerts go
    home_first: bool = False  # a job's chats get it only if there is no home channel
    only_to: Target | None = None  # the one chat that gets it
    fallback: Target | None = None  # gets it if there is no home channel
    question_id: str | None = None  # if it is the question of a run
    buttons: Buttons = ()


class Event(Record):
    """An entry of the stream that the bridge reads: a finished run or a notice.

    It has neither if the run has changed since the entry was written.
    """

    id: str
    profile: str
    run: Run | None = None
    notice: Notice | None = None
    # True if the run was decided before and its alert was held back. The bridge now decides whether to send that alert
    # after all.
    second_look: bool = False


class DedupRecord(Record):
    """What a target was last told of one topic."""

    at: datetime
    value: str = ""
    count: int = 0
    # The id of the message that told the target. If that message dies, this record is removed.
    message: str | None = None


class MessageFile(Record):
    """A file that a message carries, with the run that keeps it."""

    job_id: str
    run_id: str
    file: RunFile


class Content(Record):
    """The part of a message that never changes."""

    id: str
    target: Target
    text: str
    format: Literal["text", "markdown"] = "text"
    status: str  # the run's, or "notice"
    job_id: str | None = None
    run_id: str | None = None
    # When several messages of one group go to one target in a burst, their summaries are merged into one message.
    group: Literal["alert", "recovery"] | None = None
    summary: str | None = None  # in a digest, its heading
    # Its speaker in the chat's transcript. None for a reply, which its turn has already added to the transcript.
    role: Literal["assistant", "job"] | None = None
    job_name: str | None = None
    question_id: str | None = None  # if it is the question of a run
    is_reminder: bool = False  # it is the text of a message job, which /snooze can repeat
    files: tuple[MessageFile, ...] = ()
    buttons: Buttons = ()  # a notice's; alerts and reminders get theirs when they are sent
    answers_button: str | None = None  # the id of a pressed button, whose message is edited to show this text
    # For a digest or a group of alerts, the runs that it speaks of, and those of them that are reminders.
    # The bridge sets them when it sends the message.
    run_ids: tuple[str, ...] = ()
    reminder_ids: tuple[str, ...] = ()


class ForDigest(Record):
    """Says that a result waits for a digest."""

    digest_at: datetime  # when that digest is due
    result_at: datetime  # when the run ended


class QuietJob(Record):
    """A job of the digest that has run, and has no result for one of its targets."""

    job_id: str
    target: Target
    digest_at: datetime | None  # of the digest that counts it. None if it failed, and so is not counted.


class Outgoing(Record):
    """A new message, on its way into the outbox."""

    content: Content
    hold_until: datetime | None = None
    group_window: float = 0
    digest: ForDigest | None = None
    # All known spellings of its target. The first is the one under which Wakeline hears that chat.
    spellings: tuple[Target, ...]


class DedupChange(Record):
    """Writes or removes one `DedupRecord`."""

    name: str
    mark: DedupRecord | None  # None removes it
    keep_for: float = 0  # seconds


class Decision(Record):
    """All that one event leads to. It is stored in one step, or not at all."""

    event: Event
    deliveries: tuple[Delivery, ...] = ()
    messages: tuple[Outgoing, ...] = ()
    marks: tuple[DedupChange, ...] = ()
    local: tuple[Content, ...] = ()  # said in the terminal's chat, which has no outbox
    quiet_jobs: tuple[QuietJob, ...] = ()
    look_again_at: datetime | None = None  # when the run's job gets a second look
    notices: tuple[Notice, ...] = ()  # they join the stream as new events
    would_send: tuple[WouldSend, ...] | None = None  # for a try, in place of all the above


class Member(Record):
    """One of the runs that a message speaks of."""

    job_id: str | None = None
    run_id: str | None = None
    status: str
    summary: str | None = None


class Message(Record):
    """A message in the outbox."""

    profile: str
    content: Content
    members: tuple[Member, ...]
    state: Literal["pending", "dead"]
    reason: str | None = None
    tries: int = 0
    parts_sent: int = 0
    created_at: Time
    waiting_since: Time | None = None  # when it entered the outbox, or was retried by hand
    held_until: Time | None = None
    overtaken_at: Time | None = None  # when a later message arrived in its chat, while this one kept failing
    was_set_aside: bool = False
    sections: tuple[
        Content, ...
    ] = ()  # the results in a digest. Its `content` is then only the first of them.
    quiet_jobs: int = 0  # for a digest, how many other jobs ran quietly

    @property
    def text(self) -> str:
        """Its text, or those of all the results in a digest."""
        return "\n\n".join(content.text for content in self.sections or [self.content])

    @property
    def files(self) -> tuple[MessageFile, ...]:
        return tuple(carried for content in self.sections or [self.content] for carried in content.files)

    def public(self) -> dict[str, Any]:
        """The message as `--json` shows it."""
        content = self.content
        return {
            "id": content.id,
            "target": shown_target(str(content.target)),
            "status": self.state,
            "job_id": content.job_id,
            "run_id": content.run_id,
            "text": self.text,
            "files": [carried.file.name for carried in self.files],
            "runs": len(self.members),
            **self.model_dump(
                mode="json", include={"reason", "tries", "parts_sent", "created_at", "held_until"}
            ),
        }
