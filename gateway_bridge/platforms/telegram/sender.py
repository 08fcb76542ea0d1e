"""Sends to Telegram, through the Bot API."""

import html
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from gateway_bridge.platform import Accepted, FoundChat, OutgoingPart, Part, Platform, Rate, Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.telegram.buttons import keyboard
from gateway_bridge.platforms.telegram.formatting import fits_one_message, html_and_plain
from gateway_bridge.platforms.telegram.found_chats import chats_in_updates
from gateway_bridge.sending.throttle import Throttle
from gateway_bridge.text import parts_of
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.targets import Target

log = logging.getLogger(__name__)

_GENERAL_TOPIC = "1"  # a message gets to a group's General topic only if it names no topic
_ADDRESS = re.compile(r"(?:([+-]?\d{1,19})|@?([a-z]\w{3,31}))(?::(\d{1,10}))?", re.IGNORECASE | re.ASCII)
_TOKEN = re.compile(r"\d+:[\w-]+", re.ASCII)
_TOKEN_FIX = "Set TELEGRAM_BOT_TOKEN to the token that @BotFather gives for /token."
_BAD_MARKUP = re.compile(r"entit|url|text must be non-empty|text is empty|too long", re.IGNORECASE)
_FIXES = {
    "chat not found": "Check the id, and add the bot to the chat or write to it first. `wakeline setup` finds ids.",
    "thread not found": "Check the topic's number, which is the last one in its link.",
    "topic_deleted": "Name another topic.",
    "topic_closed": "Reopen the topic, or let the bot manage topics.",
    "blocked by the user": "Unblock the bot in Telegram.",
    "initiate conversation": "Open the bot in Telegram and press Start.",
    "kicked": "Add the bot to the chat again.",
    "not a member": "Add the bot to the chat; in a channel, as an administrator.",
    "rights": "Let the bot send messages and files in the chat's settings.",
    "webhook is active": "Another program gets this bot's messages. Give the chat's id, or make a new bot.",
    "other getupdates": "Another program polls this bot. Stop it for a moment, give the chat's id, or make a new bot.",
}


class _GroupMoved(Refused):
    """A group became a supergroup, which has another id."""

    def __init__(self, chat: str) -> None:
        super().__init__("the group has a new id", f"Use telegram:{chat}.")
        self.chat = chat


class Conflict(Refused):
    """Another program takes this bot's updates, by polling or through a webhook."""


def full_id(message: Mapping[str, Any]) -> str:
    """A message's id with that of its chat, since each chat counts for itself. A quote from afar may lack both."""
    return f"{message.get('chat', {}).get('id')}/{message.get('message_id')}"


class TelegramSender(Platform):
    needs = {"TELEGRAM_BOT_TOKEN": "from @BotFather in Telegram, with /newbot"}
    chat_help = "Write /start to your bot in Telegram, or add it to a group and write /start there."

    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._throttle = Throttle(bot=[Rate(30, 1)])
        self._moved: dict[str, str] = {}  # the new id of each group that has become a supergroup

    def target(self, address: str) -> Target:
        if not address:
            raise NotSetUp("`telegram` names no chat", "Write telegram:CHAT, or set TELEGRAM_HOME_CHANNEL.")
        match = _ADDRESS.fullmatch(address)
        if not match or any(number and not int(number) for number in (match[1], match[3])):
            raise BadInput(
                f"{quoted(address)} is not a Telegram chat",
                "Write its id, like telegram:-1001234567890, or a public @name. A topic's number follows a colon.",
            )
        chat_id, name, topic_number = match.groups()
        chat = str(int(chat_id)) if chat_id else f"@{name.lower()}"
        topic = str(int(topic_number)) if topic_number else ""
        if topic == _GENERAL_TOPIC and not chat.isdigit():
            topic = ""
        return Target("telegram", chat, topic)

    def rates(self, target: Target) -> Sequence[Rate]:
        if target.chat.isdigit():  # a person; a group's id is negative
            return [Rate(1, 1)]
        return [Rate(1, 1), Rate(20, 60)]

    def has_buttons(self, target: Target) -> bool:
        return True

    def parts(self, content: Content) -> Sequence[Part]:
        return parts_of(content, partial(fits_one_message, markdown=content.format == "markdown"), files=True)

    def send(self, outgoing: OutgoingPart) -> Accepted:
        target = outgoing.content.target
        self._throttle.admit(target, self.rates(target))
        try:
            return self._send(outgoing, self._moved.get(target.chat, target.chat))
        except _GroupMoved as moved:
            log.warning("The Telegram group %s is now %s. Its messages go there.", target.chat, moved.chat)
            self._moved[target.chat] = moved.chat
            return self._send(outgoing, moved.chat)

    def check(self) -> str:
        return f"@{self.call('getMe')['username']}"

    def find_chats(self) -> Sequence[FoundChat]:
        # We send no `offset`, which would acknowledge the updates, and no `allowed_updates`, which Telegram keeps.
        return chats_in_updates(self.call("getUpdates", json={"timeout": 0}))

    def _send(self, outgoing: OutgoingPart, chat: str) -> Accepted:
        part, topic = outgoing.part, outgoing.content.target.thread
        destination: dict[str, object] = {"chat_id": chat, **keyboard(part.buttons)}
        if part.replaces:
            return self._edit(outgoing, destination)
        if topic:
            destination["message_thread_id"] = int(topic)
        if part.file_name:
            document = (part.file_name, part.text.encode(), "text/plain; charset=utf-8")
            message = self.call("sendDocument", data=destination, files={"document": document})
        else:
            message = self._send_text(
                destination, *html_and_plain(part.text, outgoing.content.format == "markdown")
            )
        if topic and str(message.get("message_thread_id")) != topic:
            # Where a chat has no topics, Telegram may ignore the number and post to the main chat.
            with suppress(Refused, TryLater):
                self.call("deleteMessage", json={"chat_id": chat, "message_id": message["message_id"]})
            raise Refused(f"the chat has no topic {topic}", _FIXES["thread not found"])
        return Accepted(full_id(message))

    def _edit(self, outgoing: OutgoingPart, fields: Mapping[str, object]) -> Accepted:
        chat, _, message_id = str(outgoing.part.replaces).partition("/")
        texts = html_and_plain(outgoing.part.text, outgoing.content.format == "markdown")
        try:
            self._send_text(
                {**fields, "chat_id": chat, "message_id": int(message_id)}, *texts, "editMessageText"
            )
        except Refused as error:
            if "not modified" not in error.cause:  # an earlier try has made the edit
                raise
        return Accepted()

    def _send_text(
        self, destination: Mapping[str, object], rich: str, plain: str, method: str = "sendMessage"
    ) -> Any:
        fields = {**destination, "link_preview_options": {"is_disabled": True}}
        if "<" in rich or html.unescape(rich) != plain:
            try:
                return self.call(method, json={**fields, "text": rich, "parse_mode": "HTML"})
            except Refused as error:
                if not _BAD_MARKUP.search(error.cause):
                    raise
        return self.call(method, json={**fields, "text": plain})

    def call(self, method: str, **options: Any) -> Any:
        token = self.credentials["TELEGRAM_BOT_TOKEN"]
        if not _TOKEN.fullmatch(token):
            raise Refused("the token is not of the form 123456:ABC", _TOKEN_FIX)
        server = self.credentials.get("TELEGRAM_API_URL", "https://api.telegram.org").rstrip("/")
        answer = http.request("POST", f"{server}/bot{token}/{method}", **options)
        body = answer.json()
        if body.get("ok") is True:
            return body["result"]
        if "error_code" not in body:
            if 400 <= answer.status < 500 and answer.status not in (408, 425, 429):
                raise Refused(
                    f"HTTP {answer.status}, and not from Telegram", "Check TELEGRAM_API_URL and any proxy."
                )
            answer.check()
            raise TryLater("the answer is not Telegram's", unsure=True)

        code, hints = body["error_code"], body.get("parameters", {})
        cause = f"Telegram says {code}, {body.get('description', 'with no reason')}"
        if "migrate_to_chat_id" in hints:
            raise _GroupMoved(str(hints["migrate_to_chat_id"]))
        if code == 429 or code >= 500:
            raise TryLater(cause, after=hints.get("retry_after", answer.retry_after), unsure=code == 504)
        if code in (401, 404):
            raise Refused(cause, _TOKEN_FIX)
        fix = next((fix for words, fix in _FIXES.items() if words in cause.lower()), None)
        error_class = Conflict if code == 409 else Refused
        raise error_class(cause, fix or "Check the target, and that the bot may write there.")
