"""Remembers how far each chat has been read, and reads from its history what was written while disconnected."""

import json
import logging
import time
from collections.abc import Callable
from threading import Event

from gateway_bridge.platform import Platform, Refused, TryLater
from gateway_bridge.receiver import Inbox
from wakeline.common.errors import BadInput
from wakeline.model.targets import Target

log = logging.getLogger(__name__)

_MAX_CHATS = 100  # each costs a request at every connection
_MAX_HISTORY_SECONDS = 28 * 86_400  # within the 30 days for which the inbox recognises a repeat
_PAGE = 50
_SMALL_PAGE = 5
_RETRY_SECONDS = 10


def home_channel(
    platform: str, adapter: Platform, channel_id: Callable[[str], str]
) -> tuple[str, Target] | None:
    """The home channel's id, and its target as .env spells it. None if there is none that can be followed."""
    variable = f"{platform.upper()}_HOME_CHANNEL"
    address = adapter.credentials.get(variable)
    if not address:
        return None
    try:
        home = adapter.target(address)
        return channel_id(home.chat), home
    except (BadInput, Refused) as error:
        log.warning("%s cannot be followed: %s", variable, error)
        return None


class Cursors:
    """Keeps a cursor for each recently active chat: the position up to which the inbox has all of its messages.

    After a new connection, every chat is behind until its history has been read. While a chat is behind, a live
    message does not move its cursor, because that would skip the messages in between.
    """

    def __init__(
        self,
        inbox: Inbox,
        stop: Event,
        position_at: Callable[[float], int],
        read_page: Callable[[str, int, int], bool],
    ) -> None:
        """`position_at` turns a Unix time into the platform's position, such as a message id.

        `read_page` hands one page of history to the inbox. It takes a chat, the position to start after and the
        page's size, and returns true if that page was the last.
        """
        self._inbox = inbox
        self._stop = stop
        self._position_at = position_at
        self._read_page = read_page
        # By chat. The most recently active chat is last.
        self._positions: dict[str, int] = json.loads(inbox.cursors().get("chats", "{}"))
        # The chats that are behind, in the order in which to read them, each with the page size to ask for.
        self._behind = dict.fromkeys(reversed(self._positions), _PAGE)
        self._pinned: set[str] = set()
        self._paused_until = 0.0

    @property
    def busy(self) -> bool:
        """Whether there is history to read right now."""
        return bool(self._behind) and time.monotonic() >= self._paused_until and not self._stop.is_set()

    def pin(self, chat: str) -> None:
        """Follows a chat from now on, and never forgets it, however quiet it is."""
        self._pinned.add(chat)
        self.follow(chat, self._position_at(time.time()))

    def follow(self, chat: str, position: int) -> None:
        """Starts to follow a chat, whose history will be read from `position`. Does nothing if it has a cursor."""
        if chat not in self._positions:
            self._behind[chat] = _PAGE
            self.move(chat, position)

    def gap(self, chat: str) -> int | None:
        """The position at which a chat's unread history starts. None if the chat is not behind."""
        if chat not in self._behind:
            return None
        return self._positions[chat]

    def note_live_message(self, chat: str, position: int) -> None:
        """Moves the cursor to a live message that the inbox has, unless the chat is still behind."""
        if chat not in self._behind:
            self.move(chat, position)

    def move(self, chat: str, position: int) -> None:
        """Moves a chat's cursor forward and saves it. The chats that have been quiet for longest are forgotten."""
        self._positions[chat] = max(position, self._positions.pop(chat, 0))
        spare = [name for name in self._positions if name not in self._behind and name not in self._pinned]
        for name in spare[:-_MAX_CHATS]:
            del self._positions[name]
        self._inbox.save_cursor("chats", json.dumps(self._positions))

    def catch_up(self, chat: str) -> None:
        """Reads all that was missed in one chat, if the platform gives it now. Call it before a live message."""
        while chat in self._behind and self.busy:
            self._read(chat)

    def step(self) -> None:
        """Reads one page of history. Call it between live messages, so that they do not wait for all of it."""
        if self.busy:
            self._read(next(iter(self._behind)))

    def _read(self, chat: str) -> None:
        position = max(self._positions[chat], self._position_at(time.time() - _MAX_HISTORY_SECONDS))
        try:
            if self._read_page(chat, position, self._behind[chat]):
                del self._behind[chat]
        except TryLater as error:
            log.info("The history of %s will be read later: %s", chat, error)
            self._paused_until = time.monotonic() + (error.after or _RETRY_SECONDS)
            # The chat goes last, so that it holds up no other. If the answer was lost, the page may have been too
            # large, so the next one is small.
            size = self._behind.pop(chat)
            self._behind[chat] = _SMALL_PAGE if error.unsure else size
        except Refused as error:
            log.warning("What was written in %s while Wakeline was away cannot be read: %s", chat, error)
            del self._behind[chat]
