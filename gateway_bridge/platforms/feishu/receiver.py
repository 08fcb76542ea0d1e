"""Receives from Feishu and Lark, through an app's WebSocket. What was missed is read from history."""

import json
import logging
import time
from collections.abc import Mapping
from threading import Event
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platforms.feishu.answers import read_answer
from gateway_bridge.platforms.feishu.buttons import hand_over_press
from gateway_bridge.platforms.feishu.connection import connect
from gateway_bridge.platforms.feishu.history import History
from gateway_bridge.platforms.feishu.message import FeishuMessage
from gateway_bridge.platforms.feishu.sender import FeishuSender
from gateway_bridge.receiver import BaseReceiver, Inbox, Incoming, Quote
from gateway_bridge.receiving.fetching import Fetcher
from wakeline.model.message_extras import ChatFile

log = logging.getLogger(__name__)


class FeishuReceiver(BaseReceiver):
    needs = {
        "FEISHU_APP_ID": "of an app in the developer console; a group's custom bot can only send",
        "FEISHU_APP_SECRET": "from the same page",
    }

    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._api = FeishuSender(credentials)
        self._own_ids: set[str] = set()

    @property
    def bot(self) -> str:
        return self.credentials["FEISHU_APP_ID"]

    def run(self, inbox: Inbox, stop: Event) -> None:
        self._api.require_app()
        # An event names the bot by its open id, and a chat's history by its app's id.
        self._own_ids = {self.bot, self._api.app.call("GET", "/bot/v3/info")["bot"]["open_id"]}
        history = History(self._api, inbox)
        with connect(self._api.app) as connection:
            inbox.connected()
            self._catch_up(inbox, history, stop)
            while not stop.is_set():
                try:
                    frame = connection.receive()
                except ValueError as error:
                    raise TryLater(f"the long connection sent what is no frame ({error})") from None
                if frame and frame.is_data:
                    began = time.monotonic()
                    self._event(inbox, history, frame.payload)
                    answer = hand_over_press(inbox, frame.payload)
                    connection.acknowledge(frame, time.monotonic() - began, answer)
                elif frame:  # a pong
                    self._catch_up(inbox, history, stop)
                    history.note_pong()
                    inbox.connected()

    def download(self, file: ChatFile, fetcher: Fetcher) -> None:
        self._api.require_app()
        url, token = self._api.app.url_and_token(f"/im/v1/messages/{file.source}")
        answer = fetcher.get(url, token)
        if answer.status != 200:
            read_answer(answer, "FEISHU", token)
            answer.check()

    def _catch_up(self, inbox: Inbox, history: History, stop: Event) -> None:
        if not history.behind:
            return
        try:
            for message, direct in history.missed(stop):
                self._hand_over(inbox, history, message, direct)
        except TryLater as error:
            log.info("What Wakeline missed on Feishu will be read after the next ping: %s", error)

    def _event(self, inbox: Inbox, history: History, payload: bytes) -> None:
        try:
            body = json.loads(payload)
            if body.get("header", {}).get("event_type") != "im.message.receive_v1":
                return
            message = FeishuMessage.from_event(body["event"])
            direct = body["event"]["message"]["chat_type"] == "p2p"
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            log.warning("A Feishu event of an unknown shape was skipped (%s).", type(error).__name__)
            return
        self._hand_over(inbox, history, message, direct)

    def _hand_over(self, inbox: Inbox, history: History, message: FeishuMessage, direct: bool) -> None:
        if not message.sender or message.msg_type == "system" or message.create_time < history.first:
            return
        mentioned = any(mention.id in self._own_ids for mention in message.mentions)
        parent = self._look_up(message.parent_id)
        addressed = direct or mentioned or parent.get("sender", {}).get("id") in self._own_ids
        history.follow(message, direct)
        inbox.message(
            Incoming(
                id=message.message_id,
                chat=message.chat,
                sender=message.sender,
                # An event has no name for its sender, and asking for one needs access to the company's contacts.
                sender_name=message.sender,
                text=message.text(self._own_ids),
                addressed=addressed,
                reply_context=message.reply_context,
                files=message.files,
                quote=self._quote(parent),
                problem=message.problem,
            )
        )

    def _look_up(self, message_id: str) -> dict[str, Any]:
        """A message in the shape of a chat's history. Empty if it was recalled, or the app may not read it."""
        if not message_id:
            return {}
        try:
            answer = self._api.app.call("GET", f"/im/v1/messages/{quote(message_id, safe='')}")
        except Refused:
            return {}
        items = (answer.get("data") or {}).get("items") or [{}]
        return dict(items[0])

    def _quote(self, item: Mapping[str, Any]) -> Quote | None:
        try:
            message = FeishuMessage.from_history(item)
        except ValidationError:
            return None
        return Quote(message.text(self._own_ids), message.sender, message.files)
