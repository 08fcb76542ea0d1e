"""Telegram, through a long poll of getUpdates. The offset is the cursor, and asking with it acknowledges."""

from collections.abc import Mapping
from functools import partial
from threading import Event
from typing import Any

from gateway_bridge.platform import Refused
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.telegram.message import read
from gateway_bridge.platforms.telegram.sender import Conflict, TelegramSender
from gateway_bridge.receiver import BaseReceiver, Inbox
from gateway_bridge.receiving import long_poll as _long_poll

# Named at each poll, since Telegram keeps the last program's choice. `wakeline setup` finds chats by all three.
_KINDS = ("message", "channel_post", "my_chat_member")
_CONFLICT_FIX = (
    "Another program gets this bot's messages. Stop it or delete its webhook, give Wakeline a bot of its own, "
    "or set TELEGRAM_RECEIVE=false to only send."
)


class TelegramReceiver(BaseReceiver):
    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._api = TelegramSender(credentials)

    @property
    def bot(self) -> str:
        """The bot's id, so that the cursor outlives a revoked token."""
        return self.credentials["TELEGRAM_BOT_TOKEN"].partition(":")[0]

    def run(self, inbox: Inbox, stop: Event) -> None:
        if (me := _long_poll.long_poll(partial(self._api.call, "getMe"), stop)) is None:
            return
        saved = inbox.cursors().get("offset")
        # -1 gives only the last update, and drops those before it.
        offset, seconds = int(saved or -1), 0
        while (updates := _long_poll.long_poll(partial(self._updates, offset, seconds), stop)) is not None:
            for update in updates if offset >= 0 else ():
                if "message" in update and (incoming := read(self._api, update["message"], me)):
                    inbox.message(incoming)
            # After a quiet week the ids start again at random, maybe below the offset. 0 acknowledges nothing.
            offset, seconds = updates[-1]["update_id"] + 1 if updates else 0, _long_poll.SECONDS
            if str(offset) != saved:
                inbox.save_cursor("offset", saved := str(offset))
            inbox.connected()

    def _updates(self, offset: int, seconds: int) -> list[dict[str, Any]]:
        fields = {"offset": offset, "timeout": seconds, "allowed_updates": _KINDS}
        try:
            return list(self._api.call("getUpdates", json=fields, most_bytes=http.BATCH_BYTES))
        except Conflict as error:
            raise Refused(error.cause, _CONFLICT_FIX) from None
