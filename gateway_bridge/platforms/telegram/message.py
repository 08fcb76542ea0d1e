"""Turns a Telegram message into an `Incoming`: its text, its sender, and whether it is meant for the bot."""

from collections.abc import Mapping
from typing import Any

from gateway_bridge.platforms.telegram.sender import TelegramSender, full_id
from gateway_bridge.receiver import Incoming
from wakeline.model.chats import ReplyContext

# The first that a message has counts, since an animation is also given as a document, and a venue as a location.
_ATTACHMENTS = "photo animation video video_note voice audio document sticker venue location contact poll"

Fields = Mapping[str, Any]


def read(api: TelegramSender, message: Fields, bot: Fields) -> Incoming | None:
    """None unless a person wrote it. Channels and anonymous administrators have no id of their own, so are ignored."""
    sender = message.get("from")
    if not sender or sender.get("is_bot") or "sender_chat" in message:
        return None
    text, for_bot = _text(message, bot)
    text = f"{_attachment(message)} {text}".strip()
    if not text and not for_bot:  # someone joined, pinned or the like
        return None
    if "forward_origin" in message:  # another person's words must not run as the sender's command
        text = f"[forwarded] {text}"
        for_bot = None
    answered = _answered(message)
    if for_bot is None:
        for_bot = message["chat"]["type"] == "private" or answered.get("from", {}).get("id") == bot["id"]
    address = str(message["chat"]["id"])
    if message.get("is_topic_message"):
        address += f":{message['message_thread_id']}"
    return Incoming(
        id=str(message["message_id"]),
        chat=api.target(address),
        sender=str(sender["id"]),
        sender_name=" ".join(filter(None, (sender.get("first_name"), sender.get("last_name")))),
        text=text,
        addressed=for_bot,
        reply_context=ReplyContext(replies_to=full_id(answered) if answered else None),
    )


def _answered(message: Fields) -> Fields:
    """The message that this one replies to, which may be in another chat. Empty if there is none."""
    quoted: Fields = message.get("external_reply") or message.get("reply_to_message", {})
    # In a topic, a message that replies to nothing is given as a reply to the topic's creation.
    return {} if "forum_topic_created" in quoted else quoted


def _attachment(message: Fields) -> str:
    """The message's attachment, named in brackets. Empty if it has none."""
    for kind in _ATTACHMENTS.split():
        if kind in message:
            label = kind.replace("_", " ")
            details = message[kind]
            if isinstance(details, dict) and details.get("file_name"):
                return f"[{label}: {details['file_name']}]"
            return f"[{label}]"
    return ""


def _text(message: Fields, bot: Fields) -> tuple[str, bool | None]:
    """The text without the bot's name, and whether it is for this bot: None if no command or mention tells."""
    # Telegram counts offsets in UTF-16 units, of two bytes each.
    units = (message.get("text") or message.get("caption") or "").encode("utf-16-le", "replace")
    name = f"@{bot['username']}".lower()
    for_bot = None
    entities = message.get("entities") or message.get("caption_entities") or ()
    # From the last to the first, so that removing one does not move the others.
    for entity in sorted(entities, key=lambda entity: -entity["offset"]):
        start = 2 * entity["offset"]
        end = start + 2 * entity["length"]
        words = units[start:end].decode("utf-16-le", "replace").lower()
        if entity["type"] == "bot_command":
            if words.endswith(name):
                units = units[: end - 2 * len(name)] + units[end:]
                for_bot = True
            elif start == 0:
                for_bot = "@" not in words
        elif (entity["type"] == "mention" and words == name) or entity.get("user", {}).get("id") == bot["id"]:
            units = units[:start] + units[end:].removeprefix(" ".encode("utf-16-le"))
            for_bot = True
    return units.decode("utf-16-le", "replace").strip(), for_bot
