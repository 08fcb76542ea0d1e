"""Finds the id of a Telegram chat that is given by its public @name."""

from gateway_bridge.platforms.telegram.sender import TelegramSender


def heard_as(adapter: TelegramSender, chat: str) -> str:
    if not chat.startswith("@"):
        return chat
    return str(adapter.call("getChat", json={"chat_id": chat})["id"])
