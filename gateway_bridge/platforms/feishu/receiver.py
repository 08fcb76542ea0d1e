"""Receives from Feishu and Lark, through an app's WebSocket. What was missed is read from history."""

import json
import logging
import time
from collections.abc import Mapping
from threading import Event
from urllib.parse import quote

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platforms.feishu.buttons import hand_over_press
from gateway_bridge.platforms.feishu.connection import connect
from gateway_bridge.platforms.feishu.history import History
from gateway_bridge.platforms.feishu.message import FeishuMessage
from gateway_bridge.platforms.feishu.sender import FeishuSender
from gateway_bridge.receiver import BaseReceiver, Inbox, Incoming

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
        addressed = direct or mentioned or self._is_from_bot(message.parent_id)
        history.follow(message, direct)
        # An event has no name for its sender, and asking for one needs access to the company's contacts.
        sender, text = message.sender, message.text(self._own_ids)
        inbox.message(
            Incoming(message.message_id, message.chat, sender, sender, text, addressed, message.reply_context)
        )

    def _is_from_bot(self, message_id: str) -> bool:
        if not message_id:
            return False
        try:
            answer = self._api.app.call("GET", f"/im/v1/messages/{quote(message_id, safe='')}")
        except Refused:  # recalled, or the app may not read it
            return False
        items = (answer.get("data") or {}).get("items") or ()
        return any(item.get("sender", {}).get("id") in self._own_ids for item in items[:1])
