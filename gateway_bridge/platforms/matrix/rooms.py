"""Reads the new events of a Matrix room, and hands its messages and button presses to the inbox."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.matrix.buttons import hand_over_press, read_press
from gateway_bridge.platforms.matrix.message import EVENT_ID, MatrixMessage
from gateway_bridge.platforms.matrix.sender import Denied, MatrixSender
from gateway_bridge.platforms.matrix.timeline import SAID, RoomEvent, new_events
from gateway_bridge.receiver import Inbox, Incoming, Quote, allowed_users, cannot_read
from wakeline.common.errors import BadInput
from wakeline.model.messages import digest
from wakeline.model.targets import Target

log = logging.getLogger(__name__)

_ENCRYPTION_FIX = "Make a room with encryption turned off, and invite the bot to it."


class Rooms:
    def __init__(self, api: MatrixSender) -> None:
        self._api = api
        self.me = ""  # the bot's id, once it is connected
        self._members: dict[str, dict[str, str]] = {}  # for each room, its members' display names by id
        self._last_chat: dict[tuple[str, str], Target] = {}  # by room and sender
        self._encrypted: dict[str, bool] = {}  # for each encrypted room, whether it has been told

    def forget_members(self) -> None:
        self._members = {}

    def chats_of(self, room: str, user: str) -> set[Target]:
        """The room, and the thread in which this person last wrote there."""
        chat = Target("matrix", room)
        return {chat, self._last_chat.get((room, user), chat)}

    def read(self, inbox: Inbox, room: str, timeline: Mapping[str, Any], since: str) -> None:
        events = new_events(self._api, room, timeline, since, self.me)
        if any(event["type"] == "m.room.member" for event in events):
            self._members.pop(room, None)
        for event in events:
            if event["sender"] == self.me:
                continue
            if event["type"] in SAID and event.get("content"):  # a redacted event has none
                incoming = self._incoming(room, event)
                if incoming:
                    inbox.message(incoming)
                    self._last_chat[room, incoming.sender] = incoming.chat
            elif event["type"] == "m.reaction":
                name = self._members_of(room).get(event["sender"]) or event["sender"]
                press = read_press(event, self.me, name, partial(self._look_up, room, "event"))
                if press:
                    hand_over_press(self._api.call, inbox, room, press)
            elif event["type"] == "m.room.encrypted":
                self._tell_of_encryption(room, event)

    def _tell_of_encryption(self, room: str, event: RoomEvent) -> None:
        """Says once that the room cannot be read. The outbox sends nothing there, but this notice holds no secret."""
        if room not in self._encrypted:
            self._encrypted[room] = False
            log.warning(
                "The Matrix room %s is encrypted, so Wakeline cannot read it. %s", room, _ENCRYPTION_FIX
            )
        allowed = allowed_users("matrix", self._api.credentials)
        if event["sender"] in allowed and not self._encrypted[room]:
            body = f"This room is encrypted, so I cannot read it. {_ENCRYPTION_FIX}"
            path = ("rooms", room, "send", "m.room.message", digest("encrypted", event["event_id"]))
            with suppress(Refused, TryLater):  # the next message there brings another try
                self._api.call("PUT", *path, json={"msgtype": "m.notice", "body": body, "m.mentions": {}})
                self._encrypted[room] = True

    def _incoming(self, room: str, event: RoomEvent) -> Incoming | None:
        members, sender = self._members_of(room), event["sender"]
        name, is_direct = members.get(sender) or sender, members.keys() == {self.me, sender}
        try:
            message = MatrixMessage.of(event)
            edited = message.edited_event
            if edited:
                message = self._as_edited(room, edited, message)
            chat = self._api.target(f"{room}:{message.thread}" if message.thread else room)
        except (ValidationError, BadInput):
            text, problem = "[a message of another kind]", cannot_read("that kind of message")
            return Incoming(
                event["event_id"], Target("matrix", room), sender, name, text, is_direct, problem=problem
            )
        if message.is_from_bot:
            return None
        text, mentioned = message.read(self.me, members.get(self.me, ""))
        related = {other: self._look_up(room, "event", other) for other in message.related_events}
        context = message.reply_context
        return Incoming(
            id=edited or event["event_id"],
            chat=chat,
            sender=sender,
            sender_name=name,
            text=text,
            addressed=mentioned
            or is_direct
            or any(other.get("sender") == self.me for other in related.values()),
            reply_context=context,
            files=message.files,
            quote=self._quote(related.get(context.replies_to or message.thread, {})),
            problem=message.problem,
            is_edit=bool(edited),
        )

    def _as_edited(self, room: str, edited: str, edit: MatrixMessage) -> MatrixMessage:
        """The message with its new content. Only the original tells which thread it is in, and what it replies to."""
        message = MatrixMessage.model_validate(
            edit.new_content or {"msgtype": edit.msgtype, "body": edit.body}
        )
        if EVENT_ID.fullmatch(edited):
            with suppress(ValidationError):
                message.relation = MatrixMessage.of(self._look_up(room, "event", edited)).relation
        return message

    def _quote(self, event: RoomEvent) -> Quote | None:
        try:
            message = MatrixMessage.of(event)
        except ValidationError:
            return None
        text, _ = message.read(self.me, "")
        return Quote(text, event["sender"], message.files)

    def _members_of(self, room: str) -> dict[str, str]:
        if room not in self._members:
            joined = self._look_up(room, "joined_members").get("joined", {})
            self._members[room] = {
                user: str(facts.get("display_name") or "") for user, facts in joined.items()
            }
        return self._members[room]

    def _look_up(self, room: str, *path: str) -> dict[str, Any]:
        """Gets a room's event or members. Empty if they are gone or hidden, so that later messages go on."""
        try:
            return self._api.call("GET", "rooms", room, *path, max_bytes=http.BATCH_BYTES)
        except Denied as error:
            if error.status == 401:
                raise
            return {}
