"""The data of a conversation in a chat: its ids, its transcript, replies, and the job that answers a message."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from wakeline.model.jobs import Job
from wakeline.model.messages import MessageFile, digest
from wakeline.model.runs import Record, Time
from wakeline.model.targets import shown_target
from wakeline.schedules import Once

MAX_MESSAGE = 20_000
EDITED = "[an earlier message, edited]"  # what the new text starts with in a transcript
HEARD = "> 🎤 "  # starts the line of a reply that shows what was heard in a recording
SENT_START = 500  # how many characters of a sent message are remembered with its id
SENT_RUNS = 50  # and how many of the runs that it speaks of


class TranscriptLine(Record):
    role: Literal["user", "assistant", "job"]
    text: str
    name: str | None = None  # of the person or the job
    at: Time
    order: int
    question_id: str | None = None  # if the line is the question of a run


@dataclass(frozen=True)
class ReplyContext:
    """The earlier messages that a person's message refers to, by ids that are unique on their platform."""

    replies_to: str | None = None  # the message that its writer chose to answer
    thread_start: str | None = None  # the first message of the thread that it was written in


NO_REPLY = ReplyContext()


class SentMessage(Record):
    """Where a message of ours came from. It is found by the id that the platform gave it, when somebody replies."""

    message_id: str | None = None  # its id in the outbox
    job_id: str | None = None
    run_id: str | None = None
    is_reminder: bool = False
    question_id: str | None = None
    start: str = ""  # the start of its text, since not every platform shows a bot what it wrote
    run_ids: tuple[str, ...] = ()  # if it speaks of several runs
    reminder_ids: tuple[str, ...] = ()  # the runs of the reminders in a digest
    files: tuple[MessageFile, ...] = ()  # those that this one message on the platform shows


def conversation_id(chat: str) -> str:
    return digest("talk", chat)  # the word is part of stored keys, so it must stay


def turn_job_id(chat: str) -> str:
    """The job id that the runs of a chat's turns have. No job is stored under it."""
    return f"chat-{conversation_id(chat)[:12]}"


def turn_job(
    chat: str, text: str, deliver: str, zone: ZoneInfo, now: datetime, *, command: bool = False
) -> Job:
    """The job that answers one message: with the agent, or as a slash command if `command` is true.

    It is stored only inside its run. Its retries are used only if its worker dies or is stopped.
    """
    action: dict[str, Any]
    if command:
        action = {"id": f"{turn_job_id(chat)}-command", "command": text, "format": "text"}
    else:
        action = {"id": turn_job_id(chat), "prompt": text, "format": "markdown"}
    return Job(
        **action,
        name=f"chat {shown_target(chat)}"[:200],
        kind="chat",
        schedule=Once(run_at=now),
        tz=zone.key,
        chat=chat,
        deliver=deliver,
        manage_jobs=True,
        timeout=600,
        retries=2,
        retry_delay=0,
        silent=False,
        dedup="off",
        urgent=True,
    )
