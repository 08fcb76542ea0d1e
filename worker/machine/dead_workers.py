"""Finds the dead workers of this machine, so that their runs need not wait for a lease or a timeout."""

import fcntl
import logging
import os
from contextlib import suppress
from pathlib import Path

from wakeline.common.disk import flush
from wakeline.store import Store
from worker.machine.boot import boot_id
from worker.sandbox.runtimes import Sandbox

log = logging.getLogger(__name__)


class DeadWorkerDetector:
    """Each worker holds a lock on its own file in `state/workers`, and the kernel frees it when the worker dies.

    A worker that finds another's file unlocked kills the commands that the dead one left, and marks its runs
    `lost`. Locks are used because a pid can be reused. The file holds the id of the machine's boot.
    """

    def __init__(self, folder: Path, worker: str, store: Store, sandbox: Sandbox) -> None:
        self._store = store
        self._sandbox = sandbox
        self._path = folder / f"{worker}.lock"
        folder.mkdir(exist_ok=True)
        # The file is locked before it gets its name, so that no other worker can find it unlocked.
        draft = self._path.with_suffix(".new")
        self._lock = draft.open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._boot = boot_id()
        with suppress(OSError):  # a full disk must not keep a worker from starting
            os.write(self._lock.fileno(), self._boot.encode())
            os.fsync(self._lock.fileno())
        draft.rename(self._path)
        flush(folder)

    def fail_their_runs(self) -> None:
        for path in self._path.parent.glob("*.lock"):
            if path == self._path or not _is_unlocked(path):
                continue
            worker = path.stem
            # No command outlives a boot, so these runs need not wait for the sweep, which needs the engine.
            if self._is_of_earlier_boot(path):
                self._fail_runs(worker, "the machine shut down or lost power")
            if not self._sandbox.sweep(worker):
                continue  # some of its commands still run, so the next call tries again
            self._fail_runs(worker, "its worker died")
            path.unlink(missing_ok=True)

    def _is_of_earlier_boot(self, path: Path) -> bool:
        with suppress(FileNotFoundError):  # another worker has dealt with it
            return path.read_text() not in ("", self._boot)
        return False

    def _fail_runs(self, worker: str, reason: str) -> None:
        for run in self._store.attempts.fail_dead_worker(worker, reason):
            log.warning("Run %s was lost with worker %s: %s.", run, worker, reason)

    def delay_redis_stop(self) -> None:
        """Holds a shared lock on the file `stopping` until this process ends.

        Compose may stop Redis and the workers together. Its Redis waits for this lock, so results are still stored.
        """
        with suppress(OSError):
            descriptor = os.open(self._path.with_name("stopping"), os.O_RDONLY | os.O_CREAT, 0o600)
            fcntl.flock(descriptor, fcntl.LOCK_SH)

    def leave(self, *, clean: bool) -> None:
        """Releases the lock. Unless the end was `clean`, the file stays, so that the next worker cleans up."""
        if clean:
            self._path.unlink(missing_ok=True)
        self._lock.close()


def _is_unlocked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
