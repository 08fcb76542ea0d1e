"""Keeps idle supervisors for reuse, and gets new ones from the fork server.

The worker knows a supervisor only by its socket. Closing the socket ends the supervisor and its command.
"""

import errno
import os
import socket
import subprocess
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

from worker.sandbox.helper_process import blocking_pair, start_module
from worker.sandbox.host import wire

_IDLE_SECONDS = 60


class SupervisorPool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        # Each idle supervisor, with the time when it was given back. The oldest is first.
        self._idle: deque[tuple[socket.socket, float]] = deque()
        self._closed = False
        self._fork_server_lock = Lock()
        self._fork_server: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def send(self, order: wire.Order, fds: Sequence[int]) -> socket.socket:
        """Gives the order to an idle supervisor or to a new one, and returns that supervisor."""
        while supervisor := self._take_idle():
            with suppress(ConnectionError):  # it has died while it was idle
                return _sent_to(supervisor, order, fds)
        return _sent_to(self._new_supervisor(), order, fds)

    def _new_supervisor(self) -> socket.socket:
        with self._fork_server_lock:
            try:
                return self._fork()
            except ConnectionError:  # someone killed the fork server
                self._end_fork_server()
                return self._fork()

    def give_back(self, supervisor: socket.socket) -> None:
        with self._lock:
            if self._closed:
                supervisor.close()
            else:
                self._idle.append((supervisor, time.monotonic()))

    def drop_idle(self, seconds: float = _IDLE_SECONDS) -> None:
        with self._lock:
            while self._idle:
                supervisor, idle_since = self._idle[0]
                if time.monotonic() - idle_since < seconds:
                    break
                self._idle.popleft()
                supervisor.close()

    def close(self) -> None:
        self._closed = True
        self.drop_idle(0)
        with self._fork_server_lock:
            self._end_fork_server()

    def _take_idle(self) -> socket.socket | None:
        with self._lock:
            if not self._idle:
                return None
            supervisor, _ = self._idle.pop()
            return supervisor

    def _fork(self) -> socket.socket:
        if self._fork_server is None:
            self._fork_server = start_module("worker.sandbox.host.fork_server", str(self._folder))
        _, fork_server = self._fork_server
        ours, theirs = blocking_pair()
        with theirs:  # open until the answer: macOS can lose a descriptor that is closed on its way
            try:
                socket.send_fds(fork_server, [b"+"], [theirs.fileno()])
                answer = fork_server.recv(1)
                code = answer[0] if answer else errno.ECONNRESET
                if code:
                    raise OSError(code, os.strerror(code))
            except OSError:
                ours.close()
                raise
        return ours

    def _end_fork_server(self) -> None:
        if self._fork_server:
            process, channel = self._fork_server
            self._fork_server = None
            channel.close()
            process.kill()
            process.wait()


def _sent_to(supervisor: socket.socket, order: wire.Order, fds: Sequence[int]) -> socket.socket:
    try:
        wire.send(supervisor, order, fds)
    except BaseException:
        supervisor.close()
        raise
    return supervisor
