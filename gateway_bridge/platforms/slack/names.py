"""Finds the spelling that the receiver gives a Slack chat.

That is the home channel as it is written, a direct chat by its person, and any other channel by its id.
"""

from contextlib import suppress

from gateway_bridge.platform import Refused
from gateway_bridge.platforms.slack.sender import SlackSender
from wakeline.common.errors import BadInput


def heard_as(adapter: SlackSender, chat: str) -> str:
    home = ""
    with suppress(BadInput):
        home = adapter.target(adapter.credentials.get("SLACK_HOME_CHANNEL", "")).chat
    if chat == home:
        return home
    if home and _is_direct(home) == _is_direct(chat):
        with suppress(Refused):  # the bot cannot reach one of the two, so they are not known to be the same
            if adapter.channel_id(home) == adapter.channel_id(chat):
                return home
    if chat.startswith("#"):
        return adapter.channel_id(chat)
    if chat.startswith("D"):
        return str(adapter.call("conversations.info", channel=chat)["channel"]["user"])
    return chat


def _is_direct(chat: str) -> bool:
    return chat[0] in "DUW"
