"""Runs checks in threads: one thread while they are quick, and more for as long as checks have to wait."""

from collections import deque
from collections.abc import Callable
from threading import Thread

from worker.watchers.kinds import CheckPace


class CheckPool:
    """The number of threads has no limit, because one that reads a hung file system never comes back.

    Only one thread may call the methods.
    """

    def __init__(self, pace: CheckPace) -> None:
        self._pace = pace
        self._waiting: deque[Callable[[], None]] = deque()
        self._start_at = 0.0  # when to start more threads, if checks still wait
        self._new_threads = 1  # how many to start then; it doubles each time

    def add(self, check: Callable[[], None]) -> None:
        if not self._waiting:
            self._start_at, self._new_threads = 0, 1
        self._waiting.append(check)

    def start_threads(self, now: float) -> float | None:
        """Starts the threads that are needed. Returns when to call again, if checks are waiting."""
        if not self._waiting:
            return None
        if now >= self._start_at:
            for _ in range(min(self._new_threads, len(self._waiting))):
                Thread(target=self._work, name="Checking watchers", daemon=True).start()
            self._start_at = now + self._pace.max_wait
            self._new_threads = min(self._new_threads * 2, self._pace.max_new_threads)
        return self._start_at

    def _work(self) -> None:
        while True:
            try:
                check = self._waiting.popleft()
            except IndexError:
                return
            check()
