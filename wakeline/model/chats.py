"""A chat as a conversation: its ids, its transcript's lines, and the job that stands for a turn in it."""

from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from wakeline.model.jobs import Job
from wakeline.model.messages import digest
from wakeline.model.runs import Record, Time
from wakeline.model.targets import shown_target
from wakeline.schedules import Once

MAX_MESSAGE = 20_000


class TranscriptLine(Record):
    role: Literal["user", "assistant", "job"]
    text: str
    name: str | None = None  # of the person or the job
    at: Time
    order: int


def conversation_id(chat: str) -> str:
    return digest("talk", chat)


def turns_id(chat: str) -> str:
    """Stands as the job id of a chat's turns."""
    return f"chat-{conversation_id(chat)[:12]}"


def turn_job(
    chat: str, text: str, deliver: str, zone: ZoneInfo, now: datetime, *, command: bool = False
) -> Job:
    """It is kept with its run only. It is tried again only if its worker dies or is stopped."""
    return Job(
        id=turns_id(chat) + "-command" * command,
        name=f"chat {shown_target(chat)}"[:200],
        kind="chat",
        schedule=Once(run_at=now),
        tz=zone.key,
        prompt=None if command else text,
        command=text if command else None,
        chat=chat,
        deliver=deliver,
        manage_jobs=True,
        timeout=600,
        retries=2,
        retry_delay=0,
        silent=False,
        format="text" if command else "markdown",
        dedup="off",
        urgent=True,
    )
