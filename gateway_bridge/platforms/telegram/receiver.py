"""Receives from Telegram by long polls of getUpdates. Polling with an offset acknowledges the updates before it."""

from collections.abc import Mapping
from functools import partial
from threading import Event
from typing import Any

from gateway_bridge.platform import Refused
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.telegram.buttons import hand_over_press
from gateway_bridge.platforms.telegram.message import read
from gateway_bridge.platforms.telegram.sender import Conflict, TelegramSender, full_id
from gateway_bridge.receiver import BaseReceiver, Inbox
from gateway_bridge.receiving import long_poll as _long_poll

# The kinds of update to ask for. Each poll names them, since Telegram otherwise keeps the last program's choice.
# `wakeline setup` finds chats by the first three.
_KINDS = ("message", "channel_post", "my_chat_member", "callback_query")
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
        me = _long_poll.long_poll(partial(self._api.call, "getMe"), stop)
        if me is None:
            return
        saved = inbox.cursors().get("offset")
        # At the first start, -1 asks for only the last update, and drops those before it.
        offset = int(saved or -1)
        seconds = 0  # the first poll returns at once
        while True:
            updates = _long_poll.long_poll(partial(self._updates, offset, seconds), stop)
            if updates is None:
                return
            if offset >= 0:  # what was written before the first start is ignored
                self._hand_over(inbox, updates, me)
            # After a quiet week the ids start again at random, maybe below the offset. So with nothing to
            # acknowledge, the offset is 0.
            offset = 0
            if updates:
                offset = updates[-1]["update_id"] + 1
            seconds = _long_poll.SECONDS
            if str(offset) != saved:
                saved = str(offset)
                inbox.save_cursor("offset", saved)
            inbox.connected()

    def _hand_over(self, inbox: Inbox, updates: list[dict[str, Any]], me: Mapping[str, Any]) -> None:
        for update in updates:
            if "callback_query" in update:
                query = update["callback_query"]
                hand_over_press(self._api.call, inbox, query, full_id(query.get("message", {})))
            if "message" in update:
                incoming = read(self._api, update["message"], me)
                if incoming:
                    inbox.message(incoming)

    def _updates(self, offset: int, seconds: int) -> list[dict[str, Any]]:
        fields = {"offset": offset, "timeout": seconds, "allowed_updates": _KINDS}
        try:
            return list(self._api.call("getUpdates", json=fields, max_bytes=http.BATCH_BYTES))
        except Conflict as error:
            raise Refused(error.cause, _CONFLICT_FIX) from None
