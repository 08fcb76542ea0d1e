"""Conversations in the store: incoming messages, transcripts, the switch for wakes, and the leases on bots."""

import json
from dataclasses import dataclass
from datetime import date, datetime

from wakeline.model.chats import (
    EDITED,
    NO_REPLY,
    SENT_RUNS,
    SENT_START,
    ReplyContext,
    SentMessage,
    TranscriptLine,
    conversation_id,
)
from wakeline.model.jobs import Job
from wakeline.model.message_extras import NO_EXTRAS, MessageExtras
from wakeline.model.messages import Content, MessageFile, digest
from wakeline.model.targets import Target
from wakeline.store.connection import Connection, from_ms, optional_time
from wakeline.store.keys import key
from wakeline.store.policy import policy_of


@dataclass(frozen=True)
class ConversationState:
    off: bool  # its wakes are turned off
    off_until: datetime | None  # when they come on again by themselves
    wakes_today: int


def transcript_entry(content: Content) -> dict[str, str | None] | None:
    """What a sent message adds to its chat's transcript. A reply adds nothing, since its turn has done so."""
    if not content.role:
        return None
    names = [f"[file: {carried.file.name}]" for carried in content.files]
    reminder = next(reversed(content.reminder_ids), None)
    if content.is_reminder:
        reminder = content.run_id
    return {
        "conversation": conversation_id(str(content.target)),
        "role": content.role,
        "text": "\n".join(filter(None, [content.text, *names])),
        "name": content.job_name,
        "question_id": content.question_id,
        "reminder": reminder,
    }


def sent_record(
    content: Content, platform_id: str | None, files: tuple[MessageFile, ...]
) -> dict[str, str] | None:
    """What is remembered of a sent part, so that a reply to it can be traced to its job and run."""
    if not platform_id:
        return None
    sent = SentMessage(
        message_id=content.id,
        job_id=content.job_id,
        run_id=content.run_id,
        is_reminder=content.is_reminder,
        question_id=content.question_id,
        start=content.text[:SENT_START],
        run_ids=content.run_ids[-SENT_RUNS:],
        reminder_ids=content.reminder_ids[-SENT_RUNS:],
        files=files,
    )
    return {
        "message": digest(content.target.platform, platform_id),
        "value": sent.model_dump_json(exclude_defaults=True),
    }


class Chats:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def receive_message(
        self,
        profile: str,
        chat: Target,
        message_id: str,
        sender: str,
        text: str,
        turn: Job | None,
        reply_context: ReplyContext = NO_REPLY,
        extras: MessageExtras = NO_EXTRAS,
        *,
        is_edit: bool = False,
    ) -> str:
        """Queues `turn` to answer the message, or without one only transcribes it. Returns the id of the turn's run.

        Receiving the same message again does nothing, and nor does an edit that leaves it as it was.
        """
        message = digest(chat.platform, chat.chat, message_id)
        version = digest(text, turn is None)[:12]
        original = None
        if is_edit:
            original, message = message, digest(message, version)
            text = f"{EDITED} {text}"
        run_id = digest(profile, message)[:16]
        job = None
        if turn:
            job = {"id": turn.id, "job": turn.stored(), "policy": policy_of(turn)}
        self._redis.call(
            "receive_message",
            profile=profile,
            message=message,
            conversation=conversation_id(str(chat)),
            room=conversation_id(str(Target(chat.platform, chat.chat))),
            name=sender,
            text=text,
            run=run_id,
            job=job,
            version=version,
            original=original,
            extras=None if extras == NO_EXTRAS else extras.model_dump_json(exclude_defaults=True),
            has_files=bool(extras.files),
            **vars(reply_context),
        )
        return run_id

    def sent_message(self, profile: str, platform: str, platform_id: str) -> SentMessage | None:
        """Our message with this id. None if somebody else wrote it, or it is no longer remembered."""
        with self._redis.client() as client:
            value = client.get(key("sent", profile, digest(platform, platform_id)))
        return SentMessage.model_validate_json(value) if value else None

    def last_reminder(self, profile: str, chat: str) -> str | None:
        """The id of the run whose reminder was last sent to the chat."""
        (fields,) = self._redis.hashes([key("conversation", profile, conversation_id(chat))])
        return fields.get("reminder")

    def last_turn(self, profile: str, chat: str) -> str | None:
        """The id of the turn or the wake that last took the conversation. It may still be running."""
        (fields,) = self._redis.hashes([key("conversation", profile, conversation_id(chat))])
        return fields.get("turn")

    def restart(self, profile: str, chat: str, run_id: str) -> None:
        """Starts a new conversation with this run of /new."""
        self._redis.call(
            "restart_conversation", profile=profile, conversation=conversation_id(chat), run=run_id
        )

    def restart_mark(self, profile: str, chat: str) -> str | None:
        """A text that changes with each /new. None if the chat has had none."""
        (fields,) = self._redis.hashes([key("conversation", profile, conversation_id(chat))])
        return fields.get("began_with")

    def typing(self, profile: str, chat: Target) -> None:
        self._redis.call("note_conversation", profile=profile, conversation=conversation_id(str(chat)))

    def set_off(self, profile: str, chat: str, off: bool, until: datetime | None = None) -> None:
        self._redis.call(
            "note_conversation", profile=profile, conversation=conversation_id(chat), off=off, off_until=until
        )

    def conversation(self, profile: str, chat: str, day: date) -> ConversationState:
        (fields,) = self._redis.hashes([key("conversation", profile, conversation_id(chat))])
        wakes_today = 0
        if fields.get("day") == day.isoformat():
            wakes_today = int(fields.get("used:all", 0))
        until = optional_time(fields.get("off_until"))
        if "off" not in fields or (until and until <= self._redis.now()):
            return ConversationState(False, None, wakes_today)
        return ConversationState(True, until, wakes_today)

    def transcript(self, profile: str, chat: str, last: int = 0) -> list[TranscriptLine]:
        """The chat's transcript, oldest entry first. With `last`, only so many of the newest."""
        with self._redis.client() as client:
            entries = map(
                json.loads, client.lrange(key("transcript", profile, conversation_id(chat)), -last, -1)
            )
        return [TranscriptLine.model_validate(entry | {"at": from_ms(entry["at"])}) for entry in entries]

    def hold_bot(self, bot: str, holder: str, *, release: bool = False) -> bool:
        """Takes, renews or releases the lease on receiving a bot's messages. Returns whether the caller has it."""
        return bool(self._redis.call("hold_bot", bot=bot, holder=holder, release=release))

    def save_cursor(self, bot: str, holder: str, name: str, value: str) -> None:
        self._redis.call("hold_bot", bot=bot, holder=holder, cursor={"name": name, "value": value})

    def cursors(self, bot: str) -> dict[str, str]:
        """How far the bot's receiver has read, by the names that it gave to `save_cursor`."""
        (fields,) = self._redis.hashes([key("bot", bot)])
        return {
            name.removeprefix("cursor:"): value
            for name, value in fields.items()
            if name.startswith("cursor:")
        }
