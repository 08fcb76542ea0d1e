"""Receives from Matrix by long polls of /sync. The token that each answer gives is saved as the cursor."""

import json
import logging
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any

from pydantic import ValidationError

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.matrix.buttons import hand_over_press, read_press
from gateway_bridge.platforms.matrix.downloads import download_file
from gateway_bridge.platforms.matrix.invitations import Invitations
from gateway_bridge.platforms.matrix.message import EVENT_ID, MatrixMessage
from gateway_bridge.platforms.matrix.sender import Denied, MatrixSender
from gateway_bridge.platforms.matrix.timeline import FILTER, SAID, RoomEvent, new_events
from gateway_bridge.receiver import BaseReceiver, Inbox, Incoming, Quote, cannot_read
from gateway_bridge.receiving import long_poll as _long_poll
from gateway_bridge.receiving.fetching import Fetcher
from wakeline.common.errors import BadInput
from wakeline.model.message_extras import ChatFile
from wakeline.model.messages import digest
from wakeline.model.targets import Target

log = logging.getLogger(__name__)

_NOTHING = {"not_types": ["*"]}
_ENCRYPTION_FIX = "Make a room with encryption turned off, and invite the bot to it."


class MatrixReceiver(BaseReceiver):
    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._api = MatrixSender(credentials)
        self._invitations = Invitations(self._api)
        self._me = ""
        self._members: dict[str, dict[str, str]] = {}  # for each room, its members' display names by id
        self._typists: dict[str, list[str]] = {}
        self._last_chat: dict[tuple[str, str], Target] = {}  # by room and sender
        self._encrypted: dict[str, bool] = {}  # for each encrypted room, whether it has been told

    @property
    def bot(self) -> str:
        return self.credentials["MATRIX_ACCESS_TOKEN"]

    def run(self, inbox: Inbox, stop: Event) -> None:
        self._members, self._typists = {}, {}
        batch = _long_poll.long_poll(self._current_state, stop)
        if batch is None:
            return
        since = inbox.cursors().get("since", "")
        if not since:
            since = batch["next_batch"]
            inbox.save_cursor("since", since)
        while True:
            self._note_typing_and_invitations(batch.get("rooms", {}))
            inbox.connected()
            ask = partial(self._sync, FILTER, since=since, timeout=_long_poll.SECONDS * 1000)
            batch = _long_poll.long_poll(ask, stop, partial(self._report_typing, inbox))
            if batch is None:
                return
            for room, facts in batch.get("rooms", {}).get("join", {}).items():
                self._read_room(inbox, room, facts.get("timeline", {}), since)
            if batch["next_batch"] != since:
                since = batch["next_batch"]
                inbox.save_cursor("since", since)

    def download(self, file: ChatFile, fetcher: Fetcher) -> None:
        download_file(self._api, file.source, fetcher)

    def _current_state(self) -> dict[str, Any]:
        """Who is typing and which invitations are open. A sync from a cursor tells only of changes."""
        self._me = self._api.check()
        # Synapse answers the same filter from a cache for two minutes, so a random type makes this one new.
        return self._sync({"limit": 1, "not_types": ["*", f"wakeline.{secrets.token_hex(4)}"]})

    def _sync(self, timeline: Mapping[str, object], **query: object) -> dict[str, Any]:
        room = {
            "timeline": timeline,
            "ephemeral": {"types": ["m.typing"]},
            "state": {"types": ["m.room.member"], "lazy_load_members": True},
            "account_data": _NOTHING,
        }
        query["filter"] = json.dumps({"room": room, "presence": _NOTHING, "account_data": _NOTHING})
        return self._api.call("GET", "sync", params=query, max_bytes=http.BATCH_BYTES)

    def _note_typing_and_invitations(self, rooms: Mapping[str, Any]) -> None:
        for room in rooms.get("leave", {}):
            self._typists.pop(room, None)
        for room, facts in rooms.get("join", {}).items():
            for event in facts.get("ephemeral", {}).get("events", []):
                if event.get("type") == "m.typing":
                    self._typists[room] = [user for user in event["content"]["user_ids"] if user != self._me]
        self._invitations.answer(rooms, self._me)

    def _report_typing(self, inbox: Inbox) -> None:
        """Tells the inbox who is typing.

        Matrix names only the room, so a person also counts as typing in the thread in which they last wrote.
        """
        for room, users in self._typists.items():
            chat = Target("matrix", room)
            for user in users:
                for typed_in in {chat, self._last_chat.get((room, user), chat)}:
                    inbox.typing(typed_in, user)

    def _read_room(self, inbox: Inbox, room: str, timeline: Mapping[str, Any], since: str) -> None:
        events = new_events(self._api, room, timeline, since, self._me)
        if any(event["type"] == "m.room.member" for event in events):
            self._members.pop(room, None)
        for event in events:
            if event["sender"] == self._me:
                continue
            if event["type"] in SAID and event.get("content"):  # a redacted event has none
                incoming = self._incoming(room, event)
                if incoming:
                    inbox.message(incoming)
                    self._last_chat[room, incoming.sender] = incoming.chat
            elif event["type"] == "m.reaction":
                name = self._members_of(room).get(event["sender"]) or event["sender"]
                press = read_press(event, self._me, name, partial(self._look_up, room, "event"))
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
        allowed = self.credentials.get("MATRIX_ALLOWED_USERS", "").replace(",", " ").split()
        if event["sender"] in allowed and not self._encrypted[room]:
            body = f"This room is encrypted, so I cannot read it. {_ENCRYPTION_FIX}"
            path = ("rooms", room, "send", "m.room.message", digest("encrypted", event["event_id"]))
            with suppress(Refused, TryLater):  # the next message there brings another try
                self._api.call("PUT", *path, json={"msgtype": "m.notice", "body": body, "m.mentions": {}})
                self._encrypted[room] = True

    def _incoming(self, room: str, event: RoomEvent) -> Incoming | None:
        members, sender = self._members_of(room), event["sender"]
        name, is_direct = members.get(sender) or sender, members.keys() == {self._me, sender}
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
        text, mentioned = message.read(self._me, members.get(self._me, ""))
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
            or any(other.get("sender") == self._me for other in related.values()),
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
        text, _ = message.read(self._me, "")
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
