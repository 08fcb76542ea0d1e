"""The worker's supply of supervisors. Each is a socket; closing it ends the supervisor and its command."""

import errno
import os
import socket
import subprocess
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from threading import Lock

from worker.sandbox.helper_process import blocking_pair, start_module

_IDLE_SECONDS = 60


class SupervisorPool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._idle: deque[tuple[socket.socket, float]] = deque()
        self._closed = False
        self._fork_server_lock = Lock()
        self._fork_server: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def take(self) -> socket.socket:
        while supervisor := self._take_idle():
            if _is_waiting(supervisor):
                return supervisor
            supervisor.close()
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
            while self._idle and time.monotonic() - self._idle[0][1] >= seconds:
                self._idle.popleft()[0].close()

    def close(self) -> None:
        self._closed = True
        self.drop_idle(0)
        with self._fork_server_lock:
            self._end_fork_server()

    def _take_idle(self) -> socket.socket | None:
        with self._lock:
            return self._idle.pop()[0] if self._idle else None

    def _fork(self) -> socket.socket:
        self._fork_server = self._fork_server or start_module(
            "worker.sandbox.host.fork_server", str(self._folder)
        )
        fork_server = self._fork_server[1]
        ours, theirs = blocking_pair()
        with theirs:  # open until the answer: macOS can lose a descriptor that is closed on its way
            try:
                socket.send_fds(fork_server, [b"+"], [theirs.fileno()])
                (code,) = fork_server.recv(1) or (errno.ECONNRESET,)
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


def _is_waiting(supervisor: socket.socket) -> bool:
    with suppress(ConnectionError):
        try:
            supervisor.recv(1, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return True
    return False
