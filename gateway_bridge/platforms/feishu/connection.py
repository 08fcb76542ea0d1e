"""Feishu's "long connection": a WebSocket that pushes an app's events, and repeats those that are not acknowledged."""

import base64
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, urlsplit

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platforms.feishu.app import TOO_MANY_CONNECTIONS, TOO_MANY_FIX, FeishuApp
from gateway_bridge.platforms.feishu.frame import Frame
from gateway_bridge.receiving import socket as _socket

_PING_SECONDS = 120  # unless the server names another interval
_MAX_UNANSWERED = 2
_MAX_INCOMPLETE = 100
_SOCKET_PING_SECONDS = 20  # the WebSocket's own, which find a dead link sooner


class FeishuConnection:
    def __init__(self, socket: _socket.Socket, service: int, settings: Mapping[str, Any]) -> None:
        self._socket, self._ping = socket, Frame.ping(service).encode()
        self._interval = settings.get("PingInterval") or _PING_SECONDS
        self._pinged, self._unanswered = float("-inf"), 0
        self._pieces: dict[str, dict[int, bytes]] = {}

    def receive(self) -> Frame | None:
        """Pings if that is due, and returns any pong or whole event. Raises ValueError for a bad frame."""
        if time.monotonic() - self._pinged >= self._interval:
            if self._unanswered >= _MAX_UNANSWERED:
                raise TryLater("the long connection has stopped answering pings")
            self._socket.send(self._ping)
            self._pinged, self._unanswered = time.monotonic(), self._unanswered + 1
        data = self._socket.receive_bytes()
        if data is None:
            return None
        frame = Frame.decode(data)
        self._unanswered = 0
        if frame.is_data:
            if frame.headers.get("type") not in ("event", "card"):
                return None
            return self._assemble(frame)
        if frame.headers.get("type") != "pong":
            return None
        self._interval = json.loads(frame.payload or b"{}").get("PingInterval") or self._interval
        return frame

    def acknowledge(self, frame: Frame, seconds: float, answer: object = None) -> None:
        body: dict[str, object] = {"code": 200}
        if answer:
            body["data"] = base64.b64encode(json.dumps(answer).encode()).decode()
        headers = frame.headers | {"biz_rt": str(round(seconds * 1000))}
        self._socket.send(replace(frame, headers=headers, payload=json.dumps(body).encode()).encode())

    def _assemble(self, frame: Frame) -> Frame | None:
        """A large event comes in pieces, in any order. Returns the whole event once its last piece is there."""
        name, count = frame.headers.get("message_id", ""), int(frame.headers.get("sum", 1))
        pieces = self._pieces.setdefault(name, {})
        pieces[int(frame.headers.get("seq", 0))] = frame.payload
        if len(pieces) >= count:
            del self._pieces[name]
            return replace(frame, payload=b"".join(pieces[index] for index in sorted(pieces)))
        if len(self._pieces) > _MAX_INCOMPLETE:
            del self._pieces[next(iter(self._pieces))]
        return None


@contextmanager
def connect(app: FeishuApp) -> Iterator[FeishuConnection]:
    endpoint = app.endpoint()
    try:
        service = int(parse_qs(urlsplit(endpoint["URL"]).query).get("service_id", [""])[0])
    except ValueError:
        raise TryLater("the address of the long connection names no service") from None
    with _socket.connect(endpoint["URL"], ping_seconds=_SOCKET_PING_SECONDS, refusal=_refusal) as socket:
        yield FeishuConnection(socket, service, endpoint.get("ClientConfig") or {})


def _refusal(status: int, headers: Mapping[str, str]) -> Refused | TryLater:
    lowered = {name.lower(): value for name, value in headers.items()}
    cause = f"the long connection was refused: {lowered.get('handshake-msg', f'HTTP {status}')}"
    if lowered.get("handshake-autherrcode") == str(TOO_MANY_CONNECTIONS):
        return Refused(cause, TOO_MANY_FIX)
    if lowered.get("handshake-status") == "403":
        return Refused(cause, "Use a custom app that is enabled, and check its list of IP addresses.")
    return TryLater(cause)
