"""Reads a Feishu message. An event and a chat's history give the same message in two shapes."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from gateway_bridge.receiver import cannot_read
from wakeline.model.chats import ReplyContext
from wakeline.model.message_extras import ChatFile
from wakeline.model.targets import Target

_MENTION = re.compile(r"(@_user_\d+)( ?)")
# The kinds of message, and of element in a rich text, that hold a file. Each has the name for one that has none.
_FILE_NAMES = {
    "image": "photo.jpg",
    "img": "photo.jpg",
    "audio": "voice.ogg",
    "media": "video.mp4",
    "file": "file",
}
_KINDS = {"interactive": "card", "merge_forward": "forwarded messages"}


class Mention(BaseModel):
    key: str
    id: str
    name: str = ""


class FeishuMessage(BaseModel):
    message_id: str
    chat_id: str
    create_time: int  # in milliseconds
    root_id: str = ""
    parent_id: str = ""
    thread_id: str = ""
    msg_type: str
    content: str
    sender: str  # an open id; empty unless it is a person
    mentions: list[Mention]

    @classmethod
    def from_event(cls, event: Mapping[str, Any]) -> "FeishuMessage":
        message, sender = event["message"], event["sender"]
        mentions = [{**each, "id": each["id"].get("open_id") or ""} for each in message.get("mentions") or ()]
        person = ""
        if sender["sender_type"] == "user":
            person = sender["sender_id"]["open_id"]
        return cls._of(message, msg_type=message["message_type"], sender=person, mentions=mentions)

    @classmethod
    def from_history(cls, item: Mapping[str, Any]) -> "FeishuMessage":
        sender = item.get("sender") or {}
        content = (item.get("body") or {}).get("content") or ""
        person = ""
        if sender.get("sender_type") == "user" and not item.get("deleted"):
            person = sender["id"]
        return cls._of(item, content=content, sender=person, mentions=item.get("mentions") or [])

    @classmethod
    def _of(cls, fields: Mapping[str, Any], **changes: object) -> "FeishuMessage":
        return cls.model_validate(
            {key: value for key, value in fields.items() if value is not None} | changes
        )

    @property
    def chat(self) -> Target:
        """Where a reply goes. A thread's first message counts as in the chat, where it was before it had a thread."""
        return Target("feishu", self.chat_id, self.root_id if self.thread_id else "")

    @property
    def reply_context(self) -> ReplyContext:
        thread_start = self.chat.thread
        # In a thread, every message names the thread's first as its parent.
        replies_to = "" if self.parent_id == thread_start else self.parent_id
        return ReplyContext(replies_to=replies_to or None, thread_start=thread_start or None)

    def text(self, bot: Collection[str]) -> str:
        """The text, with mentions as names, and without those of the bot. `bot` holds the ids that the bot goes by."""
        mentions = {mention.key: mention for mention in self.mentions}

        def named(match: re.Match[str]) -> str:
            mention = mentions.get(match[1])
            if mention is None:
                return match[0]
            if mention.id in bot:
                return ""
            return f"@{mention.name}{match[2]}"

        return _MENTION.sub(named, self._words()).strip()

    @property
    def files(self) -> tuple[ChatFile, ...]:
        if self.msg_type == "post":
            holders = [(element.get("tag", ""), element) for line in self._lines for element in line]
        else:
            holders = [(self.msg_type, self._fields)]
        return tuple(self._file(kind, fields) for kind, fields in holders if kind in _FILE_NAMES)

    @property
    def problem(self) -> str:
        if self.msg_type in (*_FILE_NAMES, "text", "post", "sticker", "location"):
            return ""
        return cannot_read(f"that kind of message ({_KINDS.get(self.msg_type, self.msg_type)})")

    def _file(self, kind: str, fields: Mapping[str, Any]) -> ChatFile:
        resource, key = "file", fields.get("file_key", "")
        if kind in ("image", "img"):
            resource, key = "image", fields.get("image_key", "")
        return ChatFile(
            name=fields.get("file_name") or _FILE_NAMES[kind],
            source=f"{quote(self.message_id, safe='')}/resources/{quote(key, safe='')}?type={resource}",
            is_voice=kind == "audio",
        )

    @property
    def _fields(self) -> dict[str, Any]:
        try:
            content = json.loads(self.content)
        except ValueError:  # forwarded messages have a sentence there
            return {}
        return content if isinstance(content, dict) else {}

    @property
    def _lines(self) -> list[list[dict[str, Any]]]:
        return self._fields.get("content") or []

    def _words(self) -> str:
        fields = self._fields
        if self.msg_type == "text":
            return str(fields.get("text", ""))
        if self.msg_type == "post":
            lines = ("".join(map(_element, line)) for line in self._lines)
            return "\n".join([fields.get("title") or "", *lines])
        if self.msg_type == "location":
            return f"[location: {fields.get('latitude')}, {fields.get('longitude')} {fields.get('name', '')}]"
        if self.msg_type in _FILE_NAMES:
            return ""
        return f"[{_KINDS.get(self.msg_type, self.msg_type)}]"


def _element(element: Mapping[str, Any]) -> str:
    """One element of a rich-text message, as plain text."""
    tag = element.get("tag", "")
    if tag in _FILE_NAMES:
        return ""
    if tag == "at":
        return str(element.get("user_id", ""))  # the mention's key
    if tag == "a" and element.get("href") != element.get("text"):
        return f"{element.get('text')} ({element.get('href')})"
    return str(element.get("text", f"[{_KINDS.get(tag, tag)}]"))
