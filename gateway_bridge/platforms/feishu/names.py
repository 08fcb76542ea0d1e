"""Finds the id of a direct chat in Feishu that is given by its person."""

from gateway_bridge.platform import TryLater
from gateway_bridge.platforms.feishu.sender import FeishuSender


def heard_as(adapter: FeishuSender, chat: str) -> str:
    is_person = chat.startswith(("ou_", "on_", "user_id:")) or "@" in chat
    if not is_person:
        return chat
    if chat not in adapter.chat_ids:
        raise TryLater("Feishu tells a direct chat's id only when a message is sent there")
    return adapter.chat_ids[chat]
