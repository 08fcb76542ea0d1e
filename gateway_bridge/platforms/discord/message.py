"""Reads the content of a Discord message: its text, its files, and the message that it replies to."""

import re
from typing import Any

from gateway_bridge.receiver import Quote
from wakeline.model.chats import ReplyContext
from wakeline.model.message_extras import ChatFile

REPLY = 19  # a type of message
_IS_VOICE = 1 << 13  # a flag of a message

Fields = dict[str, Any]


def name_of(user: Fields) -> str:
    return str(user.get("global_name") or user["username"])


def text_of(message: Fields, own_mentions: list[str]) -> str:
    """A message's text, without the mentions of the bot. Stickers, polls and forwarded messages are in brackets."""
    text = re.sub(rf"(?:{'|'.join(own_mentions)})[ \t]*", "", message.get("content", ""))
    names = {user["id"]: f"@{name_of(user)}" for user in message.get("mentions", ())}
    text = re.sub(r"<@!?(\d+)>", lambda match: names.get(match[1], match[0]), text)
    extras = [
        *(f"sticker: {sticker['name']}" for sticker in message.get("sticker_items", ())),
        *(f"forwarded: {_with_embeds(copy['message'])}" for copy in message.get("message_snapshots", ())),
    ]
    poll = message.get("poll")
    if poll:
        answers = " / ".join(answer["poll_media"].get("text", "") for answer in poll["answers"])
        extras.append(f"poll: {poll['question'].get('text', '')} {answers}")
    return " ".join([text.strip(), *(f"[{extra}]" for extra in extras)]).strip()


def _with_embeds(message: Fields) -> str:
    """The text of a message that may be a bot's. Bots often write in embeds only."""
    words = [embed.get(part) for embed in message.get("embeds", ()) for part in ("title", "description")]
    return "\n".join(filter(None, [message.get("content"), *words]))


def files_of(message: Fields) -> tuple[ChatFile, ...]:
    forwarded = (copy["message"] for copy in message.get("message_snapshots", ()))
    return tuple(
        ChatFile(
            name=file["filename"],
            source=file["url"],
            type=file.get("content_type") or "",
            size=file.get("size"),
            is_voice=each is message and bool(message.get("flags", 0) & _IS_VOICE),
        )
        for each in (message, *forwarded)
        for file in each.get("attachments", ())
    )


def reply_context(message: Fields) -> ReplyContext:
    replies_to = None
    if message["type"] == REPLY:  # a forwarded message has a reference too
        replies_to = message.get("message_reference", {}).get("message_id")
    # A thread has the id of the message that it was started from. Any other channel's id matches no message.
    return ReplyContext(replies_to=replies_to, thread_start=message["channel_id"])


def quote_of(message: Fields) -> Quote | None:
    answered = message.get("referenced_message")
    if not answered:
        return None
    return Quote(_with_embeds(answered), answered.get("author", {}).get("id", ""), files_of(answered))
