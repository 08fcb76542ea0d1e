"""Conversations in the store: incoming messages, transcripts, the switch for wakes, and the leases on bots."""

import json
from dataclasses import dataclass
from datetime import date

from wakeline.model.chats import TranscriptLine, conversation_id
from wakeline.model.jobs import Job
from wakeline.model.messages import Content, digest
from wakeline.model.targets import Target
from wakeline.store.connection import Connection, from_ms
from wakeline.store.keys import key
from wakeline.store.policy import policy_of


@dataclass(frozen=True)
class ConversationState:
    off: bool  # its wakes are turned off
    wakes_today: int


def transcript_entry(content: Content) -> dict[str, str | None] | None:
    """What a sent message adds to its chat's transcript. A reply adds nothing, since its turn has done so."""
    if not content.role:
        return None
    return {
        "conversation": conversation_id(str(content.target)),
        "role": content.role,
        "text": content.text,
        "name": content.job_name,
    }


class Chats:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def receive_message(
        self, profile: str, chat: Target, message_id: str, sender: str, text: str, turn: Job | None
    ) -> str:
        """Queues `turn` to answer the message, or without one only transcribes it. Returns the id of the turn's run.

        Receiving the same message again does nothing.
        """
        message = digest(chat.platform, chat.chat, message_id)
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
        )
        return run_id

    def typing(self, profile: str, chat: Target) -> None:
        self._redis.call("note_conversation", profile=profile, conversation=conversation_id(str(chat)))

    def set_off(self, profile: str, chat: str, off: bool) -> None:
        self._redis.call("note_conversation", profile=profile, conversation=conversation_id(chat), off=off)

    def conversation(self, profile: str, chat: str, day: date) -> ConversationState:
        (fields,) = self._redis.hashes([key("conversation", profile, conversation_id(chat))])
        wakes_today = 0
        if fields.get("day") == day.isoformat():
            wakes_today = int(fields.get("used:all", 0))
        return ConversationState("off" in fields, wakes_today)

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
