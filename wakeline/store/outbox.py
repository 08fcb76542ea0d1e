"""Messages on their way, in one line per chat. A bridge leases a chat while it sends."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from wakeline.model.messages import Content, Message, Notice
from wakeline.store.chats import transcript_line
from wakeline.store.connection import Connection, from_ms
from wakeline.store.keys import key

_TIMES = ("created_at", "waiting_since", "held_until", "overtaken_at")


@dataclass(frozen=True)
class ChatLease:
    profile: str
    chat: str
    token: str


@dataclass(frozen=True)
class PendingSend:
    """The message that a chat is to get next, and how the chat has fared."""

    message: Message
    now: datetime
    first_try: datetime  # of this part
    failing_since: datetime | None
    recent_sends: tuple[datetime, ...]


@dataclass(frozen=True)
class OutboxCounts:
    waiting: int
    dead: int


def _message(profile: str, fields: dict[str, Any]) -> Message:
    times = {name: from_ms(fields[name]) for name in _TIMES if name in fields}
    content = Content.model_validate_json(fields["content"])
    parsed = {"profile": profile, "content": content, "members": json.loads(fields["members"])}
    return Message.model_validate(fields | times | parsed)


class Outbox:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def take_chats(self, limit: int) -> tuple[list[ChatLease], float | None]:
        """Lease chats that have something to send. Also returns the seconds until the next one has."""
        token = secrets.token_hex(8)
        answer = self._redis.call("take_chats", limit=limit, token=token)
        leases = [ChatLease(profile, chat, token) for profile, chat in answer["chats"]]
        return leases, answer["wait"] / 1000 if "wait" in answer else None

    def renew(self, leases: Sequence[ChatLease]) -> None:
        self._redis.call("renew_chats", leases=[vars(lease) for lease in leases])

    def begin(self, lease: ChatLease, *, leave: bool = False) -> PendingSend | None:
        """Note that a send starts. None, and the lease is over, if there is nothing to send just now."""
        answer = self._redis.call("begin_send", **vars(lease), leave=leave)
        if not answer:
            return None
        since = answer.get("failing_since")
        return PendingSend(
            _message(lease.profile, answer["message"]),
            from_ms(answer["now"]),
            from_ms(answer["message"]["first_try"]),
            from_ms(since) if since else None,
            tuple(map(from_ms, answer["recent"])),
        )

    def sent(
        self, lease: ChatLease, content: Content, *, parts: int, last: bool, once: bool, pause: float
    ) -> None:
        """`once`: the platform drops a repeated part, so an earlier lost answer left no duplicate."""
        line = transcript_line(content) if last else None
        self._end(
            lease, content.id, "sent" if last else "part", parts=parts, once=once, pause=pause, line=line
        )

    def delay(
        self,
        lease: ChatLease,
        message_id: str,
        reason: str,
        *,
        unsure: bool,
        pause: float,
        turn_pause: float | None = None,
    ) -> None:
        """`unsure`: the platform may have taken the part all the same.

        With `turn_pause`, a later message is tried after that pause, if this one is the first in its line.
        """
        turn_ms = None if turn_pause is None else round(turn_pause * 1000)
        self._end(lease, message_id, "delayed", reason=reason, unsure=unsure, pause=pause, turn_pause=turn_ms)

    def set_aside(
        self,
        lease: ChatLease,
        message_id: str,
        reason: str,
        notice: Notice | None,
        *,
        unsure: bool,
        pause: float,
        seconds: float,
    ) -> None:
        """Take the message out of its line. It joins the end of the line after `seconds`."""
        report = notice and notice.model_dump_json(exclude_defaults=True)
        aside_for = round(seconds * 1000)
        self._end(
            lease,
            message_id,
            "aside",
            pause,
            reason=reason,
            notice=report,
            unsure=unsure,
            aside_for=aside_for,
        )

    def give_up(
        self,
        lease: ChatLease,
        message_id: str,
        reason: str,
        notice: Notice | None,
        pause: float,
        *,
        unreported: bool = False,
    ) -> None:
        """`unreported`: no chat will hear that the message is dead, so the auditor must take that up."""
        report = notice and notice.model_dump_json(exclude_defaults=True)
        self._end(lease, message_id, "dead", reason=reason, notice=report, pause=pause, unreported=unreported)

    def _end(self, lease: ChatLease, message_id: str, outcome: str, pause: float, **args: Any) -> None:
        self._redis.call(
            "end_send", **vars(lease), id=message_id, outcome=outcome, pause=round(pause * 1000), **args
        )

    def get(self, profile: str, message_id: str) -> Message | None:
        return next(iter(self._get_many(profile, [message_id])), None)

    def waiting(self, profile: str, limit: int, start: int = 0) -> list[Message]:
        with self._redis.client() as client:
            return self._get_many(profile, client.zrange(key("outbox", profile), start, start + limit - 1))

    def dead(self, profile: str, limit: int, start: int = 0) -> list[Message]:
        with self._redis.client() as client:
            ids = client.zrange(key("dead", profile), start, start + limit - 1, desc=True)
        return self._get_many(profile, ids)

    def counts(self, profile: str) -> OutboxCounts:
        with self._redis.client() as client:
            return OutboxCounts(client.zcard(key("outbox", profile)), client.zcard(key("dead", profile)))

    def retry(self, profile: str, message_id: str) -> bool:
        """Send a dead, held or delayed message now."""
        return bool(self._redis.call("retry_message", profile=profile, id=message_id))

    def drop(self, profile: str, message_id: str) -> bool:
        return bool(self._redis.call("drop_message", profile=profile, id=message_id))

    def _get_many(self, profile: str, ids: Sequence[str]) -> list[Message]:
        found = self._redis.hashes([key("message", profile, message_id) for message_id in ids])
        return [_message(profile, fields) for fields in found if fields]
