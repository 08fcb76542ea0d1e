"""A worker id that survives restarts, so that a drained worker stays drained."""

import fcntl
from collections.abc import Sequence
from itertools import count

from wakeline.config.home import Home, machine_name
from wakeline.model.messages import digest


class StableWorkerId:
    """Each worker locks the first free file in `state/seats` for its home, machine and queues.

    The file's name is the id. The kernel frees the lock when the worker dies, so its replacement gets the same one.
    """

    def __init__(self, home: Home, queues: Sequence[str]) -> None:
        folder = home.state / "seats"
        folder.mkdir(exist_ok=True)
        for number in count():
            self.name = digest(home.id, machine_name(), *sorted(queues), number)[:12]
            self._lock = (folder / self.name).open("a")
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                self._lock.close()

    def leave(self) -> None:
        self._lock.close()
