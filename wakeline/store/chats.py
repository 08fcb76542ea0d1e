"""Chats: what was said, who is busy, and which bridge hears which bot."""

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
    off: bool
    wakes_today: int


def transcript_line(content: Content) -> dict[str, str | None] | None:
    line = {
        "talk": conversation_id(str(content.target)),
        "role": content.role,
        "text": content.text,
        "name": content.job_name,
    }
    return line if content.role else None


class Chats:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def receive_message(
        self, profile: str, chat: Target, message_id: str, sender: str, text: str, turn: Job | None
    ) -> str:
        """Returns the id of the message's turn. Hearing a message again does nothing."""
        message = digest(chat.platform, chat.chat, message_id)
        run_id = digest(profile, message)[:16]
        self._redis.call(
            "receive_message",
            profile=profile,
            message=message,
            talk=conversation_id(str(chat)),
            room=conversation_id(str(Target(chat.platform, chat.chat))),
            name=sender,
            text=text,
            run=run_id,
            job=turn and {"id": turn.id, "job": turn.stored(), "policy": policy_of(turn)},
        )
        return run_id

    def typing(self, profile: str, chat: Target) -> None:
        self._redis.call("note_conversation", profile=profile, talk=conversation_id(str(chat)))

    def set_off(self, profile: str, chat: str, off: bool) -> None:
        self._redis.call("note_conversation", profile=profile, talk=conversation_id(chat), off=off)

    def conversation(self, profile: str, chat: str, day: date) -> ConversationState:
        (fields,) = self._redis.hashes([key("conversation", profile, conversation_id(chat))])
        used = int(fields.get("used:all", 0)) if fields.get("day") == day.isoformat() else 0
        return ConversationState("off" in fields, used)

    def transcript(self, profile: str, chat: str, last: int = 0) -> list[TranscriptLine]:
        """Oldest first; with `last`, only so many."""
        with self._redis.client() as client:
            entries = map(
                json.loads, client.lrange(key("transcript", profile, conversation_id(chat)), -last, -1)
            )
        return [TranscriptLine.model_validate(entry | {"at": from_ms(entry["at"])}) for entry in entries]

    def hold_bot(self, bot: str, holder: str, *, release: bool = False) -> bool:
        return bool(self._redis.call("hold_bot", bot=bot, holder=holder, release=release))

    def save_cursor(self, bot: str, holder: str, name: str, value: str) -> None:
        self._redis.call("hold_bot", bot=bot, holder=holder, cursor={"name": name, "value": value})

    def cursors(self, bot: str) -> dict[str, str]:
        (fields,) = self._redis.hashes([key("bot", bot)])
        return {name[7:]: value for name, value in fields.items() if name.startswith("cursor:")}
