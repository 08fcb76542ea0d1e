"""Receives from Telegram by long polls of getUpdates. Polling with an offset acknowledges the updates before it."""

from collections.abc import Mapping
from functools import partial
from itertools import groupby
from threading import Event
from time import sleep
from typing import Any
from urllib.parse import quote

from gateway_bridge.platform import Refused
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.telegram.buttons import hand_over_press
from gateway_bridge.platforms.telegram.message import as_one, read, read_edit
from gateway_bridge.platforms.telegram.sender import Conflict, TelegramSender, full_id
from gateway_bridge.receiver import BaseReceiver, Inbox, Incoming
from gateway_bridge.receiving import long_poll as _long_poll
from gateway_bridge.receiving.fetching import Fetcher
from wakeline.model.message_extras import ChatFile

# The kinds of update to ask for. Each poll names them, since Telegram otherwise keeps the last program's choice.
# `wakeline setup` finds chats by the first three.
_KINDS = ("message", "channel_post", "my_chat_member", "edited_message", "callback_query")
_ALBUM_SECONDS = 1  # how long to wait for the next file of an album
_CONFLICT_FIX = (
    "Another program gets this bot's messages. Stop it or delete its webhook, give Wakeline a bot of its own, "
    "or set TELEGRAM_RECEIVE=false to only send."
)


def _album(update: Mapping[str, Any]) -> str | None:
    album: str | None = update.get("message", {}).get("media_group_id")
    return album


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
            updates = _long_poll.long_poll(partial(self._whole_updates, offset, seconds), stop)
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

    def download(self, file: ChatFile, fetcher: Fetcher) -> None:
        try:
            path = self._api.call("getFile", json={"file_id": file.source})["file_path"]
        except Refused as error:
            if "too big" in error.cause:
                raise Refused(
                    "Telegram gives a bot no file of more than 20 MB", "Send a smaller one."
                ) from None
            raise Refused(error.cause, "Send it again.") from None
        if path.startswith("/"):
            raise Refused("the Bot API server does not serve files", "Run that server without --local.")
        server = self.credentials.get("TELEGRAM_API_URL", "https://api.telegram.org").rstrip("/")
        fetcher.get(f"{server}/file/bot{self.credentials['TELEGRAM_BOT_TOKEN']}/{quote(path)}").check()

    def _hand_over(self, inbox: Inbox, updates: list[dict[str, Any]], me: Mapping[str, Any]) -> None:
        for _, grouped in groupby(updates, lambda update: _album(update) or update["update_id"]):
            together = list(grouped)
            query = together[0].get("callback_query")
            if query:
                hand_over_press(self._api.call, inbox, query, full_id(query.get("message", {})))
            album = list(filter(None, (self._read(update, me) for update in together)))
            if album:
                inbox.message(as_one(album))

    def _read(self, update: Mapping[str, Any], me: Mapping[str, Any]) -> Incoming | None:
        if "message" in update:
            return read(self._api, update["message"], me)
        if "edited_message" in update:
            return read_edit(self._api, update["edited_message"], me)
        return None

    def _whole_updates(self, offset: int, seconds: int) -> list[dict[str, Any]]:
        """If the updates end in an album, asks again for as long as more of it comes. That acknowledges nothing."""
        updates = self._updates(offset, seconds)
        while offset >= 0 and updates and _album(updates[-1]):
            sleep(_ALBUM_SECONDS)
            earlier, updates = updates, self._updates(offset, 0)
            if len(updates) == len(earlier):
                break
        return updates

    def _updates(self, offset: int, seconds: int) -> list[dict[str, Any]]:
        fields = {"offset": offset, "timeout": seconds, "allowed_updates": _KINDS}
        try:
            return list(self._api.call("getUpdates", json=fields, max_bytes=http.BATCH_BYTES))
        except Conflict as error:
            raise Refused(error.cause, _CONFLICT_FIX) from None
