"""The check of a process watcher: whether a process, given by its pid or its name, has exited."""

import os
from dataclasses import replace
from pathlib import Path

import psutil

from wakeline.access.watch_access import check_sees_processes
from wakeline.common.errors import BadInput
from worker.machine.boot import boot_id
from worker.watchers.check import CheckContext, Observation
from worker.watchers.excerpt import excerpt
from worker.watchers.sight import Sight

# The possible baselines. While a process that is watched by its pid runs, the baseline is its `_identity` instead.
_RUNNING, _GONE, _NEVER_SEEN = "running", "gone", "never seen"
_START_FIELD = 19  # of /proc/PID/stat, after the name


class ProcessCheck:
    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._subject = context.watch.subject
        self._last_pid: int | None = None

    def look(self, baseline: str | None) -> Observation | None:
        check_sees_processes(self._context.job, self._context.profile)
        if self._subject.isdecimal():
            observation = self._by_pid(baseline)
        else:
            observation = self._by_name(baseline)
        if not self._context.by_hand:
            return observation
        return replace(observation or Observation(baseline or ""), sight=self._sight())

    def _sight(self) -> Sight:
        if self._subject.isdecimal():
            if _identity(int(self._subject)):
                return Sight(f"Process {self._subject} is running.")
            return Sight(f"Process {self._subject} is not running.")
        if self._last_pid:
            return Sight(f"A process named {self._subject} is running, with the pid {self._last_pid}.")
        return Sight(f"No process is named {self._subject}, so the watcher waits for one to start and exit.")

    def _by_pid(self, baseline: str | None) -> Observation | None:
        if baseline is None:
            return Observation(_identity(int(self._subject)) or _NEVER_SEEN)
        if baseline == _NEVER_SEEN:
            raise BadInput(
                f"process {self._subject} had exited before the first check", "Remove the watcher."
            )
        if baseline == _GONE or baseline == _identity(int(self._subject)):
            return None
        return self._exited(f"Process {self._subject} has exited.")

    def _by_name(self, baseline: str | None) -> Observation:
        if not (self._last_pid and _runs_as(self._last_pid, self._subject)):
            self._last_pid = next((pid for pid in psutil.pids() if _runs_as(pid, self._subject)), None)
        if self._last_pid:
            return Observation(_RUNNING)
        if baseline == _RUNNING:
            return self._exited(f"The last process named {self._subject} has exited.")
        return Observation(_GONE)

    def _exited(self, line: str) -> Observation:
        return Observation(_GONE, excerpt([line], self._context.mask()))


def _is_alive(process: psutil.Process) -> bool:
    # A process whose first thread has ended looks like a zombie while the others run.
    ended = process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    return not ended or (psutil.LINUX and process.num_threads() > 1)


def _identity(pid: int) -> str | None:
    """Tells this process from a later one with the same pid, by its start time. None if it has exited."""
    try:
        process = psutil.Process(pid)
        if not _is_alive(process):
            return None
        if not psutil.LINUX:
            return f"started {process.create_time()}"
        # Ticks since boot: psutil's time of creation moves when the clock is set.
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return f"started {int(fields[_START_FIELD])} {boot_id()}"
    except (psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
        return None
    except (psutil.AccessDenied, PermissionError):
        raise BadInput(f"process {pid} is hidden from the user who runs Wakeline") from None


def _runs_as(pid: int, name: str) -> bool:
    try:
        process = psutil.Process(pid)
        return _has_name(process, name) and _is_alive(process)
    except psutil.Error:
        return False


def _has_name(process: psutil.Process, name: str) -> bool:
    if process.name() == name:
        return True
    argv = process.cmdline()
    return bool(argv) and name in (argv[0], os.path.basename(argv[0]))
