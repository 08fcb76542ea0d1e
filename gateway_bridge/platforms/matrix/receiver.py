"""Receives from Matrix by long polls of /sync. The token that each answer gives is saved as the cursor."""

import json
import secrets
from collections.abc import Mapping
from functools import partial
from threading import Event
from typing import Any

from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.matrix.downloads import download_file
from gateway_bridge.platforms.matrix.invitations import Invitations
from gateway_bridge.platforms.matrix.rooms import Rooms
from gateway_bridge.platforms.matrix.sender import MatrixSender
from gateway_bridge.platforms.matrix.timeline import FILTER
from gateway_bridge.receiver import BaseReceiver, Inbox
from gateway_bridge.receiving import long_poll as _long_poll
from gateway_bridge.receiving.fetching import Fetcher
from wakeline.model.message_extras import ChatFile

_NOTHING = {"not_types": ["*"]}


class MatrixReceiver(BaseReceiver):
    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._api = MatrixSender(credentials)
        self._invitations = Invitations(self._api)
        self._rooms = Rooms(self._api)
        self._typists: dict[str, list[str]] = {}

    @property
    def bot(self) -> str:
        return self.credentials["MATRIX_ACCESS_TOKEN"]

    def run(self, inbox: Inbox, stop: Event) -> None:
        self._typists = {}
        self._rooms.forget_members()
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
                self._rooms.read(inbox, room, facts.get("timeline", {}), since)
            if batch["next_batch"] != since:
                since = batch["next_batch"]
                inbox.save_cursor("since", since)

    def download(self, file: ChatFile, fetcher: Fetcher) -> None:
        download_file(self._api, file.source, fetcher)

    def _current_state(self) -> dict[str, Any]:
        """Who is typing and which invitations are open. A sync from a cursor tells only of changes."""
        self._rooms.me = self._api.check()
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
                    self._typists[room] = [
                        user for user in event["content"]["user_ids"] if user != self._rooms.me
                    ]
        self._invitations.answer(rooms, self._rooms.me)

    def _report_typing(self, inbox: Inbox) -> None:
        """Tells the inbox who is typing.

        Matrix names only the room, so a person also counts as typing in the thread in which they last wrote.
        """
        for room, users in self._typists.items():
            for user in users:
                for typed_in in self._rooms.chats_of(room, user):
                    inbox.typing(typed_in, user)
