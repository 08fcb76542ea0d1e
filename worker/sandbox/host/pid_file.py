"""Each supervisor keeps its command's pid in a file, so that another worker can kill the command after a crash."""

import fcntl
import os
import struct
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from worker.sandbox.host.tree import is_running, kill_unsupervised

# The pid of the command's first process (0 while idle), and when it started. A worker also reads the files that
# an earlier release left, so this format must stay.
_RECORD = struct.Struct("!qd")
# Start times within this many seconds count as equal. The system's are coarse, and no pid is reused this fast.
_SAME_START = 2


class PidFile:
    """The file is locked while its supervisor lives. Errors are ignored: a full disk must not stop a cleanup job."""

    def __init__(self, folder: Path) -> None:
        self._fd, self._path = -1, ""
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            self._fd, self._path = tempfile.mkstemp(dir=folder, prefix="")
            fcntl.flock(self._fd, fcntl.LOCK_EX)

    def write(self, leader: int) -> None:
        with suppress(OSError):
            os.pwrite(self._fd, _RECORD.pack(leader, time.time()), 0)

    def remove(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)


def sweep_pid_files(folder: Path) -> bool:
    """Kills the commands that the files in a worker's folder name. True once none runs."""
    swept = [_sweep(path) for path in folder.glob("*")]
    if not all(swept):
        return False
    with suppress(OSError):
        folder.rmdir()
    return True


def _sweep(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        leader, started = _RECORD.unpack(file.read().ljust(_RECORD.size, b"\0"))
        if leader and _is_same_process(leader, started):
            kill_unsupervised(leader)
            return False
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if leader:  # its supervisor is still stopping the rest
                return False
        path.unlink()
    return True


def _is_same_process(leader: int, started: float) -> bool:
    try:
        process = psutil.Process(leader)
        return abs(process.create_time() - started) < _SAME_START and is_running(process)
    except psutil.Error:
        return False
