"""The events of a room that are new to the bot."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.matrix.sender import Denied, MatrixSender

RoomEvent = Mapping[str, Any]

FILTER = {"types": ["m.room.message", "m.room.encrypted", "m.room.member"], "limit": 50}
# How far back to look for the invitation, which a room's history settings may hide.
_MAX_BEFORE_JOINING = 1000


def membership(event: RoomEvent, user: str) -> str | None:
    is_theirs = event.get("type") == "m.room.member" and event.get("state_key") == user
    return event["content"].get("membership") if is_theirs else None


def new_events(
    api: MatrixSender, room: str, timeline: Mapping[str, Any], since: str, bot: str
) -> list[RoomEvent]:
    """Oldest first. A room that was just joined comes with its past, of which the invitation is the limit."""
    latest, start = timeline.get("events", [])[::-1], timeline.get("prev_batch")
    events = [*latest, *(_earlier(api, room, start, to=since) if timeline.get("limited") else ())]
    joining = next((event["event_id"] for event in events if _joins(event, bot)), None)
    if joining is None:
        return events[::-1]

    # The invitation may be older than `since`, and so may what was written while it was open.
    past, heard = chain(latest, _earlier(api, room, start)), []
    for event in past:
        heard.append(event)
        if event["event_id"] == joining:
            break
    waiting: list[RoomEvent] = []
    for event in islice(past, _MAX_BEFORE_JOINING):
        if state := membership(event, bot):
            heard += waiting if state == "invite" else []
            break
        waiting.append(event)
    return heard[::-1]


def _joins(event: RoomEvent, bot: str) -> bool:
    """A change of name is a `join` too."""
    before = event.get("unsigned", {}).get("prev_content", {})
    return membership(event, bot) == "join" and before.get("membership") != "join"


def _earlier(api: MatrixSender, room: str, start: str | None, **bound: str) -> Iterator[RoomEvent]:
    """Newest first."""
    while start:
        query = {"dir": "b", "from": start, "limit": 100, "filter": json.dumps(FILTER), **bound}
        try:
            page = api.call("GET", "rooms", room, "messages", params=query, most_bytes=http.BATCH_BYTES)
        except Denied as error:
            if error.status != 403:
                raise
            return  # the bot has been removed since
        yield from page.get("chunk", [])
        start = page.get("end") if page.get("end") != start else None
