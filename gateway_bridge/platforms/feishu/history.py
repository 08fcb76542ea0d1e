"""What was written while there was no connection. Feishu pushes a missed event again only a few times."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Event

from gateway_bridge.platform import Refused
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.feishu.message import FeishuMessage
from gateway_bridge.platforms.feishu.sender import FeishuSender
from gateway_bridge.receiver import Inbox

log = logging.getLogger(__name__)

DIRECT, GROUP, THREAD = "direct", "group", "thread"
_MAX_PLACES = 200  # each costs a request at every connection
_OVERLAP_MS = 600_000  # for events that were on their way, and for clocks that differ
_FURTHEST_BACK_MS = 28 * 86_400_000  # the inbox knows a repeat for 30 days


class History:
    """Its cursors are the time of the first start, the last time that all was heard, and the places heard."""

    def __init__(self, api: FeishuSender, inbox: Inbox) -> None:
        self._api, self._inbox = api, inbox
        saved, now = inbox.cursors(), _now()
        if "first" not in saved:
            inbox.save_cursor("first", str(now))
        self.first = int(saved.get("first", now))
        self.behind, self._last_pong = "first" in saved, now
        self._since = max(self.first, int(saved.get("heard", 0)) - _OVERLAP_MS, now - _FURTHEST_BACK_MS)
        self._places: dict[str, str] = json.loads(saved.get("places", "{}"))  # the latest last

    def follow(self, message: FeishuMessage, direct: bool) -> None:
        """The API lists no direct chats, and a chat's history leaves out the replies in its threads."""
        before = list(self._places)
        for place, kind in ((message.thread_id, THREAD), (message.chat_id, DIRECT if direct else GROUP)):
            if place:
                self._places.pop(place, None)
                self._places[place] = kind
        self._places = dict(list(self._places.items())[-_MAX_PLACES:])
        if list(self._places) != before:
            self._inbox.save_cursor("places", json.dumps(self._places))

    def mark(self) -> None:
        """At each pong. It vouches only for the time of the one before, since it may have waited in a queue."""
        if not self.behind:
            self._inbox.save_cursor("heard", str(self._last_pong))
        self._last_pong = _now()

    def missed(self, stop: Event) -> Iterator[tuple[FeishuMessage, bool]]:
        """Each with whether its chat is direct; within a chat or thread, oldest first. Raises TryLater."""
        chats = {place: kind for place, kind in self._places.items() if kind != THREAD}
        threads = {place for place, kind in self._places.items() if kind == THREAD}
        with suppress(Refused):  # listing groups needs a scope that receiving can do without
            groups = (chat.address for chat in self._api.find_chats() if chat.address.startswith("oc_"))
            chats |= dict.fromkeys(groups, GROUP)
        refusals: list[Refused] = []
        for kind, places in (("chat", chats), ("thread", threads)):
            for place in places:
                try:
                    messages = list(self._newest_first(kind, place, stop))
                except Refused as error:
                    refusals.append(error)
                    continue
                if stop.is_set():
                    return
                if kind == "chat":
                    threads |= {message.thread_id for message in messages if message.thread_id}
                yield from ((message, chats.get(message.chat_id) == DIRECT) for message in messages[::-1])
        if refusals:
            log.warning(
                "What was written in %d Feishu chats or threads while Wakeline was away cannot be read (%s). "
                "It needs the scope im:message:readonly, and im:message.group_msg for groups.",
                len(refusals),
                refusals[0].cause,
            )
        self.behind = False

    def _newest_first(self, kind: str, place: str, stop: Event) -> Iterator[FeishuMessage]:
        """In this order because a thread takes no `start_time`."""
        query = {
            "container_id_type": kind,
            "container_id": place,
            "sort_type": "ByCreateTimeDesc",
            "page_size": "50",
        }
        while not stop.is_set():
            answer = self._api.app.call("GET", "/im/v1/messages", params=query, most_bytes=http.BATCH_BYTES)
            page = answer.get("data") or {}
            for item in page.get("items") or ():
                if int(item["create_time"]) < self._since:
                    return
                yield FeishuMessage.from_history(item)
            if not page.get("has_more"):
                return
            query["page_token"] = page["page_token"]


def _now() -> int:
    return int(time.time() * 1000)
