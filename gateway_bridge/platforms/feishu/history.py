"""Reads what was written on Feishu while there was no connection. Feishu repeats a missed event only a few times."""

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
_MAX_CONTAINERS = 200  # each costs a request at every connection
_OVERLAP_MS = 600_000  # for events that were on their way, and for clocks that differ
_MAX_HISTORY_MS = 28 * 86_400_000  # within the 30 days for which the inbox recognises a repeat


class History:
    """Finds the missed messages of chats and threads, which the API calls containers.

    It saves three cursors. `first` is when the bot first connected, `heard` is the time up to which every message
    was received, and `places` has the recently active containers.
    """

    def __init__(self, api: FeishuSender, inbox: Inbox) -> None:
        self._api, self._inbox = api, inbox
        saved, now = inbox.cursors(), _now()
        if "first" not in saved:
            inbox.save_cursor("first", str(now))
        self.first = int(saved.get("first", now))
        self.behind = "first" in saved
        self._last_pong = now
        self._since = max(self.first, int(saved.get("heard", 0)) - _OVERLAP_MS, now - _MAX_HISTORY_MS)
        self._containers: dict[str, str] = json.loads(saved.get("places", "{}"))  # the latest last

    def follow(self, message: FeishuMessage, direct: bool) -> None:
        """Remembers a message's chat and thread, so that their history is read after a break.

        They cannot be found later: the API lists no direct chats, and a chat's history leaves out its threads'
        replies.
        """
        before = list(self._containers)
        chat_kind = DIRECT if direct else GROUP
        for container, kind in ((message.thread_id, THREAD), (message.chat_id, chat_kind)):
            if container:
                self._containers.pop(container, None)
                self._containers[container] = kind
        self._containers = dict(list(self._containers.items())[-_MAX_CONTAINERS:])
        if list(self._containers) != before:
            self._inbox.save_cursor("places", json.dumps(self._containers))

    def note_pong(self) -> None:
        """Saves that every message up to the previous pong has arrived. This pong may have waited in a queue."""
        if not self.behind:
            self._inbox.save_cursor("heard", str(self._last_pong))
        self._last_pong = _now()

    def missed(self, stop: Event) -> Iterator[tuple[FeishuMessage, bool]]:
        """Each missed message, with whether its chat is direct. Those of one container come oldest first.

        Raises TryLater.
        """
        chats = self._chats()
        threads = {container for container, kind in self._containers.items() if kind == THREAD}
        refusals: list[Refused] = []
        # The chats come first, since their messages name further threads.
        for kind, containers in (("chat", chats), ("thread", threads)):
            for container in containers:
                try:
                    messages = list(self._newest_first(kind, container, stop))
                except Refused as error:
                    refusals.append(error)
                    continue
                if stop.is_set():
                    return
                if kind == "chat":
                    threads.update(message.thread_id for message in messages if message.thread_id)
                for message in reversed(messages):
                    yield message, chats.get(message.chat_id) == DIRECT
        if refusals:
            log.warning(
                "What was written in %d Feishu chats or threads while Wakeline was away cannot be read (%s). "
                "It needs the scope im:message:readonly, and im:message.group_msg for groups.",
                len(refusals),
                refusals[0].cause,
            )
        self.behind = False

    def _chats(self) -> dict[str, str]:
        """The kind of each chat to read, by its id: the remembered chats, and the groups that the bot is in."""
        chats = {container: kind for container, kind in self._containers.items() if kind != THREAD}
        with suppress(Refused):  # listing groups needs a scope that receiving can do without
            groups = (chat.address for chat in self._api.find_chats() if chat.address.startswith("oc_"))
            chats |= dict.fromkeys(groups, GROUP)
        return chats

    def _newest_first(self, kind: str, container: str, stop: Event) -> Iterator[FeishuMessage]:
        """A container's missed messages, read from the newest back, since a thread takes no `start_time`."""
        query = {
            "container_id_type": kind,
            "container_id": container,
            "sort_type": "ByCreateTimeDesc",
            "page_size": "50",
        }
        while not stop.is_set():
            answer = self._api.app.call("GET", "/im/v1/messages", params=query, max_bytes=http.BATCH_BYTES)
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
