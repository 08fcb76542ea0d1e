"""Cursors that make up for the time without a connection."""

import json
import logging
import time
from collections.abc import Callable
from threading import Event

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.receiver import Inbox

log = logging.getLogger(__name__)

_MAX_CHATS = 100  # each costs a request at every connection
_FURTHEST_BACK = 28 * 86_400  # the inbox knows a repeat for 30 days
_PAGE, _SMALL_PAGE = 50, 5
_RETRY_SECONDS = 10


class Cursors:
    """For each of the chats heard last, the position up to which the inbox has all its messages.

    At a new connection every chat is behind. Until its history has been read, a live message does not move
    its cursor, which would skip the gap.
    """

    def __init__(
        self,
        inbox: Inbox,
        stop: Event,
        position_at: Callable[[float], int],
        read_page: Callable[[str, int, int], bool],
    ) -> None:
        """`read_page` takes a chat, its position and a page size, and tells whether that page was the last."""
        self._inbox, self._stop, self._position_at, self._read_page = inbox, stop, position_at, read_page
        self._positions: dict[str, int] = json.loads(inbox.cursors().get("chats", "{}"))  # the latest last
        self._behind = dict.fromkeys(reversed(self._positions), _PAGE)
        self._kept: set[str] = set()
        self._paused_until = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._behind) and time.monotonic() >= self._paused_until and not self._stop.is_set()

    def keep(self, home: str) -> None:
        """Follow a chat from now on, however quiet it is."""
        self._kept.add(home)
        self.follow(home, self._position_at(time.time()))

    def follow(self, chat: str, position: int) -> None:
        """Read a chat's history from there, unless it has a cursor."""
        if chat not in self._positions:
            self._behind[chat] = _PAGE
            self.move(chat, position)

    def gap(self, chat: str) -> int | None:
        """Where the unread history starts, if there may be any."""
        return self._positions[chat] if chat in self._behind else None

    def heard(self, chat: str, position: int) -> None:
        """The inbox has a live message."""
        if chat not in self._behind:
            self.move(chat, position)

    def move(self, chat: str, position: int) -> None:
        self._positions[chat] = max(position, self._positions.pop(chat, 0))
        spare = [name for name in self._positions if name not in self._behind and name not in self._kept]
        for name in spare[:-_MAX_CHATS]:
            del self._positions[name]
        self._inbox.save_cursor("chats", json.dumps(self._positions))

    def catch_up(self, chat: str) -> None:
        """Put what was missed before a live message, if the platform gives it now."""
        while chat in self._behind and self.busy:
            self._read(chat)

    def step(self) -> None:
        """Read one page, so that live messages do not wait for all the history."""
        if self.busy:
            self._read(next(iter(self._behind)))

    def _read(self, chat: str) -> None:
        position = max(self._positions[chat], self._position_at(time.time() - _FURTHEST_BACK))
        try:
            if self._read_page(chat, position, self._behind[chat]):
                del self._behind[chat]
        except TryLater as error:
            log.info("The history of %s will be read later: %s", chat, error)
            self._paused_until = time.monotonic() + (error.after or _RETRY_SECONDS)
            # It goes last, to hold up no other. An answer that was cut short may have been too large.
            size = self._behind.pop(chat)
            self._behind[chat] = _SMALL_PAGE if error.unsure else size
        except Refused as error:
            log.warning("What was written in %s while Wakeline was away cannot be read: %s", chat, error)
            del self._behind[chat]
