"""Reads the content of a Matrix message. Any member may send any JSON, so all of it is validated."""

import html
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, Field

from gateway_bridge.platforms.matrix.downloads import MEDIA_ADDRESS
from gateway_bridge.receiver import cannot_read
from wakeline.model.chats import ReplyContext
from wakeline.model.files import UNKNOWN_TYPE, media_type
from wakeline.model.message_extras import ChatFile

# The types of message that hold a file, each with the media type for one that names none.
_FILE_TYPES = {"m.image": "image/jpeg", "m.file": "", "m.audio": "audio/ogg", "m.video": "video/mp4"}
EVENT_ID = re.compile(r"\$[!-~]{1,254}")
_QUOTED_REPLY = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n?")
_PILL = re.compile(r"""<a href=["']https://matrix\.to/#/([^"'?<>]+)[^<>]*>([^<]*)</a>""")


class _Reply(BaseModel):
    event_id: str = ""


class _Relation(BaseModel):
    rel_type: str = ""
    event_id: str = ""
    is_falling_back: bool = False  # the reply is there only for clients that show no threads
    reply: _Reply = Field(_Reply(), alias="m.in_reply_to")


class _Mentions(BaseModel):
    user_ids: list[str] = []


class MatrixMessage(BaseModel):
    msgtype: str
    body: str
    formatted_body: str | None = None
    filename: str | None = None
    url: str = ""
    info: Any = None
    geo_uri: str = ""
    voice: Any = Field(None, alias="org.matrix.msc3245.voice")
    new_content: dict[str, Any] | None = Field(None, alias="m.new_content")
    relation: _Relation = Field(_Relation.model_validate({}), alias="m.relates_to")
    mentions: _Mentions = Field(_Mentions(), alias="m.mentions")

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> "MatrixMessage":
        """Raises ValidationError if the event is redacted, malformed, or of a kind that has no body."""
        content = event.get("content")
        if event.get("type") == "m.sticker" and isinstance(content, dict):
            content = content | {"msgtype": "m.sticker"}
        return cls.model_validate(content)

    @property
    def is_from_bot(self) -> bool:
        """Matrix marks no account as a bot, but bots are asked to send notices."""
        return self.msgtype == "m.notice"

    @property
    def edited_event(self) -> str:
        """The id of the message that this one replaces. Empty unless it is an edit."""
        if self.relation.rel_type != "m.replace":
            return ""
        return self.relation.event_id

    @property
    def files(self) -> tuple[ChatFile, ...]:
        if self.msgtype not in _FILE_TYPES or self.problem:
            return ()
        name = self.filename or self.body
        type = _FILE_TYPES[self.msgtype]
        if media_type(name) != UNKNOWN_TYPE:
            type = media_type(name)
        if isinstance(self.info, dict) and isinstance(self.info.get("mimetype"), str):
            type = self.info["mimetype"]
        return (ChatFile(name=name, source=self.url, type=type, is_voice=self.voice is not None),)

    @property
    def problem(self) -> str:
        if self.msgtype in _FILE_TYPES and not MEDIA_ADDRESS.fullmatch(self.url):
            return cannot_read("a file that is encrypted, or is not on a homeserver")
        return ""

    @property
    def thread(self) -> str:
        if self.relation.rel_type != "m.thread":
            return ""
        return self.relation.event_id

    @property
    def reply_context(self) -> ReplyContext:
        replies_to = None
        if not self.relation.is_falling_back:
            replies_to = self.relation.reply.event_id or None
        return ReplyContext(replies_to=replies_to, thread_start=self.thread or None)

    @property
    def related_events(self) -> list[str]:
        """The ids of the event that it replies to, and of its thread's first event."""
        return list(filter(EVENT_ID.fullmatch, dict.fromkeys((self.relation.reply.event_id, self.thread))))

    def read(self, bot: str, bot_name: str) -> tuple[str, bool]:
        """Its text without the mention of the bot, and whether it had one."""
        text = self.body
        if self.relation.reply.event_id:
            text = _QUOTED_REPLY.sub("", text)
        rich = (self.formatted_body or "").rpartition("</mx-reply>")[2]
        labels = [html.unescape(label) for user, label in _PILL.findall(rich) if unquote(user) == bot]
        mentioned = bool(labels) or bot in self.mentions.user_ids
        names = [bot]
        if mentioned:  # in the plain body, a client writes a mention as the display name
            names += [*labels[:1], bot_name]
        for name in filter(None, names):
            pattern = rf"(?<![\w@])@?{re.escape(name)}(?![\w-]|\.\w|:\d)[:,]? ?"
            text, found = re.subn(pattern, "", text, count=1)
            if found:
                mentioned = True
                break
        if self.msgtype in _FILE_TYPES and self.filename in (None, self.body):
            text = ""  # the body is the file's name, and no caption
        elif self.msgtype == "m.sticker":
            text = f"[sticker: {text}]"
        elif self.msgtype == "m.location":
            text = f"[location: {self.geo_uri.removeprefix('geo:')}] {text}"
        return text.strip(), mentioned
