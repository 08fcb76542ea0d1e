"""A WebSocket connection, on which the receivers of Discord, Slack and Feishu listen.

We speak those three protocols ourselves, because the platforms' SDKs add 17 to 162 MB.
"""

import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from threading import Event
from typing import TYPE_CHECKING, Any

from gateway_bridge.platform import Refused, TryLater

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection


HELLO_SECONDS = 20
_TICK_SECONDS = 0.25
_MAX_FRAME_BYTES = 2**25  # Discord describes a whole server in one
_MAX_WAITING_FRAMES = 10_000  # frames that pile up while the inbox blocks; beyond them, pings go unanswered


class Closed(TryLater):
    """The WebSocket has closed. `code` is its close code, if the server sent one."""

    def __init__(self, code: int | None) -> None:
        if code:
            super().__init__(f"the connection was closed with code {code}")
        else:
            super().__init__("the connection broke")
        self.code = code


class Socket:
    """Carries JSON objects, or bytes."""

    def __init__(self, connection: "ClientConnection") -> None:
        self._connection = connection

    def receive_bytes(self, *, wait: bool = True) -> bytes | None:
        """The next frame, or None if none is there just now. Raises Closed after the last frame of a closed socket."""
        from websockets.exceptions import ConnectionClosed

        try:
            return self._connection.recv(_TICK_SECONDS if wait else 0, decode=False)
        except TimeoutError:
            return None
        except ConnectionClosed as error:
            raise Closed(error.rcvd.code if error.rcvd else None) from None

    def receive(self, *, wait: bool = True) -> dict[str, Any] | None:
        """Like `receive_bytes`, for a frame that holds a JSON object."""
        data = self.receive_bytes(wait=wait)
        if data is None:
            return None
        try:
            frame = json.loads(data)
        except ValueError:
            frame = None
        if not isinstance(frame, dict):
            raise TryLater("the socket sent something that is no JSON object")
        return frame

    def hello(self, stop: Event) -> dict[str, Any] | None:
        """The first frame, or None if `stop` is set first."""
        deadline = time.monotonic() + HELLO_SECONDS
        while not stop.is_set():
            frame = self.receive()
            if frame:
                return frame
            if time.monotonic() > deadline:
                raise TryLater("the socket opened, and then stayed silent")
        return None

    def send(self, frame: dict[str, Any] | bytes) -> None:
        """Does nothing if the socket has closed. It may still hold frames, so `receive` reports that after them."""
        from websockets.exceptions import ConnectionClosed

        with suppress(ConnectionClosed):
            self._connection.send(frame if isinstance(frame, bytes) else json.dumps(frame))


def _no_connection(status: int, _: Mapping[str, str]) -> TryLater:
    return TryLater(f"no WebSocket connection (HTTP {status})")


@contextmanager
def connect(
    url: str,
    *,
    ping_seconds: float | None = None,
    close_code: int = 1000,
    refusal: Callable[[int, Mapping[str, str]], Refused | TryLater] = _no_connection,
) -> Iterator[Socket]:
    """Opens a WebSocket. `refusal` makes the error for a refused handshake, from its status and headers."""
    from websockets.exceptions import InvalidStatus, WebSocketException
    from websockets.sync import client

    quiet = logging.getLogger(f"{__name__}.frames")
    quiet.setLevel(logging.CRITICAL)  # it would log the URL and each frame, and some hold a token
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(
                client.connect(
                    url,
                    ping_interval=ping_seconds,
                    close_timeout=2,
                    max_size=_MAX_FRAME_BYTES,
                    max_queue=_MAX_WAITING_FRAMES,
                    logger=quiet,
                )
            )
        except InvalidStatus as error:
            raise refusal(error.response.status_code, dict(error.response.headers.raw_items())) from None
        except (OSError, WebSocketException, ValueError, ImportError) as error:  # SOCKS needs a module
            reason = getattr(error, "strerror", None) or type(error).__name__  # its text may hold the URL
            raise TryLater(
                f"no WebSocket connection ({reason}); a firewall or proxy must let one through"
            ) from None
        stack.callback(connection.close, close_code)
        yield Socket(connection)
