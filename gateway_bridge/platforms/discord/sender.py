"""Sends to Discord, through a bot's REST API."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from gateway_bridge.platform import Accepted, FoundChat, OutgoingPart, Part, Platform, Rate, Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.discord.buttons import components
from gateway_bridge.platforms.discord.formatting import to_discord
from gateway_bridge.sending.throttle import Throttle
from gateway_bridge.text import parts_of, utf16_length
from wakeline import __version__
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.targets import Target, shown_target

_MAX_LENGTH = 2000
_NONCE_LIFE = 120  # Discord promises "a few minutes"
_SUPPRESS_EMBEDS = 1 << 2
_TEXT_CHANNELS = (0, 5)  # text and announcements
_MAX_SERVERS = 20  # each costs a request
# View Channel, Send Messages, Attach Files, Read Message History, Send Messages in Threads
_PERMISSIONS = 1 << 10 | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 38
_ID = r"[1-9][0-9]{0,19}"
# A thread is a channel with an id of its own, so only the last id counts.
_CHANNEL = re.compile(
    rf"(?:{_ID}:)?({_ID})|<#({_ID})>|https://(?:\w+\.)?discord(?:app)?\.com/channels/(?:{_ID}|@me)/({_ID})(?:/\d*)?"
)
_USER = re.compile(rf"@({_ID})|<@!?({_ID})>")
TOKEN_FIX = "Set DISCORD_BOT_TOKEN to the token on the Bot page of Discord's developer portal."
_FIXES = {
    10003: "Check the channel's id. `wakeline setup` lists the bot's channels.",
    10013: "Check the user's id.",
    40005: "Make the job print less.",
    50001: "Invite the bot to the server, and give it View Channel there.",
    50007: "Share a server with the bot, and allow direct messages from that server.",
    50008: "Name a text channel, or a post of the forum.",
    50013: "Give the bot Send Messages, Send Messages in Threads and Attach Files in the channel.",
    50083: "Reopen the thread.",
    50278: "Join a server that the bot is in.",
    160005: "Unlock the thread.",
    200000: "Exempt the bot from the server's AutoMod rule.",
}


def _fits(chunk: str, markdown: bool) -> bool:
    return utf16_length(to_discord(chunk, markdown)) <= _MAX_LENGTH


def _seconds(value: object) -> float | None:
    try:
        return float(str(value))
    except ValueError:
        return None


class DiscordSender(Platform):
    needs = {"DISCORD_BOT_TOKEN": "from the Bot page of your application in Discord's developer portal"}
    chat_help = (
        "Invite the bot to your server: open https://discord.com/oauth2/authorize"
        f"?scope=bot&permissions={_PERMISSIONS}&client_id= with the application's id at its end."
    )

    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._throttle = Throttle(bot=[Rate(50, 1)])
        self._direct_channels: dict[str, str] = {}  # the channel's id for each `@USER`

    @property
    def token(self) -> str:
        return self.credentials["DISCORD_BOT_TOKEN"].removeprefix("Bot ")

    def target(self, address: str) -> Target:
        if not address:
            raise NotSetUp(
                "`discord` names no channel", "Write discord:CHANNEL, or set DISCORD_HOME_CHANNEL."
            )
        for pattern, prefix in ((_CHANNEL, ""), (_USER, "@")):
            match = pattern.fullmatch(address)
            if match:
                return Target("discord", prefix + "".join(match.groups("")))
        raise BadInput(
            f"{quoted(shown_target(f'discord:{address}'))} is not a Discord channel",
            "Write the id or the link of a channel or thread, like discord:123456789012345678, or discord:@USER_ID.",
        )

    def key_life(self, target: Target) -> float:
        return _NONCE_LIFE

    def has_buttons(self, target: Target) -> bool:
        return True

    def parts(self, content: Content) -> Sequence[Part]:
        return parts_of(content, partial(_fits, markdown=content.format == "markdown"), files=True)

    def send(self, outgoing: OutgoingPart) -> Accepted:
        """Discord publishes no rate limit for a channel. Each answer tells what is left, and so how long to wait."""
        part, target = outgoing.part, outgoing.content.target
        self._throttle.admit(target)
        if part.replaces:
            return self._edit(outgoing)
        message = {"nonce": outgoing.key, "enforce_nonce": True, "allowed_mentions": {"parse": []}}
        if part.buttons:
            message["components"] = components(part.buttons)
        path = f"/channels/{self.channel_id(target.chat)}/messages"
        if part.file_name:
            payload = json.dumps({**message, "attachments": [{"id": 0, "filename": part.file_name}]})
            file = (part.file_name, part.text.encode(), "text/plain; charset=utf-8")
            answer = self._call("POST", path, data={"payload_json": payload}, files={"files[0]": file})
        else:
            text = to_discord(part.text, outgoing.content.format == "markdown")
            answer = self._call("POST", path, json={**message, "content": text, "flags": _SUPPRESS_EMBEDS})
        if "id" not in answer.json():
            raise TryLater("the answer is not Discord's", unsure=True)
        wait = None
        if answer.headers.get("x-ratelimit-remaining") == "0":
            wait = _seconds(answer.headers.get("x-ratelimit-reset-after"))
        return Accepted(str(answer.json()["id"]), wait or 0)

    def _edit(self, outgoing: OutgoingPart) -> Accepted:
        part, content = outgoing.part, outgoing.content
        text = to_discord(part.text, content.format == "markdown")
        fields = {"content": text, "components": components(part.buttons), "allowed_mentions": {"parse": []}}
        self._call(
            "PATCH", f"/channels/{self.channel_id(content.target.chat)}/messages/{part.replaces}", json=fields
        )
        return Accepted()

    def post(self, path: str, body: object) -> None:
        self._call("POST", path, json=body)

    def check(self) -> str:
        return str(self.get("/users/@me")["username"])

    def find_chats(self) -> Sequence[FoundChat]:
        return [
            FoundChat(channel["id"], f"#{channel['name']} in {server['name']}")
            for server in self.get(f"/users/@me/guilds?limit={_MAX_SERVERS}")
            for channel in sorted(self.get(f"/guilds/{server['id']}/channels"), key=lambda c: c["position"])
            if channel["type"] in _TEXT_CHANNELS
        ]

    def channel_id(self, chat: str) -> str:
        """The id of a chat's channel. For `@USER`, it opens the direct channel with that user."""
        if chat.startswith("@") and chat not in self._direct_channels:
            opened = self._call("POST", "/users/@me/channels", json={"recipient_id": chat[1:]})
            self._direct_channels[chat] = opened.json()["id"]
        return self._direct_channels.get(chat, chat)

    def get(self, path: str) -> Any:
        body = self._call("GET", path).body
        try:
            return json.loads(body)
        except ValueError:
            raise TryLater("the answer is not Discord's", unsure=True) from None

    def _call(self, method: str, path: str, **options: Any) -> http.HttpAnswer:
        server = self.credentials.get("DISCORD_API_URL", "https://discord.com/api/v10").rstrip("/")
        headers = {
            "Authorization": f"Bot {self.token}",
            "User-Agent": f"DiscordBot (wakeline, {__version__})",  # any other form may be blocked
        }
        answer = http.request(method, server + path, headers=headers, **options)
        body = answer.json()
        if not 400 <= answer.status < 500 or answer.status in (408, 425):
            answer.check(str(body.get("message", "")))
            return answer
        cause = f"Discord says {body.get('code') or answer.status}, {body.get('message', 'with no reason')}"
        if answer.status == 429:
            raise TryLater(cause, after=_seconds(body.get("retry_after")) or answer.retry_after)
        if answer.status == 401:
            raise Refused(cause, TOKEN_FIX)
        if not body.get("code"):
            raise Refused(
                f"HTTP {answer.status}", "Check DISCORD_API_URL, which ends in /api/v10, and any proxy."
            )
        raise Refused(cause, _FIXES.get(body["code"], "Check the target, and that the bot may write there."))
