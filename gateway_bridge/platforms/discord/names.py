"""Finds the spelling that the receiver gives a Discord chat.

That is the home channel as it is written, a direct chat by its person, and any other channel by its id.
"""

from contextlib import suppress

from gateway_bridge.platform import Refused
from gateway_bridge.platforms.discord.sender import DiscordSender
from wakeline.common.errors import BadInput

_DIRECT_CHANNEL = 1


def heard_as(adapter: DiscordSender, chat: str) -> str:
    with suppress(BadInput, Refused):  # there is no home channel, or the bot cannot reach one of the two
        home = adapter.target(adapter.credentials.get("DISCORD_HOME_CHANNEL", "")).chat
        if chat == home or adapter.channel_id(chat) == adapter.channel_id(home):
            return home
    if chat.startswith("@"):
        return chat
    channel = adapter.get(f"/channels/{chat}")
    if channel["type"] == _DIRECT_CHANNEL:
        return f"@{channel['recipients'][0]['id']}"
    return chat
