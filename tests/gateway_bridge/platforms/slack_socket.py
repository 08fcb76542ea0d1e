"""The stand-in for Slack, with Socket Mode and its history."""

import json
import time
from collections import defaultdict

from tests.gateway_bridge.platforms.discord_and_slack import WithSocket, send
from tests.gateway_bridge.platforms.slack import CHANNEL, PERSON, TOKEN, Slack, error
from tests.gateway_bridge.platforms.standin import Reply

APP_TOKEN, BOT = "xapp-stand-in-Wv7pQ2rT", "U0WAKELINE"


class SocketMode(WithSocket, Slack):
    """What is written while no socket is open is only in the history."""

    def __init__(self):
        super().__init__(time.time)
        self.credentials["SLACK_APP_TOKEN"] = APP_TOKEN
        self.history, self.unacknowledged, self.history_failures = defaultdict(list), {}, []
        self._tickets, self._last, self._envelopes = set(), 0, 0

    def write(self, text, channel=CHANNEL, thread=None, age=0, **fields):
        with self._lock:
            self._last = max(self._last + 1, int((time.time() - age) * 1e6))
            ts = f"{self._last // 10**6}.{self._last % 10**6:06}"
            message = {"type": "message", "user": PERSON, "text": text, "ts": ts, **fields}
            if thread:
                thread |= {"thread_ts": thread["ts"], "latest_reply": ts}
                message |= {"thread_ts": thread["ts"], "parent_user_id": thread["user"]}
            self.history[channel].append(message)
            event = message | {"channel": channel}
            self.push(
                "events_api", {"event": event | {"channel_type": "im" if channel[0] == "D" else "channel"}}
            )
            if f"<@{BOT}>" in text and channel[0] != "D":
                self.push("events_api", {"event": event | {"type": "app_mention"}})
        return message

    def push(self, kind, payload):
        if self.connection:
            self._envelopes += 1
            envelope = {"type": kind, "envelope_id": f"e{self._envelopes}", "payload": payload}
            self.unacknowledged[envelope["envelope_id"]] = envelope
            send(self.connection, envelope)

    def retry(self):
        for envelope in list(self.unacknowledged.values()):
            send(self.connection, envelope | {"retry_attempt": 1, "retry_reason": "timeout"})

    def talk(self, connection):
        self._tickets.remove(connection.request.path)
        with self._lock:
            self.connection = connection
            send(connection, {"type": "hello", "num_connections": 1})
        try:
            for raw in connection:
                self.unacknowledged.pop(json.loads(raw)["envelope_id"], None)
        finally:
            if self.connection is connection:
                self.connection = None

    def answer(self, request):
        if not request.path.endswith("/apps.connections.open"):
            return super().answer(request)
        token = request.headers["Authorization"].removeprefix("Bearer ")
        if token != APP_TOKEN:
            return error("not_allowed_token_type" if token == TOKEN else "invalid_auth")
        self._tickets.add(ticket := f"/link/?ticket=T1cket{len(self.requests)}")
        return Reply({"ok": True, "url": self.socket_url + ticket})

    def auth_test(self, fields):
        return super().auth_test(fields) | {"user_id": BOT}

    def users_info(self, fields):
        return {"user": {"real_name": "Ada Lovelace", "profile": {"display_name": "Ada"}}}

    def conversations_history(self, fields):
        everything = self.history[fields["channel"]]
        return self._page([one for one in everything[::-1] if "parent_user_id" not in one], fields)

    def conversations_replies(self, fields):
        parent, *replies = (
            one for one in self.history[fields["channel"]] if one.get("thread_ts") == fields["ts"]
        )
        return self._page([parent, *(one for one in replies if one["ts"] > fields.get("oldest", ""))], fields)

    def _page(self, messages, fields):
        if self.history_failures:
            return self.history_failures.pop(0)
        start = int(fields.get("cursor", 0))
        end = start + int(fields["limit"])
        more = {"response_metadata": {"next_cursor": str(end)}} if end < len(messages) else {}
        return {"messages": messages[start:end], "has_more": bool(more), **more}
