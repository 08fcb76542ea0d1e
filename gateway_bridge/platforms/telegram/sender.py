"""Telegram, through the Bot API."""

import html
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from gateway_bridge.platform import FoundChat, OutgoingPart, Part, Platform, Rate, Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.sending.throttle import Throttle
from gateway_bridge.text import JOINER, Dialect, parts_of, to_plain, utf16_length
from gateway_bridge.text.dialect import Rows, aligned
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.targets import Target

log = logging.getLogger(__name__)

_LONGEST = 4096  # UTF-16 units, without the tags
_MAX_ENTITIES = 100  # Telegram drops the later ones without a word
_GENERAL_TOPIC = "1"  # reached only by naming no topic
_ADDRESS = re.compile(r"(?:([+-]?\d{1,19})|@?([a-z]\w{3,31}))(?::(\d{1,10}))?", re.IGNORECASE | re.ASCII)
_TOKEN = re.compile(r"\d+:[\w-]+", re.ASCII)
_TOKEN_FIX = "Set TELEGRAM_BOT_TOKEN to the token that @BotFather gives for /token."
# Telegram finds a mention in any text but code and URLs. A name may also follow in another style, or after
# a character that Telegram removes.
_MENTION = re.compile(
    r"(?P<url>\bhttps?://[a-z0-9.-]{1,253}\.[a-z]{2,6}/[\w./@-]*)|(?<![a-z0-9])@(?:(?P<name>\w+)|(?![\0-\x7f]))",
    re.IGNORECASE | re.ASCII,
)
_TAG = re.compile(r"<[^>]*>")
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


def _defused(text: str) -> str:
    return _MENTION.sub(lambda match: match["url"] or f"@{JOINER}{match[0][1:]}", text)


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


class _Html(Dialect):
    """Telegram's few tags. It has no lists, headings or tables."""

    def text(self, text: str) -> str:
        # As code, a name pings nobody and can still be copied as it was.
        return _MENTION.sub(
            lambda match: f"<code>{match[0]}</code>" if match["name"] else _defused(match[0]), _escaped(text)
        )

    def label(self, text: str) -> str:
        return _escaped(_defused(text))

    def code(self, text: str) -> str:
        return f"<code>{_escaped(text)}</code>"

    def bold(self, inner: str) -> str:
        return f"<b>{inner}</b>"

    def italic(self, inner: str) -> str:
        return f"<i>{inner}</i>"

    def struck(self, inner: str) -> str:
        return f"<s>{inner}</s>"

    def link(self, inner: str, url: str) -> str:
        if url.lower().startswith("mailto:"):
            return super().link(inner, url)
        return f'<a href="{_escaped(url)}">{inner}</a>'

    def code_block(self, text: str, language: str) -> str:
        code = f'<code class="language-{language}">{_escaped(text)}</code>' if language else _escaped(text)
        return f"<pre>{code}</pre>"

    def quote(self, inner: str) -> str:
        return f"<blockquote>{re.sub('</?blockquote>', '', inner)}</blockquote>"  # quotes do not nest

    def indented(self, item: str, width: int) -> str:
        pieces = re.split(r"(<pre>.*?</pre>)", item, flags=re.DOTALL)
        indent = super().indented
        return "".join(piece if piece.startswith("<pre>") else indent(piece, width) for piece in pieces)

    def table(self, rows: Rows, plain: Rows) -> str:
        return self.code_block(aligned(plain), "")


def _forms(chunk: str, markdown: bool) -> tuple[str, str]:
    """As HTML, and as plain text."""
    if markdown:
        return _Html().render(chunk), _defused(to_plain(chunk))
    rich, plain = _Html().text(chunk), _defused(chunk)
    return rich if rich.count("</") <= _MAX_ENTITIES else _escaped(plain), plain


def _fits(chunk: str, markdown: bool) -> bool:
    rich, plain = _forms(chunk, markdown)
    # Code inside a style parts that style's entity in two.
    entities = rich.count("</") + rich.count("</code>") * markdown
    longest = max(utf16_length(html.unescape(_TAG.sub("", rich))), utf16_length(plain))
    return longest <= _LONGEST and entities <= _MAX_ENTITIES


class _Moved(Refused):
    """A group became a supergroup, which has another id."""

    def __init__(self, chat: str) -> None:
        super().__init__("the group has a new id", f"Use telegram:{chat}.")
        self.chat = chat


class Conflict(Refused):
    """Another program takes this bot's updates, by polling or through a webhook."""


class TelegramSender(Platform):
    needs = {"TELEGRAM_BOT_TOKEN": "from @BotFather in Telegram, with /newbot"}
    chat_help = "Write /start to your bot in Telegram, or add it to a group and write /start there."

    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._throttle = Throttle(bot=[Rate(30, 1)])
        self._moved: dict[str, str] = {}

    def target(self, address: str) -> Target:
        if not address:
            raise NotSetUp("`telegram` names no chat", "Write telegram:CHAT, or set TELEGRAM_HOME_CHANNEL.")
        match = _ADDRESS.fullmatch(address)
        if not match or any(number and not int(number) for number in (match[1], match[3])):
            raise BadInput(
                f"{quoted(address)} is not a Telegram chat",
                "Write its id, like telegram:-1001234567890, or a public @name. A topic's number follows a colon.",
            )
        chat = str(int(match[1])) if match[1] else f"@{match[2].lower()}"
        topic = str(int(match[3])) if match[3] else ""
        return Target("telegram", chat, "" if topic == _GENERAL_TOPIC and not chat.isdigit() else topic)

    def rates(self, target: Target) -> Sequence[Rate]:
        return [Rate(1, 1)] if target.chat.isdigit() else [Rate(1, 1), Rate(20, 60)]

    def parts(self, content: Content) -> Sequence[Part]:
        return parts_of(content, partial(_fits, markdown=content.format == "markdown"), files=True)

    def send(self, outgoing: OutgoingPart) -> None:
        target = outgoing.content.target
        self._throttle.admit(target, self.rates(target))
        try:
            self._send(outgoing, self._moved.get(target.chat, target.chat))
        except _Moved as moved:
            log.warning("The Telegram group %s is now %s. Its messages go there.", target.chat, moved.chat)
            self._moved[target.chat] = moved.chat
            self._send(outgoing, moved.chat)

    def check(self) -> str:
        return f"@{self.call('getMe')['username']}"

    def find_chats(self) -> Sequence[FoundChat]:
        # An `offset` would confirm updates, and `allowed_updates` would stay in force for the bot's owner.
        found: dict[str, str] = {}
        for update in reversed(self.call("getUpdates", json={"timeout": 0})):
            event = next(
                (body for body in update.values() if isinstance(body, dict) and "chat" in body), None
            )
            if event is None:
                continue
            chat = event["chat"]
            address = str(event.get("migrate_to_chat_id", chat["id"]))
            name = chat.get("title") or " ".join(
                filter(None, (chat.get("first_name"), chat.get("last_name")))
            )
            if event.get("new_chat_member", {}).get("status") in ("left", "kicked") or address != str(
                chat["id"]
            ):
                found.setdefault(str(chat["id"]), "")
            elif event.get("is_topic_message"):
                topic = event["message_thread_id"]
                created = event.get("forum_topic_created") or event.get("reply_to_message", {}).get(
                    "forum_topic_created", {}
                )
                if found.get(address) != "":
                    found.setdefault(f"{address}:{topic}", f"{name}, topic {created.get('name', topic)}")
            else:
                found.setdefault(address, f"{name} ({chat['type']})")
        return [FoundChat(address, label) for address, label in found.items() if label]

    def _send(self, outgoing: OutgoingPart, chat: str) -> None:
        part, topic = outgoing.part, outgoing.content.target.thread
        place = {"chat_id": chat} | ({"message_thread_id": int(topic)} if topic else {})
        if part.file_name:
            document = (part.file_name, part.text.encode(), "text/plain; charset=utf-8")
            message = self.call("sendDocument", data=place, files={"document": document})
        else:
            message = self._send_text(place, *_forms(part.text, outgoing.content.format == "markdown"))
        if topic and str(message.get("message_thread_id")) != topic:
            # Where a chat has no topics, Telegram may ignore the number and post to the main chat.
            with suppress(Refused, TryLater):
                self.call("deleteMessage", json={"chat_id": chat, "message_id": message["message_id"]})
            raise Refused(f"the chat has no topic {topic}", _FIXES["thread not found"])

    def _send_text(self, place: Mapping[str, object], rich: str, plain: str) -> Any:
        fields = {**place, "link_preview_options": {"is_disabled": True}}
        if "<" in rich or html.unescape(rich) != plain:
            try:
                return self.call("sendMessage", json={**fields, "text": rich, "parse_mode": "HTML"})
            except Refused as error:
                if not _BAD_MARKUP.search(error.cause):
                    raise
        return self.call("sendMessage", json={**fields, "text": plain})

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
            raise _Moved(str(hints["migrate_to_chat_id"]))
        if code == 429 or code >= 500:
            raise TryLater(cause, after=hints.get("retry_after", answer.retry_after), unsure=code == 504)
        if code in (401, 404):
            raise Refused(cause, _TOKEN_FIX)
        fix = next((fix for words, fix in _FIXES.items() if words in cause.lower()), None)
        raise (Conflict if code == 409 else Refused)(
            cause, fix or "Check the target, and that the bot may write there."
        )
