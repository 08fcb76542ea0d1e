"""Finds a bot's chats in its pending updates, for `wakeline setup`. The Bot API has no call that lists them."""

from collections.abc import Mapping, Sequence
from typing import Any

from gateway_bridge.platform import FoundChat

_GONE = ""  # in place of a label: the bot has left the chat, or the chat has a new id


def chats_in_updates(updates: Sequence[Mapping[str, Any]]) -> list[FoundChat]:
    """The chats and topics, with the most recently active first. The newest update about each one counts."""
    labels: dict[str, str] = {}
    for update in reversed(updates):
        event = _event_in(update)
        if event is None:
            continue
        chat = event["chat"]
        address = str(chat["id"])
        if _is_gone(event):
            labels.setdefault(address, _GONE)
        elif not event.get("is_topic_message"):
            labels.setdefault(address, f"{_chat_name(chat)} ({chat['type']})")
        elif labels.get(address) != _GONE:
            topic_address = f"{address}:{event['message_thread_id']}"
            labels.setdefault(topic_address, f"{_chat_name(chat)}, topic {_topic_name(event)}")
    return [FoundChat(address, label) for address, label in labels.items() if label != _GONE]


def _event_in(update: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The part of an update that names a chat, whatever its kind."""
    for value in update.values():
        if isinstance(value, dict) and "chat" in value:
            return value
    return None


def _is_gone(event: Mapping[str, Any]) -> bool:
    if event.get("new_chat_member", {}).get("status") in ("left", "kicked"):
        return True
    chat_id = event["chat"]["id"]
    return str(event.get("migrate_to_chat_id", chat_id)) != str(chat_id)


def _chat_name(chat: Mapping[str, Any]) -> str:
    return chat.get("title") or " ".join(filter(None, (chat.get("first_name"), chat.get("last_name"))))


def _topic_name(event: Mapping[str, Any]) -> str:
    replied_to = event.get("reply_to_message", {})
    created = event.get("forum_topic_created") or replied_to.get("forum_topic_created", {})
    return str(created.get("name", event["message_thread_id"]))
