"""The connection to a container's stdin, stdout and stderr."""

import socket
import struct
from contextlib import suppress
from typing import Any

from worker.sandbox.command import Stream

_HEADER = struct.Struct("!BxxxI")  # the engine's framing: which stream, and how many bytes
_SEND_SECONDS = 30


class Attachment:
    def __init__(self, handle: Any) -> None:
        """Takes what the SDK's attach_socket returns: a socket, or a file on top of one.

        The SDK has no public way to write to that file or to free its connection, hence `_sock` and `_response`.
        """
        self._handle = handle
        self._socket: socket.socket = getattr(handle, "_sock", handle)
        self._buffer = bytearray()

    def send(self, data: bytes) -> None:
        """Writes to stdin. It does not raise: a broken connection shows at the next `receive`."""
        try:
            self._socket.settimeout(_SEND_SECONDS)
            self._socket.sendall(data)
        except OSError:
            self._hang_up()

    def receive(self, seconds: float) -> list[tuple[Stream, bytes]]:
        """What arrives within the time, if anything. Raises EOFError once the container has gone."""
        try:
            self._socket.settimeout(seconds)
            data = self._socket.recv(2**16)
        except TimeoutError:
            return []
        except OSError:
            raise EOFError from None
        if not data:
            raise EOFError
        self._buffer += data
        frames: list[tuple[Stream, bytes]] = []
        while len(self._buffer) >= _HEADER.size:
            stream, length = _HEADER.unpack_from(self._buffer)
            end = _HEADER.size + length
            if len(self._buffer) < end:
                break
            name: Stream = "stdout" if stream == 1 else "stderr"
            frames.append((name, bytes(self._buffer[_HEADER.size : end])))
            del self._buffer[:end]
        return frames

    def close(self) -> None:
        self._hang_up()
        for part in (getattr(self._handle, "_response", self._handle), self._socket):
            with suppress(OSError, ValueError):
                part.close()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
