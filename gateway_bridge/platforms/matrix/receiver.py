"""Receives from Matrix by long polls of /sync. The token that each answer gives is saved as the cursor."""

import json
import logging
import secrets
from collections.abc import Mapping
from functools import partial
from threading import Event
from typing import Any

from pydantic import ValidationError

from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.matrix.buttons import hand_over_press, read_press
from gateway_bridge.platforms.matrix.invitations import Invitations
from gateway_bridge.platforms.matrix.message import MatrixMessage
from gateway_bridge.platforms.matrix.sender import Denied, MatrixSender
from gateway_bridge.platforms.matrix.timeline import FILTER, RoomEvent, new_events
from gateway_bridge.receiver import BaseReceiver, Inbox, Incoming
from gateway_bridge.receiving import long_poll as _long_poll
from wakeline.common.errors import BadInput
from wakeline.model.targets import Target

log = logging.getLogger(__name__)

_NOTHING = {"not_types": ["*"]}


class MatrixReceiver(BaseReceiver):
    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._api = MatrixSender(credentials)
        self._invitations = Invitations(self._api)
        self._me = ""
        self._members: dict[str, dict[str, str]] = {}  # for each room, its members' display names by id
        self._typists: dict[str, list[str]] = {}
        self._last_chat: dict[tuple[str, str], Target] = {}  # by room and sender
        self._encrypted: set[str] = set()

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
            if event["type"] == "m.room.message":
                incoming = self._incoming(room, event)
                if incoming:
                    inbox.message(incoming)
                    self._last_chat[room, incoming.sender] = incoming.chat
            elif event["type"] == "m.reaction":
                name = self._members_of(room).get(event["sender"]) or event["sender"]
                press = read_press(event, self._me, name, partial(self._look_up, room, "event"))
                if press:
                    hand_over_press(self._api.call, inbox, room, press)
            elif event["type"] == "m.room.encrypted" and room not in self._encrypted:
                self._encrypted.add(room)
                fix = "Make a room with encryption turned off, and invite the bot to it."
                log.warning("The Matrix room %s is encrypted, so Wakeline cannot read it. %s", room, fix)

    def _incoming(self, room: str, event: RoomEvent) -> Incoming | None:
        try:
            message = MatrixMessage.model_validate(event.get("content"))
            chat = self._api.target(f"{room}:{message.thread}" if message.thread else room)
        except (ValidationError, BadInput):  # redacted or malformed
            return None
        if not message.is_new_and_human:
            return None
        members, sender = self._members_of(room), event["sender"]
        text, mentioned = message.read(self._me, members.get(self._me, ""))
        addressed = (
            mentioned
            or members.keys() == {self._me, sender}
            or any(
                self._look_up(room, "event", other).get("sender") == self._me
                for other in message.related_events
            )
        )
        name = members.get(sender) or sender
        return Incoming(event["event_id"], chat, sender, name, text, addressed, message.reply_context)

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
