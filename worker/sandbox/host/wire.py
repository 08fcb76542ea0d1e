"""What a worker and its supervisors say to each other. Both ends are our own processes, so it is pickled."""

import pickle
import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from worker.sandbox.command import CommandOutcome

_LENGTH = struct.Struct("!I")
# Shorter messages are padded to this, so that a supervisor's answer takes one read.
_LEAST_BYTES = 256


@dataclass(frozen=True)
class Order:
    """Comes with the write ends of stdout and stderr, and with `keep_children` their read ends too."""

    argv: tuple[str, ...]
    cwd: str
    env: dict[str, str]
    timeout: float
    keep_children: bool


@dataclass(frozen=True)
class ProcessStarted:
    pid: int


@dataclass(frozen=True)
class Finished:
    outcome: CommandOutcome
    reusable: bool


Message = Order | ProcessStarted | Finished


def send(peer: socket.socket, message: Message, fds: Sequence[int] = ()) -> None:
    body = pickle.dumps(message)
    data = (_LENGTH.pack(_LENGTH.size + len(body)) + body).ljust(_LEAST_BYTES)
    sent = socket.send_fds(peer, [data], fds) if fds else 0
    if sent < len(data):
        peer.sendall(data[sent:])


def receive(peer: socket.socket) -> tuple[Message | None, list[int]]:
    """The next message and its descriptors, or None once the other end has gone."""
    try:
        start, fds, _, _ = socket.recv_fds(peer, _LEAST_BYTES, 4)
        head = _fill(peer, start, _LEAST_BYTES)
        (length,) = _LENGTH.unpack_from(head)
        return pickle.loads(_fill(peer, head, length)[_LENGTH.size :]), fds
    except (EOFError, ConnectionError):
        return None, []


def _fill(peer: socket.socket, start: bytes | bytearray, length: int) -> bytearray:
    data = bytearray(start)
    while len(data) < length:
        if not (more := peer.recv(length - len(data))):
            raise EOFError
        data += more
    return data
