"""Waits for, signals and kills all the processes of one host command."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress

import psutil

from worker.sandbox.command import GRACE

_PR_SET_CHILD_SUBREAPER = 36
_POLL = 0.005
_MAX_KILL_SECONDS = 3  # a process that outlasts this is another user's, or is stuck in the kernel


def adopt_orphans() -> bool:
    """Makes this process the parent of every orphan below it, so that none can slip away. Linux only."""
    if sys.platform != "linux":
        return False
    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0)


class ProcessTree:
    """The command's first process (the leader) and its descendants. The caller must have no other children."""

    def __init__(self, leader: int, *, adopting: bool) -> None:
        self.status: int | None = None  # the leader's exit code once it has ended, negative after a signal
        self._leader = leader
        self._adopting = adopting
        self._group_exists = True
        self._known: set[psutil.Process] = set()

    def reap(self) -> bool:
        """Collects the children that have ended. Returns true if some are left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid == self._leader:
                self.status = os.waitstatus_to_exitcode(status)

    def ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._alive():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL)
        return True

    def stop(self) -> bool:
        """Sends SIGTERM and then SIGKILL. Returns false if a process survived."""
        self._signal(signal.SIGTERM)
        if self.ends_within(GRACE):
            return True
        deadline = time.monotonic() + _MAX_KILL_SECONDS
        while time.monotonic() < deadline:
            self._signal(signal.SIGKILL)  # again and again, for those forked since the last look
            if self.ends_within(0.05):
                return True
        return False

    def _alive(self) -> bool:
        children = self.reap()
        if self._adopting and not children:
            return False
        self._signal_group(0)  # only finds out whether the group exists
        return children or self._group_exists or any(map(is_running, self._known))

    def _signal(self, number: int) -> None:
        # Look first: where orphans are not adopted, a child cannot be traced once its parent has ended.
        self._known.update(psutil.Process().children(recursive=True))
        self._signal_group(number)
        for process in self._known:
            with suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) != self._leader:
                    process.send_signal(number)

    def _signal_group(self, number: int) -> None:
        # Once the group has been empty, its id may become another's.
        if self._group_exists:
            try:
                os.killpg(self._leader, number)
            except OSError:
                self._group_exists = False


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def kill_unsupervised(leader: int) -> None:
    """Kills a command whose supervisor is gone: its process group, and the descendants that can still be found."""
    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(leader).children(recursive=True)
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
