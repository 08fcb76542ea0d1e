"""Accepts the bot's invitations to Matrix rooms. Anyone can send one, so only an allowed user's is accepted."""

import logging
from collections.abc import Mapping
from typing import Any

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platforms.matrix.sender import MatrixSender
from gateway_bridge.platforms.matrix.timeline import membership
from gateway_bridge.receiver import allowed_users

log = logging.getLogger(__name__)


class Invitations:
    def __init__(self, api: MatrixSender) -> None:
        self._api = api
        self._allowed = allowed_users("matrix", api.credentials)
        self._open: dict[str, str] = {}  # the inviter, for each room that is still to be joined
        self._logged: set[str] = set()

    def answer(self, rooms: Mapping[str, Any], bot: str) -> None:
        """Notes the invitations in the `rooms` of a sync's answer, and joins the rooms that it may."""
        for room in rooms.get("leave", {}):
            self._open.pop(room, None)
        for room, facts in rooms.get("invite", {}).items():
            events = facts.get("invite_state", {}).get("events", [])
            # The last event about the bot is the invitation. The others are only what the inviter's server claims.
            inviter = next((event["sender"] for event in reversed(events) if membership(event, bot)), None)
            if inviter and inviter in self._allowed:
                self._open[room] = inviter
            else:
                fix = "To accept, add them to MATRIX_ALLOWED_USERS and restart."
                self._warn_once(room, f"{inviter} invited the bot to the Matrix room {room}. {fix}")
        for room in list(self._open):
            try:
                self._api.call("POST", "rooms", room, "join", json={})
            except TryLater as error:  # the room's server may be down, which must not silence other rooms
                self._warn_once(room, f"The Matrix room {room} cannot be joined yet: {error}")
                continue
            except Refused as error:
                log.warning(
                    "The Matrix room %s cannot be joined: %s. Invite the bot again.", room, error.cause
                )
            del self._open[room]

    def _warn_once(self, room: str, words: str) -> None:
        if room not in self._logged:
            self._logged.add(room)
            log.warning("%s", words)
