"""What a worker has in common with the one that replaces it, since each start gives a new id."""

import fcntl
from collections.abc import Sequence
from itertools import count

from wakeline.config.home import Home, machine_name
from wakeline.model.messages import digest


class StableWorkerId:
    """The first free one of this home, machine and set of queues. The kernel frees its lock at death."""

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
