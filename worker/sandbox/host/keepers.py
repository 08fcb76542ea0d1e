"""The worker's supply of keepers. Each is a socket; closing it ends the keeper and its command."""

import errno
import os
import socket
import subprocess
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from threading import Lock

from worker.sandbox.child import blocking_pair, start_module

_IDLE_SECONDS = 60


class Keepers:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._idle: deque[tuple[socket.socket, float]] = deque()
        self._closed = False
        self._nursery_lock = Lock()
        self._nursery: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def take(self) -> socket.socket:
        while keeper := self._take_idle():
            if _is_waiting(keeper):
                return keeper
            keeper.close()
        with self._nursery_lock:
            try:
                return self._fork()
            except ConnectionError:  # someone killed the nursery
                self._end_nursery()
                return self._fork()

    def give_back(self, keeper: socket.socket) -> None:
        with self._lock:
            if self._closed:
                keeper.close()
            else:
                self._idle.append((keeper, time.monotonic()))

    def drop_idle(self, seconds: float = _IDLE_SECONDS) -> None:
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0][1] >= seconds:
                self._idle.popleft()[0].close()

    def close(self) -> None:
        self._closed = True
        self.drop_idle(0)
        with self._nursery_lock:
            self._end_nursery()

    def _take_idle(self) -> socket.socket | None:
        with self._lock:
            return self._idle.pop()[0] if self._idle else None

    def _fork(self) -> socket.socket:
        self._nursery = self._nursery or start_module("worker.sandbox.host.nursery", str(self._folder))
        nursery = self._nursery[1]
        ours, theirs = blocking_pair()
        with theirs:  # open until the answer: macOS can lose a descriptor that is closed on its way
            try:
                socket.send_fds(nursery, [b"+"], [theirs.fileno()])
                (code,) = nursery.recv(1) or (errno.ECONNRESET,)
                if code:
                    raise OSError(code, os.strerror(code))
            except OSError:
                ours.close()
                raise
        return ours

    def _end_nursery(self) -> None:
        if self._nursery:
            process, channel = self._nursery
            self._nursery = None
            channel.close()
            process.kill()
            process.wait()


def _is_waiting(keeper: socket.socket) -> bool:
    with suppress(ConnectionError):
        try:
            keeper.recv(1, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return True
    return False
