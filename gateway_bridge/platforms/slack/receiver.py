"""Receives from Slack through Socket Mode. What was written while no socket was open is read from history."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from threading import Event
from typing import Any

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platforms.slack.buttons import hand_over_press
from gateway_bridge.platforms.slack.downloads import download_file, files_of
from gateway_bridge.platforms.slack.sender import SlackSender, full_id
from gateway_bridge.receiver import BaseReceiver, Inbox, Incoming, Quote
from gateway_bridge.receiving.cursors import Cursors, home_channel
from gateway_bridge.receiving.fetching import Fetcher
from gateway_bridge.receiving.socket import connect
from wakeline.model.chats import ReplyContext
from wakeline.model.message_extras import ChatFile
from wakeline.model.targets import Target

_PING_SECONDS = 20
_MAX_NAMES = 1000
_MAX_THREADS = 100
# The other subtypes of a message are edits and notices.
_WRITTEN_BY_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def _position(ts: str) -> int:
    """A message's timestamp in microseconds. It is not read as a float, which has too few digits."""
    return int(ts.replace(".", ""))


def _plain(text: str, name_of: Callable[[str], str]) -> str:
    """The text as it was typed, with Slack's markup for mentions, channels and links undone."""

    def shown(match: re.Match[str]) -> str:
        address, label = match.groups("")
        if address[0] == "@":
            return f"@{label or name_of(address[1:])}"
        if address[0] == "#":
            return f"#{label or address[1:]}"
        if address[0] == "!":
            return label or f"@{address[1:]}"
        # Slack makes a link of a bare host or address, with what was typed as its label.
        if label in (address, re.sub(r"^\w+:(//)?", "", address)):
            return label
        if label:
            return f"{label} ({address})"
        return address

    return _MARKUP.sub(shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _thread(message: dict[str, Any]) -> str:
    """The thread that a message was written in. Empty for a thread's first message, which is in the channel."""
    thread = message.get("thread_ts") or ""
    return "" if thread == message["ts"] else thread


class _SlackChats:
    """Hands Slack's events and history to the inbox. Each channel and each thread has its own cursor."""

    def __init__(self, adapter: SlackSender, inbox: Inbox, stop: Event) -> None:
        self._adapter, self._inbox = adapter, inbox
        self._bot = adapter.call("auth.test")["user_id"]
        self._mention = re.compile(rf"<@{self._bot}(?:\|[^>]*)?>[ \t]*")
        self.cursors = Cursors(inbox, stop, lambda seconds: int(seconds * 1e6), self._read_page)
        self._home: dict[str, str] = {}  # the home channel as jobs name it, by its id
        # For each chat whose history is being read: Slack's cursor for the next page, and the messages so far.
        self._unfinished_reads: dict[str, tuple[str, list[dict[str, Any]]]] = {}
        self._known_name = lru_cache(_MAX_NAMES)(self._ask_name)
        self._known_thread_start = lru_cache(_MAX_THREADS)(self._ask_thread_start)
        found = home_channel("slack", adapter, adapter.channel_id)
        if found:
            channel, home = found
            self._home[channel] = home.chat
            self.cursors.pin(channel)
            if home.thread:
                self.cursors.pin(f"{channel}:{home.thread}")

    def event(self, event: dict[str, Any]) -> None:
        if event.get("subtype") == "message_changed":
            # Slack also reports a change when a link gets its preview, or a thread a reply.
            message = event.get("message", {})
            if "edited" in message and message.get("text") != event.get("previous_message", {}).get("text"):
                self._hand_over(event["channel"], message, is_edit=True)
            return
        if event.get("type") not in ("message", "app_mention") or event.get("hidden"):
            return
        if "edited" in event:  # an edit can bring an app_mention
            return
        channel, position = event["channel"], _position(event["ts"])
        thread = _thread(event)
        chat = f"{channel}:{thread}" if thread else channel
        self.cursors.catch_up(channel)
        gap = self.cursors.gap(channel)
        if gap is not None:
            self.cursors.follow(chat, gap)
        self.cursors.catch_up(chat)
        self._hand_over(channel, event)
        self.cursors.note_live_message(chat, position)
        if thread:
            self.cursors.note_live_message(channel, position)

    def command(self, command: dict[str, Any]) -> None:
        user = command["user_id"]
        self._inbox.message(
            Incoming(
                id=command["trigger_id"],
                chat=self._chat(command["channel_id"], "", user),
                sender=user,
                sender_name=command.get("user_name") or user,
                text=f"{command['command']} {_plain(command.get('text', ''), self._name)}".strip(),
                addressed=True,
            )
        )

    def _read_page(self, chat: str, position: int, size: int) -> bool:
        """A channel's history comes newest first, so nothing is handed over before its last page."""
        channel, _, thread = chat.partition(":")
        cursor, earlier = self._unfinished_reads.get(chat, ("", []))
        fields = {"channel": channel, "limit": str(size), "cursor": cursor}
        if thread:
            oldest = f"{position // 10**6}.{position % 10**6:06}"
            page = self._adapter.call("conversations.replies", ts=thread, oldest=oldest, **fields)
        else:
            page = self._adapter.call("conversations.history", **fields)
        messages = earlier + page["messages"]
        cursor = page.get("response_metadata", {}).get("next_cursor")
        # A channel's history leaves out replies. So some older messages are read too, since they tell which
        # threads have new ones.
        older = [message for message in messages if _position(message["ts"]) <= position]
        if cursor and (thread or len(older) < size // 2):
            self._unfinished_reads[chat] = cursor, messages
            return False
        self._unfinished_reads.pop(chat, None)
        newest = position
        for message in sorted(messages, key=lambda message: _position(message["ts"])):
            if not thread and _position(message.get("latest_reply", "0")) > position:
                self.cursors.follow(f"{channel}:{message['ts']}", position)
            if _position(message["ts"]) > position and message["ts"] != thread:
                self._hand_over(channel, message)
                newest = _position(message["ts"])
        if newest > position:
            self.cursors.move(chat, newest)
        return True

    def _hand_over(self, channel: str, message: dict[str, Any], *, is_edit: bool = False) -> None:
        user = message.get("user")
        if not user or user in (self._bot, "USLACKBOT") or message.get("bot_id"):
            return
        if message.get("subtype") not in _WRITTEN_BY_PEOPLE:
            return
        text, mentions = self._mention.subn("", message.get("text", ""))
        shared = (
            f"[forwarded: {_plain(other.get('text', ''), self._name)}]"
            for other in message.get("attachments", ())
            if other.get("is_share")
        )
        thread = _thread(message)  # Slack has no other kind of reply
        self._inbox.message(
            Incoming(
                id=message["ts"],  # the one id that `message`, `app_mention` and the history share
                chat=self._chat(channel, thread, user),
                sender=user,
                sender_name=self._name(user),
                text=" ".join([_plain(text, self._name).strip(), *shared]).strip(),
                addressed=channel[0] == "D" or mentions > 0 or message.get("parent_user_id") == self._bot,
                reply_context=ReplyContext(thread_start=full_id(channel, thread) if thread else None),
                files=files_of(message),
                quote=self._thread_start(channel, thread),
                is_edit=is_edit,
            )
        )

    def _thread_start(self, channel: str, thread: str) -> Quote | None:
        """The thread's first message. If Slack does not give it, the reply goes on without."""
        if thread:
            with suppress(Refused, TryLater):
                return self._known_thread_start(channel, thread)
        return None

    def _ask_thread_start(self, channel: str, thread: str) -> Quote | None:
        page = self._adapter.call("conversations.replies", channel=channel, ts=thread, limit="1")
        if not page["messages"]:
            return None
        first = page["messages"][0]
        return Quote(_plain(first.get("text", ""), self._name), first.get("user", ""), files_of(first))

    def _chat(self, channel: str, thread: str, person: str) -> Target:
        """The chat, spelled as jobs name it, so that their messages and the replies share a transcript."""
        if channel in self._home:
            return Target("slack", self._home[channel], thread)
        if channel.startswith("D"):  # a direct chat
            return Target("slack", person, thread)
        return Target("slack", channel, thread)

    def _name(self, user: str) -> str:
        with suppress(TryLater):
            return self._known_name(user)
        return user

    def _ask_name(self, user: str) -> str:
        try:
            found = self._adapter.call("users.info", user=user)["user"]
        except Refused:  # the scope users:read is optional
            return user
        return str(found.get("profile", {}).get("display_name") or found.get("real_name") or user)


class SlackReceiver(BaseReceiver):
    needs = {"SLACK_APP_TOKEN": "an app-level token (xapp-...) from the app's Basic Information page"}

    @property
    def bot(self) -> str:
        return self.credentials["SLACK_BOT_TOKEN"]

    def download(self, file: ChatFile, fetcher: Fetcher) -> None:
        download_file(SlackSender(self.credentials), file.source, fetcher)

    def run(self, inbox: Inbox, stop: Event) -> None:
        adapter = SlackSender(self.credentials)
        chats = _SlackChats(adapter, inbox, stop)
        with connect(adapter.socket_url(), ping_seconds=_PING_SECONDS) as socket:
            # History is read only after the hello, so that no message falls between it and the socket.
            frame = socket.hello(stop)
            while not stop.is_set():
                match frame:
                    case None:
                        chats.cursors.step()
                    case {"type": "hello"}:
                        inbox.connected()
                    case {"type": "disconnect", "reason": "link_disabled"}:
                        raise Refused("Socket Mode is off", "Turn it on, on the app's Socket Mode page.")
                    case {"type": "disconnect"}:
                        return
                    case {"type": "events_api", "payload": {"event": event}}:
                        chats.event(event)
                    case {"type": "slash_commands", "payload": command}:
                        chats.command(command)
                    case {"type": "interactive", "payload": {"type": "block_actions"} as payload}:
                        hand_over_press(adapter.call, inbox, payload)
                if frame and "envelope_id" in frame:
                    socket.send({"envelope_id": frame["envelope_id"]})
                frame = socket.receive(wait=not chats.cursors.busy)
