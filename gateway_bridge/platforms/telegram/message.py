"""What a Telegram message says."""

from collections.abc import Mapping
from typing import Any

from gateway_bridge.platforms.telegram.sender import TelegramSender
from gateway_bridge.receiver import Incoming

# An animation is also given as a document, and a venue as a location.
_ATTACHMENTS = "photo animation video video_note voice audio document sticker venue location contact poll"

Fields = Mapping[str, Any]


def read(api: TelegramSender, message: Fields, bot: Fields) -> Incoming | None:
    """None unless a person wrote it. Channels and anonymous administrators share their sender's id."""
    sender = message.get("from")
    if not sender or sender.get("is_bot") or "sender_chat" in message:
        return None
    direct, quoted = message["chat"]["type"] == "private", message.get("reply_to_message", {})
    # In a topic, whatever replies to nothing else replies to the topic's creation.
    replies = quoted.get("from", {}).get("id") == bot["id"] and "forum_topic_created" not in quoted
    text, for_bot = _text(message, bot)
    if kind := next((kind for kind in _ATTACHMENTS.split() if kind in message), None):
        name = message[kind].get("file_name") if isinstance(message[kind], dict) else None
        text = f"[{kind.replace('_', ' ')}{f': {name}' if name else ''}] {text}".strip()
    if not text and not for_bot:  # someone joined, pinned or the like
        return None
    if "forward_origin" in message:  # another's words must not run as the sender's command
        text, for_bot = f"[forwarded] {text}", None
    topic = f":{message['message_thread_id']}" if message.get("is_topic_message") else ""
    return Incoming(
        id=str(message["message_id"]),
        chat=api.target(f"{message['chat']['id']}{topic}"),
        sender=str(sender["id"]),
        sender_name=" ".join(filter(None, (sender.get("first_name"), sender.get("last_name")))),
        text=text,
        addressed=direct or replies if for_bot is None else for_bot,
    )


def _text(message: Fields, bot: Fields) -> tuple[str, bool | None]:
    """Without the bot's name; and whether it is for this bot, if a command or a mention tells."""
    units = (message.get("text") or message.get("caption") or "").encode("utf-16-le", "replace")
    name, for_bot = f"@{bot['username']}".lower(), None
    entities = message.get("entities") or message.get("caption_entities") or ()
    for entity in sorted(entities, key=lambda entity: -entity["offset"]):
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        words, kind = units[start:end].decode("utf-16-le", "replace").lower(), entity["type"]
        if kind == "bot_command":
            if words.endswith(name):
                units, for_bot = units[: end - 2 * len(name)] + units[end:], True
            elif start == 0:
                for_bot = "@" not in words
        elif (kind == "mention" and words == name) or entity.get("user", {}).get("id") == bot["id"]:
            units, for_bot = units[:start] + units[end:].removeprefix(b" \0"), True
    return units.decode("utf-16-le", "replace").strip(), for_bot
