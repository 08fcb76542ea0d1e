"""Keeps a job that overlaps itself from taking every slot of a worker."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Lock

from wakeline.model.kinds import Pool
from wakeline.store.queues import Ticket


class ReservedSlots:
    """The last quarter of each pool's slots is for jobs that have no run on this worker yet."""

    def __init__(self, sizes: Mapping[Pool, int]) -> None:
        self._unreserved: dict[str, int] = {pool: size - math.ceil(size / 4) for pool, size in sizes.items()}
        self._lock = Lock()
        self._taken_in_pool = Counter[str]()
        self._taken_by_job = Counter[tuple[str, str]]()

    @contextmanager
    def taking(self, ticket: Ticket) -> Iterator[bool]:
        """Counts a slot as taken during the block.

        Yields true if the run is crowded out: only reserved slots are left, and its job already has a run here.
        """
        _, _, pool = ticket.queue.rpartition(".")
        job = (ticket.profile, ticket.job_id)
        with self._lock:
            only_reserved_left = self._taken_in_pool[pool] >= self._unreserved.get(pool, math.inf)
            crowded = only_reserved_left and self._taken_by_job[job] > 0
            self._taken_in_pool[pool] += 1
            self._taken_by_job[job] += 1
        try:
            yield crowded
        finally:
            with self._lock:
                self._taken_in_pool[pool] -= 1
                self._taken_by_job[job] -= 1
                if not self._taken_by_job[job]:
                    del self._taken_by_job[job]
