"""Stores the messages that wait to be sent. Each chat has a queue, its *line*, which a bridge leases while it sends."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from wakeline.model.messages import Content, Message, MessageFile, Notice
from wakeline.store.chat_names import ChatNames
from wakeline.store.chats import sent_record, transcript_entry
from wakeline.store.connection import Connection, from_ms, optional_time
from wakeline.store.events import notice_json
from wakeline.store.keys import key

_TIMES = ("created_at", "waiting_since", "held_until", "overtaken_at")


@dataclass(frozen=True)
class ChatLease:
    profile: str
    chat: str
    token: str


@dataclass(frozen=True)
class PendingSend:
    """The message that a chat is to get next, and how the chat's earlier sends went."""

    message: Message
    now: datetime
    first_try: datetime  # when the part that is to be sent now was first tried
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
    parsed["sections"] = json.loads(fields.get("sections", "[]"))
    return Message.model_validate(fields | times | parsed)


class Outbox:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def take_chats(self, limit: int) -> tuple[list[ChatLease], float | None]:
        """Lease the chats that have something to send. Also returns the seconds until another will, if one will."""
        token = secrets.token_hex(8)
        answer = self._redis.call("take_chats", limit=limit, token=token)
        leases = [ChatLease(profile, chat, token) for profile, chat in answer["chats"]]
        if "wait" not in answer:
            return leases, None
        return leases, answer["wait"] / 1000

    def renew(self, leases: Sequence[ChatLease]) -> None:
        self._redis.call("renew_chats", leases=[vars(lease) for lease in leases])

    def begin(self, lease: ChatLease, *, leave: bool = False) -> PendingSend | None:
        """Note that a send starts, and return it. If there is nothing to send now, end the lease and return None.

        With `leave`, the lease ends in any case.
        """
        answer = self._redis.call("begin_send", **vars(lease), leave=leave)
        if not answer:
            return None
        return PendingSend(
            _message(lease.profile, answer["message"]),
            from_ms(answer["now"]),
            from_ms(answer["message"]["first_try"]),
            optional_time(answer.get("failing_since")),
            tuple(map(from_ms, answer["recent"])),
        )

    def sent(
        self,
        lease: ChatLease,
        content: Content,
        *,
        parts: int,
        last: bool,
        once: bool,
        pause: float,
        platform_id: str | None = None,
        files: tuple[MessageFile, ...] = (),
    ) -> None:
        """Note that one more part has arrived, which makes `parts` in all. The chat then rests for `pause` seconds.

        `once` says that the platform drops a repeated part, so an earlier try cannot have left a duplicate.
        `platform_id` is the id that the platform gave the part, and `files` are those that it shows.
        """
        facts = {"parts": parts, "once": once, "sent_record": sent_record(content, platform_id, files)}
        if last:
            chat = ChatNames(self._redis).heard_as(lease.profile, content.target)
            entry = transcript_entry(content.model_copy(update={"target": chat}))
            self._end(lease, content.id, "sent", pause, **facts, transcript_entry=entry)
        else:
            self._end(lease, content.id, "part", pause, **facts)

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
        """Note that the send failed, and is to be tried again after `pause` seconds.

        `unsure` says that the platform may have taken the part all the same. With `turn_pause`, if this message is
        the first in its line, a later one is tried after that pause instead.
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
        report = notice_json(notice)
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
        """Declare the message dead. `unreported` says that no chat can be told of it, so the auditor reports it."""
        report = notice_json(notice)
        self._end(lease, message_id, "dead", reason=reason, notice=report, pause=pause, unreported=unreported)

    def _end(self, lease: ChatLease, message_id: str, outcome: str, pause: float, **args: Any) -> None:
        self._redis.call(
            "end_send", **vars(lease), id=message_id, outcome=outcome, pause=round(pause * 1000), **args
        )

    def retime_digest(
        self,
        profile: str,
        digest_at: datetime | None,
        hold_until: datetime | None,
        quiet_until: datetime | None,
    ) -> None:
        """Hold the results that wait for a digest until the next one, or let them go if there is none."""
        self._redis.call(
            "retime_digest",
            profile=profile,
            digest_at=digest_at,
            hold_until=hold_until,
            quiet_until=quiet_until,
        )

    def get(self, profile: str, message_id: str) -> Message | None:
        found = self._get_many(profile, [message_id])
        return found[0] if found else None

    def waiting(self, profile: str, limit: int, start: int = 0) -> list[Message]:
        with self._redis.client() as client:
            return self._get_many(profile, client.zrange(key("outbox", profile), start, start + limit - 1))

    def dead(self, profile: str, limit: int, start: int = 0) -> list[Message]:
        with self._redis.client() as client:
            ids = client.zrange(key("dead", profile), start, start + limit - 1, desc=True)
        return self._get_many(profile, ids)

    def run_ids(self, profile: str) -> set[str]:
        """The runs that a waiting or a dead message speaks of."""
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            for message_id in client.zunion([key("outbox", profile), key("dead", profile)]):
                pipe.hget(key("message", profile, message_id), "members")
            members = [member for found in pipe.execute() if found for member in json.loads(found)]
        return {member["run_id"] for member in members if member.get("run_id")}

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
