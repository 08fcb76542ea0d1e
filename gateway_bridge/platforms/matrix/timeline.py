"""Collects the events of a Matrix room that are new to the bot, with those that a sync left out."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.matrix.sender import Denied, MatrixSender

RoomEvent = Mapping[str, Any]

# The kinds of event in which a person says something.
SAID = ("m.room.message", "m.sticker", "m.poll.start", "org.matrix.msc3381.poll.start")
FILTER = {"types": [*SAID, "m.room.encrypted", "m.room.member", "m.reaction"], "limit": 50}
# How far back to look for the invitation, which a room's history settings may hide.
_MAX_BEFORE_JOINING = 1000


def membership(event: RoomEvent, user: str) -> str | None:
    """What an event makes of this user's membership, such as "invite" or "join". None for any other event."""
    if event.get("type") != "m.room.member" or event.get("state_key") != user:
        return None
    state: str | None = event["content"].get("membership")
    return state


def new_events(
    api: MatrixSender, room: str, timeline: Mapping[str, Any], since: str, bot: str
) -> list[RoomEvent]:
    """The events after `since`, oldest first. In a room that the bot has just joined, those after its invitation."""
    # All lists here are newest first, as the server pages backwards.
    latest = list(reversed(timeline.get("events", [])))
    start = timeline.get("prev_batch")
    events = list(latest)
    if timeline.get("limited"):
        events += _earlier(api, room, start, to=since)
    joining = next((event["event_id"] for event in events if _joins(event, bot)), None)
    if joining is not None:
        # The invitation may be older than `since`, and so may what was written while it was open.
        events = _back_to_invitation(chain(latest, _earlier(api, room, start)), joining, bot)
    return list(reversed(events))


def _back_to_invitation(past: Iterator[RoomEvent], joining: str, bot: str) -> list[RoomEvent]:
    """The events back to the bot's joining, and further back to its invitation if that can be found."""
    since_joining = []
    for event in past:
        since_joining.append(event)
        if event["event_id"] == joining:
            break
    while_invited: list[RoomEvent] = []
    for event in islice(past, _MAX_BEFORE_JOINING):
        state = membership(event, bot)
        if state == "invite":
            return since_joining + while_invited
        if state:
            break
        while_invited.append(event)
    return since_joining


def _joins(event: RoomEvent, bot: str) -> bool:
    """Whether the bot enters the room with this event. A change of its name is a `join` too, and does not count."""
    before = event.get("unsigned", {}).get("prev_content", {})
    return membership(event, bot) == "join" and before.get("membership") != "join"


def _earlier(api: MatrixSender, room: str, start: str | None, **bound: str) -> Iterator[RoomEvent]:
    """The room's events before the token `start`, newest first."""
    while start:
        query = {"dir": "b", "from": start, "limit": 100, "filter": json.dumps(FILTER), **bound}
        try:
            page = api.call("GET", "rooms", room, "messages", params=query, max_bytes=http.BATCH_BYTES)
        except Denied as error:
            if error.status != 403:
                raise
            return  # the bot has been removed since
        yield from page.get("chunk", [])
        if page.get("end") == start:
            return
        start = page.get("end")
