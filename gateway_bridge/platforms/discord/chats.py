"""Reads Discord's messages, live or from a channel's history, and hands them to the inbox."""

import time
from dataclasses import dataclass
from threading import Event
from typing import Any

from gateway_bridge.platform import Refused
from gateway_bridge.platforms.discord.message import (
    REPLY,
    files_of,
    name_of,
    quote_of,
    reply_context,
    text_of,
)
from gateway_bridge.platforms.discord.sender import DiscordSender
from gateway_bridge.receiver import Inbox, Incoming
from gateway_bridge.receiving.cursors import Cursors, home_channel
from wakeline.model.targets import Target

_EPOCH_MS = 1_420_070_400_000
_WRITTEN_BY_PEOPLE = (0, REPLY)  # a message and a reply; the other types are notices
_DIRECT_CHANNEL = 1
_TYPING_SECONDS = 10


@dataclass
class Session:
    """A session of Discord's gateway. It is saved, so that the next bridge can resume it too."""

    id: str = ""
    url: str = ""
    user: str = ""
    sequence: int | None = None  # of the last event that was dealt with


def _snowflake(seconds: float) -> int:
    """The lowest Discord id that a message written at this Unix time can have."""
    return int(seconds * 1000 - _EPOCH_MS) << 22


class DiscordChats:
    """Hands Discord's messages and typing events to the inbox, and keeps a cursor for each channel."""

    def __init__(self, adapter: DiscordSender, inbox: Inbox, stop: Event, session: Session) -> None:
        self._adapter, self._inbox, self._session = adapter, inbox, session
        self.cursors = Cursors(inbox, stop, _snowflake, self._read_page)
        self._home: dict[str, Target] = {}  # the home channel, by its id
        self._roles: dict[str, list[str]] = {}  # the ids of the bot's own roles, by server
        # For each chat and person, the time until which that person counts as typing.
        self._typing: dict[tuple[Target, str], float] = {}
        self._typing_repeated_at = 0.0
        found = home_channel("discord", adapter, adapter.channel_id)
        if found:
            channel, home = found
            self._home[channel] = home
            self.cursors.pin(channel)

    def message(self, message: dict[str, Any]) -> None:
        self.cursors.catch_up(message["channel_id"])
        self._hand_over(message, message.get("guild_id"))
        self.cursors.note_live_message(message["channel_id"], int(message["id"]))

    def edit(self, message: dict[str, Any]) -> None:
        """Discord also reports a message as changed when its link gets a preview. That is not dated as an edit."""
        if message.get("edited_timestamp") and "author" in message:
            self._hand_over(message, message.get("guild_id"), is_edit=True)

    def typing(self, event: dict[str, Any]) -> None:
        user = event["user_id"]
        if user != self._session.user and not event.get("member", {}).get("user", {}).get("bot"):
            chat = self._chat(event["channel_id"], event.get("guild_id"), user)
            self._typing[chat, user] = time.monotonic() + _TYPING_SECONDS
            self._inbox.typing(chat, user)

    def repeat_typing(self) -> None:
        """Tells the inbox once a second who is still typing. Discord says so only every ten seconds."""
        now = time.monotonic()
        if now >= self._typing_repeated_at + 1:
            self._typing_repeated_at = now
            self._typing = {who: until for who, until in self._typing.items() if until > now}
            for chat, user in self._typing:
                self._inbox.typing(chat, user)

    def _read_page(self, channel: str, position: int, size: int) -> bool:
        page = self._adapter.get(f"/channels/{channel}/messages?after={position}&limit={size}")
        if page:
            details = self._adapter.get(f"/channels/{channel}")  # a message from history names no server
            server = None if details["type"] == _DIRECT_CHANNEL else details.get("guild_id")
            for message in sorted(page, key=lambda message: int(message["id"])):
                self._hand_over(message, server)
            self.cursors.move(channel, max(int(message["id"]) for message in page))
        return len(page) < size

    def _hand_over(self, message: dict[str, Any], server: str | None, *, is_edit: bool = False) -> None:
        author, bot = message["author"], self._session.user
        if author.get("bot") or author.get("system") or message.get("webhook_id"):
            return
        if message["type"] not in _WRITTEN_BY_PEOPLE:
            return
        roles = [
            role for role in message.get("mention_roles", ()) if server and role in self._own_roles(server)
        ]
        replied_to_author = (message.get("referenced_message") or {}).get("author", {}).get("id")
        mentioned = any(user["id"] == bot for user in message.get("mentions", ()))
        chat = self._chat(message["channel_id"], server, author["id"])
        self._typing.pop((chat, author["id"]), None)
        self._inbox.message(
            Incoming(
                id=message["id"],
                chat=chat,
                sender=author["id"],
                sender_name=name_of(author),
                text=text_of(message, [f"<@!?{bot}>", *(f"<@&{role}>" for role in roles)]),
                addressed=not server or mentioned or bool(roles) or replied_to_author == bot,
                reply_context=reply_context(message),
                files=files_of(message),
                quote=quote_of(message),
                is_edit=is_edit,
            )
        )

    def _chat(self, channel: str, server: str | None, person: str) -> Target:
        """The chat, spelled as jobs name it, so that their messages and the replies share a transcript."""
        if channel in self._home:
            return self._home[channel]
        if server:
            return Target("discord", channel)
        return Target("discord", f"@{person}")

    def _own_roles(self, server: str) -> list[str]:
        """The ids of the bot's own roles. Discord gives a bot a role of the same name, and people mention either."""
        if server not in self._roles:
            try:
                roles = self._adapter.get(f"/guilds/{server}/roles")
            except Refused:
                roles = []
            bot = self._session.user
            self._roles[server] = [role["id"] for role in roles if role.get("tags", {}).get("bot_id") == bot]
        return self._roles[server]
