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
    """Each worker holds a lock on a file of its own. The kernel frees it at death, and a reused pid cannot."""

    def __init__(self, folder: Path, worker: str, store: Store, sandbox: Sandbox) -> None:
        self._store = store
        self._sandbox = sandbox
        self._path = folder / f"{worker}.lock"
        folder.mkdir(exist_ok=True)
        draft = self._path.with_suffix(".new")
        self._lock = draft.open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        draft.rename(self._path)

    def fail_their_runs(self) -> None:
        for path in self._path.parent.glob("*.lock"):
            if path != self._path and _is_free(path) and self._sandbox.sweep(path.stem):
                for run in self._store.attempts.fail_dead_worker(path.stem):
                    log.warning("Run %s was lost with worker %s.", run, path.stem)
                path.unlink(missing_ok=True)

    def keep_redis(self) -> None:
        """Until this process ends. Under compose, a Redis that is stopped along with it waits for this lock."""
        with suppress(OSError):
            fcntl.flock(
                os.open(self._path.with_name("stopping"), os.O_RDONLY | os.O_CREAT, 0o600), fcntl.LOCK_SH
            )

    def leave(self, *, clean: bool) -> None:
        """After an unclean end the file stays, for the next worker to find."""
        if clean:
            self._path.unlink(missing_ok=True)
        self._lock.close()


def _is_free(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
