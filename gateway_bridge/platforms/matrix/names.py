"""Finds the id of a Matrix room that is given by an alias."""

from gateway_bridge.platforms.matrix.sender import MatrixSender


def heard_as(adapter: MatrixSender, chat: str) -> str:
    if not chat.startswith("#"):
        return chat
    return str(adapter.call("GET", "directory", "room", chat)["room_id"])
