"""A supervisor's note on disk of the command that it runs, for a sweep after the worker has died."""

import fcntl
import os
import struct
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from worker.sandbox.host.tree import is_running, kill_unsupervised

_NOTE = struct.Struct("!qd")  # the leader's pid, 0 while idle, and when it started
_SAME_START = 2  # seconds: the system's start times are coarse, and no pid comes round this fast


class PidFile:
    """Locked while its supervisor lives. Never fails: a full disk must not stop the job that clears it."""

    def __init__(self, folder: Path) -> None:
        self._fd, self._path = -1, ""
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            self._fd, self._path = tempfile.mkstemp(dir=folder, prefix="")
            fcntl.flock(self._fd, fcntl.LOCK_EX)

    def note(self, leader: int) -> None:
        with suppress(OSError):
            os.pwrite(self._fd, _NOTE.pack(leader, time.time()), 0)

    def remove(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)


def sweep_pid_files(folder: Path) -> bool:
    """Kill the commands noted in a worker's folder. True once none runs."""
    swept = [_sweep(path) for path in folder.glob("*")]
    if not all(swept):
        return False
    with suppress(OSError):
        folder.rmdir()
    return True


def _sweep(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        leader, started = _NOTE.unpack(file.read().ljust(_NOTE.size, b"\0"))
        if leader and _still_leads(leader, started):
            kill_unsupervised(leader)
            return False
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if leader:  # its supervisor is still stopping the rest
                return False
        path.unlink()
    return True


def _still_leads(leader: int, started: float) -> bool:
    try:
        process = psutil.Process(leader)
        return abs(process.create_time() - started) < _SAME_START and is_running(process)
    except psutil.Error:
        return False
