"""The stand-in for Discord, with its gateway and its history."""

import json
import time
from collections import defaultdict

from tests.gateway_bridge.platforms.discord import (
    CHANNEL,
    DIRECT,
    FORBIDDEN,
    PERSON,
    SERVER,
    TOKEN,
    Discord,
    error,
)
from tests.gateway_bridge.platforms.discord_and_slack import WithSocket, send
from tests.gateway_bridge.platforms.standin import Reply

BOT, ROLE = "777777777777777777", "888888888888888888"
ADA = {"id": PERSON, "username": "ada", "global_name": "Ada"}
ITSELF = {"id": BOT, "username": "Wakeline", "bot": True}
_CONTENT = 1 << 15
_INTENTS = {"MESSAGE_CREATE": (1 << 9, 1 << 12), "TYPING_START": (1 << 11, 1 << 14)}  # in a server; direct


class Gateway(WithSocket, Discord):
    def __init__(self):
        super().__init__(time.time)
        self.history, self.session, self.heartbeats = defaultdict(list), None, []
        self.identifies, self.resumes, self.remaining, self.heartbeat_ms = 0, 0, 1000, 41_250
        self.content_allowed = self.answers_heartbeats = True
        self.history_failures, self.resume_url = [], None
        self._last_id = 0

    def write(self, content, channel=CHANNEL, author=ADA, age=0, **fields):
        with self._lock:
            made = (int((time.time() - age) * 1000) + 1 - 1_420_070_400_000) << 22
            self._last_id = max(self._last_id + 1, made)
            message = {"id": str(self._last_id), "channel_id": channel, "type": 0, "author": author}
            message |= {"content": content, "mentions": [], "mention_roles": [], "attachments": [], **fields}
            self.history[channel].append(message)
            self.dispatch("MESSAGE_CREATE", message)
        return message

    def dispatch(self, name, event):
        if not self.session:
            return
        if name in _INTENTS:
            direct = event["channel_id"] == DIRECT
            if not self.session["intents"] & _INTENTS[name][direct]:
                return
            if not direct:
                event = event | {"guild_id": SERVER}
                event |= {} if self.session["intents"] & _CONTENT else {"content": ""}
        events = self.session["events"]
        events.append({"op": 0, "t": name, "s": len(events) + 1, "d": event})
        send(self.connection, events[-1])

    def talk(self, connection):
        assert connection.request.path.endswith("/?v=10&encoding=json")
        send(connection, {"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}})
        try:
            for raw in connection:
                frame = json.loads(raw)
                with self._lock:
                    code = self._take(connection, frame["op"], frame["d"])
                if code:
                    connection.close(code)
        finally:
            if connection.close_code in (1000, 1001) and self.connection is connection:
                self.session = None

    def _take(self, connection, op, data):
        if op == 1:
            self.heartbeats.append(data)
            return send(connection, {"op": 11}) if self.answers_heartbeats else None
        if op not in (2, 6):
            return 4001
        if self.connection is connection:
            return 4005
        if data["token"] != TOKEN:
            return 4004
        if op == 6:
            if not self.session or data["session_id"] != self.session["id"]:
                return send(connection, {"op": 9, "d": False})
            if data["seq"] > len(self.session["events"]):
                return 4007
            self.connection, self.resumes = connection, self.resumes + 1
            for event in self.session["events"][data["seq"] :]:
                send(connection, event)
            return self.dispatch("RESUMED", {})
        assert set(data["properties"]) == {"os", "browser", "device"}
        self.identifies, self.remaining = self.identifies + 1, self.remaining - 1
        if data["intents"] & _CONTENT and not self.content_allowed:
            return 4014
        self.connection = connection
        self.session = {"id": f"s{self.identifies}", "intents": data["intents"], "events": []}
        url = self.resume_url or f"{self.socket_url}/resume"
        return self.dispatch(
            "READY", {"session_id": self.session["id"], "resume_gateway_url": url, "user": ITSELF}
        )

    def answer(self, request):
        if request.method != "GET" or request.headers["Authorization"] != f"Bot {TOKEN}":
            return super().answer(request)
        match request.path.split("/")[3:]:
            case "gateway", "bot":
                limit = {"total": 1000, "remaining": self.remaining, "reset_after": 3_600_000}
                return Reply({"url": self.socket_url, "shards": 1, "session_start_limit": limit})
            case "channels", channel, "messages":
                if self.history_failures:
                    return self.history_failures.pop(0)
                if channel == FORBIDDEN:
                    return error(403, 50001, "Missing Access")
                after, limit = int(request.query["after"]), int(request.query["limit"])
                assert 1 <= limit <= 100
                return Reply([one for one in self.history[channel] if int(one["id"]) > after][:limit][::-1])
            case "guilds", _, "roles":
                return Reply([{"id": "9"}, {"id": ROLE, "tags": {"bot_id": BOT}}])
        return super().answer(request)
