"""Finds the dead workers of this machine, so that their runs need not wait for a lease or a timeout."""

import fcntl
import logging
import os
from contextlib import suppress
from pathlib import Path

from wakeline.store import Store
from worker.sandbox.runtimes import Sandbox

log = logging.getLogger(__name__)


class DeadWorkerDetector:
    """Each worker holds a lock on its own file in `state/workers`, and the kernel frees it when the worker dies.

    A worker that finds another's file unlocked kills the commands that the dead one left, and marks its runs
    `lost`. Locks are used because a pid can be reused.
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
        draft.rename(self._path)

    def fail_their_runs(self) -> None:
        for path in self._path.parent.glob("*.lock"):
            if path == self._path or not _is_unlocked(path):
                continue
            worker = path.stem
            if not self._sandbox.sweep(worker):
                continue  # some of its commands still run, so the next call tries again
            for run in self._store.attempts.fail_dead_worker(worker):
                log.warning("Run %s was lost with worker %s.", run, worker)
            path.unlink(missing_ok=True)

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
