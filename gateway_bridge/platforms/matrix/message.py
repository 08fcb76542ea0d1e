"""Reads the content of a Matrix message. Any member may send any JSON, so all of it is validated."""

import html
import re
from urllib.parse import unquote

from pydantic import BaseModel, Field

from wakeline.model.chats import ReplyContext

_ATTACHMENTS = {"m.image": "image", "m.file": "file", "m.audio": "audio", "m.video": "video"}
_EVENT_ID = re.compile(r"\$[!-~]{1,254}")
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
    relation: _Relation = Field(_Relation.model_validate({}), alias="m.relates_to")
    mentions: _Mentions = Field(_Mentions(), alias="m.mentions")

    @property
    def is_new_and_human(self) -> bool:
        """False for an edit or a notice. Matrix marks no account as a bot, but bots are asked to send notices."""
        return self.msgtype != "m.notice" and self.relation.rel_type != "m.replace"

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
        return list(filter(_EVENT_ID.fullmatch, dict.fromkeys((self.relation.reply.event_id, self.thread))))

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
        kind = _ATTACHMENTS.get(self.msgtype)
        if kind:
            caption = text if self.filename not in (None, self.body) else ""
            text = f"[{kind}: {self.filename or self.body}] {caption}"
        return text.strip(), mentioned
