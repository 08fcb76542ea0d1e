"""Spells the address of a chat that Wakeline reaches through Hermes or OpenClaw, as in `hermes:whatsapp:123`."""

from typing import NamedTuple

# A colon alone would not do, because the ids of Matrix, Signal and Teams have colons of their own.
_BEFORE_THREAD = ":thread:"


class AgentChat(NamedTuple):
    """A chat as the agent names it. Its text is what follows `hermes:` or `openclaw:` in a target."""

    platform: str
    chat: str
    thread: str = ""

    @classmethod
    def of(cls, address: str) -> "AgentChat":
        platform, _, rest = address.partition(":")
        chat, _, thread = rest.partition(_BEFORE_THREAD)
        return cls(platform.lower(), chat, thread)

    def __str__(self) -> str:
        address = f"{self.platform}:{self.chat}"
        if self.thread:
            address += f"{_BEFORE_THREAD}{self.thread}"
        return address
