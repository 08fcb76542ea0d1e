"""Turns a Telegram message into an `Incoming`: its text and files, its sender, and whether it is meant for the bot."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gateway_bridge.platforms.telegram.media import Fields, described, files_in
from gateway_bridge.platforms.telegram.rich_message import RichMessage
from gateway_bridge.platforms.telegram.sender import TelegramSender, full_id
from gateway_bridge.receiver import Incoming, Quote, cannot_read
from wakeline.model.chats import ReplyContext
from wakeline.model.message_extras import ChatFile

# The fields of the notices that Telegram posts in a person's name, such as that they joined or pinned something.
_NOTICE = re.compile(
    r"(new_chat|left_chat|delete_chat|chat_owner|migrate|forum_topic|general_forum|video_chat|community_chat)_.*"
    r"|(checklist_tasks|poll_option)_.*|suggested_post_(?!info).*|.*_(created|changed|added|shared|set|payment)"
    r"|pinned_message|connected_website|write_access_allowed|proximity_alert_triggered|(unique_)?gift.*"
)


def read(api: TelegramSender, message: Fields, bot: Fields) -> Incoming | None:
    """None unless a person wrote it. Channels and anonymous administrators have no id of their own, so are ignored."""
    sender = message.get("from")
    if not sender or sender.get("is_bot") or "sender_chat" in message:
        return None
    text, files, for_bot = _content(message, bot)
    problem = ""
    if not (text or files or for_bot):
        if any(map(_NOTICE.fullmatch, message)):
            return None
        text, problem = "[a message of another kind]", cannot_read("that kind of message")
    if "forward_origin" in message:  # another person's words must not count as the sender's own
        text = f"[forwarded] {text}".strip()
        files = [file.model_copy(update={"is_voice": False}) for file in files]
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
        files=tuple(files),
        quote=_quote(message, bot),
        problem=problem,
    )


def read_edit(api: TelegramSender, message: Fields, bot: Fields) -> Incoming | None:
    """None unless the message has words. A live location, for one, is edited each time that its sender moves."""
    incoming = read(api, message, bot)
    if incoming is None or not message.keys() & {"text", "caption", "rich_message"}:
        return None
    return replace(incoming, is_edit=True)


def as_one(album: Sequence[Incoming]) -> Incoming:
    """Telegram gives each file of an album as a message of its own, and one of them has the caption.

    The whole takes the last one's id. If it is handed over again with a file that came late, that is then no repeat.
    """
    return replace(
        album[0],
        id=album[-1].id,
        text="\n".join(dict.fromkeys(each.text for each in album if each.text)),
        addressed=any(each.addressed for each in album),
        files=tuple(file for each in album for file in each.files),
    )


def _content(message: Fields, bot: Fields) -> tuple[str, list[ChatFile], bool | None]:
    """The text, the files, and whether they are for this bot: None if no command or mention tells."""
    try:
        if "rich_message" in message:
            rich = RichMessage(message["rich_message"], bot)
            return rich.text, rich.files, rich.mentions_bot or None
        text, for_bot = _text(message, bot)
        return f"{described(message)} {text}".strip(), files_in(message), for_bot
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        # Telegram would give this message again for ever, and none after it. So it counts as one of another kind.
        return "", [], None


def _quote(message: Fields, bot: Fields) -> Quote | None:
    answered = _answered(message)
    if not answered:
        return None
    text, files, _ = _content(answered, bot)
    if "quote" in message:
        text += f"\n\n[The reply quotes this part: {message['quote']['text']}]"
    return Quote(text.strip(), str(answered.get("from", {}).get("id", "")), tuple(files))


def _answered(message: Fields) -> Fields:
    """The message that this one replies to, which may be in another chat. Empty if there is none."""
    quoted: Fields = message.get("external_reply") or message.get("reply_to_message", {})
    # In a topic, a message that replies to nothing is given as a reply to the topic's creation.
    return {} if "forum_topic_created" in quoted else quoted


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
