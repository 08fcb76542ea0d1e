"""Sends to Slack, through the Web API of an app's bot."""

import html
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from gateway_bridge.platform import Accepted, FoundChat, OutgoingPart, Part, Platform, Rate, Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.slack import buttons
from gateway_bridge.platforms.slack.formatting import SlackMarkdown
from gateway_bridge.sending.throttle import Throttle
from gateway_bridge.text import (
    parts_of,
    to_plain,
    utf8_length,
    utf16_length,
)
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.targets import Target, shown_target

_MAX_TEXT = 4000  # Slack would split a longer text into several messages, wherever it likes
_TRUNCATED_AT = 40_000
_MAX_MARKDOWN = 12_000  # counted in bytes here, which is safe whatever Slack takes for a character
_MAX_BLOCKS = 50  # Slack turns our one Markdown block into several blocks, and allows this many
_MAX_NOTIFICATION = 200
_MAX_PAGES = 10
_ADDRESS = re.compile(r"(?:([CGDUW][A-Z0-9]{2,20})|#?([\w-]{1,80}))(?::p?(\d{10})\.?(\d{6}))?")
_LINK = re.compile(
    r"https://[\w.-]+\.slack\.com/archives/(\w+)(?:/(p\d{16}))?/?(?:\?.*?(?:thread_ts=([\d.]+).*)?)?"
)

_TOKEN_FIX = (
    "Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-...) on the app's OAuth & Permissions page."
)
_APP_TOKEN_FIX = (
    "Set SLACK_APP_TOKEN to an app-level token (xapp-...) with the scope connections:write, "
    "from the app's Basic Information page."
)
_THREAD_FIX = "Name the thread by the link of its first message."
_BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "not_allowed_token_type",
)
_BAD_MARKUP = re.compile(r"block|table|markdown|msg_too_long")
_TEMPORARY = ("ratelimited", "rate_limited", "service_unavailable", "request_timeout", "team_added_to_org")
# Slack warns that after these errors, a part of the request may have been carried out.
_UNSURE = ("internal_error", "fatal_error")
_FIXES = {
    **dict.fromkeys(_BAD_TOKEN, _TOKEN_FIX),
    **dict.fromkeys(("invalid_thread_ts", "thread_not_found", "cannot_reply_to_message"), _THREAD_FIX),
    "channel_not_found": "Check the channel's id, and invite the bot there with /invite.",
    "not_in_channel": "Invite the bot to the channel with /invite.",
    "is_archived": "Unarchive the channel, or name another.",
    "messages_tab_disabled": "Turn on the Messages tab on the app's App Home page.",
    "unknown_method": "Check SLACK_API_URL, which ends in /api.",
}


def _literal(text: str) -> str:
    return html.escape(text, quote=False)


def _fits(chunk: str, markdown: bool) -> bool:
    if not markdown:
        return utf16_length(_literal(chunk)) <= _MAX_TEXT
    dialect = SlackMarkdown()
    return (
        utf8_length(dialect.render(chunk)) <= _MAX_MARKDOWN
        and dialect.block_count <= _MAX_BLOCKS
        and utf16_length(_literal(to_plain(chunk))) <= _TRUNCATED_AT
    )


def full_id(channel: str, ts: str) -> str:
    """A message's timestamp with its channel's id, since a timestamp is unique only within its channel."""
    return f"{channel}/{ts}"


class SlackSender(Platform):
    needs = {"SLACK_BOT_TOKEN": "the Bot User OAuth Token of your app at api.slack.com/apps"}
    chat_help = "In the Slack channel, write /invite and the name of your app."
    command_prefix = "!"

    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._throttle = Throttle(bot=[Rate(200, 60)])  # Slack promises "several hundred" a minute
        self._channel_ids: dict[str, str] = {}

    def target(self, address: str) -> Target:
        if not address:
            raise NotSetUp("`slack` names no channel", "Write slack:CHANNEL, or set SLACK_HOME_CHANNEL.")
        link = _LINK.fullmatch(address)
        short_form = address
        if link:
            channel, message, thread = link.groups()
            short_form = ":".join(filter(None, (channel, thread or message)))
        match = _ADDRESS.fullmatch(short_form)
        if not match:
            raise BadInput(
                f"{quoted(shown_target(f'slack:{address}'))} is not a Slack channel",
                "Write its id, #name or link, like slack:C0123456789. A thread adds :1712345678.123456.",
            )
        channel_id, name, seconds, microseconds = match.groups()
        chat = channel_id or f"#{name.lower()}"
        if seconds:
            return Target("slack", chat, f"{seconds}.{microseconds}")
        return Target("slack", chat)

    def rates(self, target: Target) -> Sequence[Rate]:
        return [Rate(1, 1)]

    def has_buttons(self, target: Target) -> bool:
        return True

    def parts(self, content: Content) -> Sequence[Part]:
        return parts_of(content, partial(_fits, markdown=content.format == "markdown"), files=True)

    def send(self, outgoing: OutgoingPart) -> Accepted | None:
        part, target = outgoing.part, outgoing.content.target
        self._throttle.admit(target, self.rates(target))
        if part.buttons or part.replaces:
            return self._send_with_buttons(outgoing)
        if part.file_name:
            self._upload(target, part.file_name, part.text.encode())
            return None  # Slack does not tell which message will hold the file
        if outgoing.content.format != "markdown":
            return self._post(target, part.text)
        plain = to_plain(part.text)
        blocks = [{"type": "markdown", "text": SlackMarkdown().render(part.text)}]
        try:
            # When a message has blocks, Slack shows its text only in the notification.
            return self._post(
                target, plain.strip()[:_MAX_NOTIFICATION], blocks=json.dumps(blocks, ensure_ascii=False)
            )
        except Refused as error:
            if not _BAD_MARKUP.search(error.cause):
                raise
        return self._post(target, plain)

    def _send_with_buttons(self, outgoing: OutgoingPart) -> Accepted:
        part, markdown = outgoing.part, outgoing.content.format == "markdown"
        notification = (to_plain(part.text) if markdown else part.text).strip()[:_MAX_NOTIFICATION]
        blocks = buttons.blocks(part, markdown)
        if not part.replaces:
            return self._post(outgoing.content.target, notification, blocks=blocks)
        channel, _, ts = part.replaces.partition("/")
        self.call("chat.update", channel=channel, ts=ts, text=_literal(notification), blocks=blocks)
        return Accepted()

    def check(self) -> str:
        who = self.call("auth.test")
        return f"{who['user']} in {who['team']}"

    def find_chats(self) -> Sequence[FoundChat]:
        return [FoundChat(channel["id"], f"#{channel['name']}") for channel in self._channels()]

    def _post(self, target: Target, text: str, **fields: str) -> Accepted:
        plainly = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), "false")
        posted = self.call(
            "chat.postMessage",
            channel=target.chat,
            thread_ts=target.thread,
            text=_literal(text),
            **plainly,
            **fields,
        )
        self._channel_ids[target.chat] = posted["channel"]
        if target.thread and "thread_ts" not in posted["message"]:
            # If the thread does not exist, Slack posts to the channel and does not refuse. So we take that back.
            with suppress(Refused, TryLater):
                self.call("chat.delete", channel=posted["channel"], ts=posted["ts"])
            raise Refused(f"the channel has no thread {target.thread}", _THREAD_FIX)
        return Accepted(full_id(posted["channel"], posted["ts"]))

    def _upload(self, target: Target, name: str, data: bytes) -> None:
        channel = self.channel_id(target.chat)
        try:
            upload = self.call("files.getUploadURLExternal", filename=name, length=str(len(data)))
            status = http.request("POST", upload["upload_url"], content=data).status
        except TryLater as error:  # nothing is in the channel yet
            raise TryLater(error.cause, after=error.after) from None
        if status != 200:
            raise TryLater(f"HTTP {status} for the upload")
        files = json.dumps([{"id": upload["file_id"], "title": name}])
        self.call("files.completeUploadExternal", files=files, channel_id=channel, thread_ts=target.thread)

    def channel_id(self, chat: str) -> str:
        """The id of a chat's channel, which files and history need. It is known already if we have posted there."""
        if chat in self._channel_ids or chat[0] in "CGD":
            return self._channel_ids.get(chat, chat)
        if chat[0] != "#":
            return str(self.call("conversations.open", users=chat)["channel"]["id"])
        for channel in self._channels():
            if channel["name"] == chat[1:]:
                return str(channel["id"])
        raise Refused(f"the bot is not in {chat}", _FIXES["not_in_channel"])

    def _channels(self) -> Iterator[dict[str, Any]]:
        """The channels that the bot is in."""
        cursor, kinds = "", "public_channel,private_channel"
        for _ in range(_MAX_PAGES):
            page = self.call(
                "users.conversations", types=kinds, exclude_archived="true", limit="200", cursor=cursor
            )
            yield from page["channels"]
            cursor = page.get("response_metadata", {}).get("next_cursor")
            if not cursor:
                return

    def socket_url(self) -> str:
        """A new address for Socket Mode. It is good for one connection."""
        try:
            return str(self._request("apps.connections.open", self.credentials["SLACK_APP_TOKEN"], {})["url"])
        except Refused as error:
            if error.cause.endswith((*_BAD_TOKEN, "missing_scope")):
                raise Refused(error.cause, _APP_TOKEN_FIX) from None
            raise

    def call(self, method: str, **fields: str) -> dict[str, Any]:
        return self._request(method, self.credentials["SLACK_BOT_TOKEN"], fields)

    def _request(self, method: str, token: str, fields: Mapping[str, str]) -> dict[str, Any]:
        server = self.credentials.get("SLACK_API_URL", "https://slack.com/api").rstrip("/")
        headers = {"Authorization": f"Bearer {token}"}
        form = {name: value for name, value in fields.items() if value}
        answer = http.request("POST", f"{server}/{method}", headers=headers, data=form)
        body = answer.json()
        if body.get("ok") is True:
            return body
        if "error" not in body:
            if 400 <= answer.status < 500 and answer.status not in (408, 425, 429):
                raise Refused(f"HTTP {answer.status}, and not from Slack", _FIXES["unknown_method"])
            answer.check()
            raise TryLater("the answer is not Slack's", unsure=True)

        error = str(body["error"])
        cause = f"Slack says {error}"
        if error in (*_TEMPORARY, *_UNSURE) or answer.status == 429 or answer.status >= 500:
            raise TryLater(cause, after=answer.retry_after, unsure=error in _UNSURE)
        if error == "missing_scope":
            scope = body.get("needed", f"that {method} needs")
            raise Refused(
                cause, f"Add the bot scope {scope} on the app's OAuth & Permissions page, and reinstall it."
            )
        raise Refused(
            cause, _FIXES.get(error, "Check the target, and that the workspace lets the bot post there.")
        )
