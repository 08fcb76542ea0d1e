"""Receives from Discord through its gateway, a WebSocket. What the gateway does not replay is read from history."""

import json
import random
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from enum import IntEnum
from threading import Event, Thread
from typing import Any

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platforms.discord.buttons import hand_over_press
from gateway_bridge.platforms.discord.chats import DiscordChats, Session
from gateway_bridge.platforms.discord.sender import TOKEN_FIX, DiscordSender
from gateway_bridge.receiver import BaseReceiver, Inbox
from gateway_bridge.receiving.fetching import Fetcher
from gateway_bridge.receiving.socket import Closed, Socket, connect
from wakeline.model.message_extras import ChatFile

# Servers, their messages and typing, direct messages and their typing, Message Content
_INTENTS = 1 << 0 | 1 << 9 | 1 << 11 | 1 << 12 | 1 << 14 | 1 << 15
_KEEP_SESSION = 4000  # closing with 1000 or 1001 would end it
_SESSION_OVER = (4003, 4007, 4009)
# Discord resets the token of a bot that identifies over 1,000 times a day. The slow pace stays under that.
_IDENTIFY_SECONDS = 5
_SLOW_IDENTIFY_SECONDS = 120
_QUICK_IDENTIFIES = 20  # after this many in a day, the slow pace applies
_SPARE_IDENTIFIES = 10  # these are never used
_REFUSALS = {
    4004: ("Discord does not know the token", TOKEN_FIX),
    4011: ("the bot is in too many servers for one connection", "Give Wakeline a bot of its own."),
    **dict.fromkeys((4010, 4012, 4013), ("Discord no longer takes this way to connect", "Update Wakeline.")),
    4014: (
        "the bot may not read what people write",
        "Turn on Message Content Intent on the Bot page of Discord's developer portal.",
    ),
}


class _Op(IntEnum):
    DISPATCH = 0
    HEARTBEAT = 1
    IDENTIFY = 2
    RESUME = 6
    RECONNECT = 7
    INVALID_SESSION = 9
    HELLO = 10
    HEARTBEAT_ACK = 11


class _HeartbeatSender:
    """Sends the gateway's heartbeats from a thread of its own, since the inbox can hold up the thread that reads."""

    def __init__(self, socket: Socket, session: Session, seconds: float) -> None:
        self._socket, self._session, self._seconds = socket, session, seconds
        self._unanswered = 0

    @property
    def is_unanswered(self) -> bool:
        """Whether Discord has stopped answering. Ask only when no frame is waiting, since one may be the answer."""
        return self._unanswered > 2

    def beat(self) -> None:
        self._socket.send({"op": _Op.HEARTBEAT, "d": self._session.sequence})

    def answered(self) -> None:
        self._unanswered = 0

    @contextmanager
    def beating(self) -> Iterator[None]:
        done = Event()
        Thread(target=self._run, args=(done,), name="discord-heartbeat", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _run(self, done: Event) -> None:
        pause = self._seconds * random.random()  # Discord asks for the jitter
        while not done.wait(pause):
            self._unanswered += 1
            self.beat()
            pause = self._seconds


class _Gateway:
    """One connection to Discord's gateway."""

    def __init__(self, adapter: DiscordSender, inbox: Inbox, stop: Event) -> None:
        self._adapter, self._inbox, self._stop = adapter, inbox, stop
        self._session = Session(**json.loads(inbox.cursors().get("session", "{}")))
        self._chats = DiscordChats(adapter, inbox, stop, self._session)
        self._live = False

    def run(self) -> None:
        url = self._session.url or self._new_url()
        if self._stop.is_set():
            return
        with ExitStack() as stack:
            try:
                socket = stack.enter_context(
                    connect(f"{url.rstrip('/')}/?v=10&encoding=json", close_code=_KEEP_SESSION)
                )
                hello = socket.hello(self._stop)
            except TryLater:
                self._session.url = ""  # that host may be gone for good; the next try asks for another
                self._save()
                raise
            if hello is None:
                return
            if hello.get("op") != _Op.HELLO:
                raise TryLater("Discord's gateway did not say hello")
            heartbeat = _HeartbeatSender(socket, self._session, hello["d"]["heartbeat_interval"] / 1000)
            self._resume_or_identify(socket)
            stack.enter_context(heartbeat.beating())
            try:
                self._listen(socket, heartbeat)
            except Closed as error:
                if error.code in (*_SESSION_OVER, *_REFUSALS):
                    self._end_session()
                if error.code in _REFUSALS:
                    raise Refused(*_REFUSALS[error.code]) from None
                raise

    def _new_url(self) -> str:
        """Asks for the gateway's address. If a new session is needed, it first waits until the bot may start one."""
        gateway = self._adapter.get("/gateway/bot")
        if not self._session.id:
            limit = gateway["session_start_limit"]
            if limit["remaining"] <= _SPARE_IDENTIFIES:
                raise TryLater(
                    "the bot has nearly used up its connections for the day; stop any other program with its token",
                    after=limit["reset_after"] / 1000,
                )
            quick = limit["total"] - limit["remaining"] < _QUICK_IDENTIFIES
            pause = _IDENTIFY_SECONDS if quick else _SLOW_IDENTIFY_SECONDS
            since = time.time() - float(self._inbox.cursors().get("identified", 0))
            self._stop.wait(max(0, pause - max(0, since)))
        return str(gateway["url"])

    def _resume_or_identify(self, socket: Socket) -> None:
        token, session = self._adapter.token, self._session
        if session.id:
            resume = {"token": token, "session_id": session.id, "seq": session.sequence}
            socket.send({"op": _Op.RESUME, "d": resume})
        else:
            self._inbox.save_cursor("identified", str(time.time()))
            client = {"os": sys.platform, "browser": "wakeline", "device": "wakeline"}
            socket.send(
                {"op": _Op.IDENTIFY, "d": {"token": token, "intents": _INTENTS, "properties": client}}
            )

    def _listen(self, socket: Socket, heartbeat: _HeartbeatSender) -> None:
        cursors = self._chats.cursors
        while not self._stop.is_set():
            # History is read only once the gateway is live, so that no message falls between the two.
            frame = socket.receive(wait=not (self._live and cursors.busy))
            if frame is None:
                if heartbeat.is_unanswered:
                    raise TryLater("Discord stopped answering heartbeats")
                if self._live:
                    cursors.step()
            elif frame["op"] == _Op.DISPATCH:
                self._dispatch(frame["t"], frame["d"], frame["s"])
            elif frame["op"] == _Op.HEARTBEAT:
                heartbeat.beat()
            elif frame["op"] == _Op.HEARTBEAT_ACK:
                heartbeat.answered()
            elif frame["op"] in (_Op.RECONNECT, _Op.INVALID_SESSION):
                if frame["op"] == _Op.INVALID_SESSION and not frame.get("d"):
                    self._end_session()
                return
            self._chats.repeat_typing()

    def _dispatch(self, name: str, event: dict[str, Any], sequence: int | None) -> None:
        session = self._session
        if name == "READY":
            session.id, session.url = event["session_id"], event["resume_gateway_url"]
            session.user = event["user"]["id"]
        if name in ("READY", "RESUMED"):
            self._live = True
            self._inbox.connected()
        elif name == "MESSAGE_CREATE":
            self._chats.message(event)
        elif name == "INTERACTION_CREATE":
            hand_over_press(self._adapter.post, self._inbox, event)
        elif name == "MESSAGE_UPDATE":
            self._chats.edit(event)
        elif name == "TYPING_START" and self._live:  # a replayed one is stale
            self._chats.typing(event)
        session.sequence = sequence or session.sequence
        if name in ("READY", "RESUMED", "MESSAGE_CREATE", "INTERACTION_CREATE"):
            self._save()

    def _end_session(self) -> None:
        self._inbox.save_cursor("session", "{}")

    def _save(self) -> None:
        self._inbox.save_cursor("session", json.dumps(asdict(self._session)))


class DiscordReceiver(BaseReceiver):
    @property
    def bot(self) -> str:
        """A token starts with the bot's id, so the cursors outlive a reset of it."""
        return DiscordSender(self.credentials).token.partition(".")[0]

    def run(self, inbox: Inbox, stop: Event) -> None:
        _Gateway(DiscordSender(self.credentials), inbox, stop).run()

    def download(self, file: ChatFile, fetcher: Fetcher) -> None:
        """The file's address is signed, and so needs no token. It works for a day."""
        answer = fetcher.get(file.source)
        if answer.status in (403, 404):
            raise Refused("Discord no longer has it at that address", "Send it again.")
        answer.check()
