"""The messages between a worker and its supervisors. Both ends are our own processes, so they are pickled."""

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
    """A command to run. The write ends of stdout and stderr come with it, and with `keep_children` the read ends."""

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
    reusable: bool  # whether the supervisor takes another order


Message = Order | ProcessStarted | Finished


def send(peer: socket.socket, message: Message, fds: Sequence[int] = ()) -> None:
    body = pickle.dumps(message)
    data = (_LENGTH.pack(_LENGTH.size + len(body)) + body).ljust(_LEAST_BYTES)
    sent = 0
    if fds:
        sent = socket.send_fds(peer, [data], fds)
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
    """Reads on after `start` until there are `length` bytes."""
    data = bytearray(start)
    while len(data) < length:
        more = peer.recv(length - len(data))
        if not more:
            raise EOFError
        data += more
    return data
