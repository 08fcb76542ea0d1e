"""Threads for checks: one while they are quick, and more for as long as any has to wait."""

from collections import deque
from collections.abc import Callable
from threading import Thread

from worker.watchers.kinds import CheckPace


class CheckPool:
    """Its size has no limit, because a thread on a hung file system never comes back. For one caller."""

    def __init__(self, pace: CheckPace) -> None:
        self._pace = pace
        self._line: deque[Callable[[], None]] = deque()
        self._hire_at = 0.0
        self._hires = 1

    def add(self, check: Callable[[], None]) -> None:
        if not self._line:
            self._hire_at, self._hires = 0, 1
        self._line.append(check)

    def hire(self, now: float) -> float | None:
        """Start the threads that are needed. Returns when to call again, if checks are waiting."""
        if not self._line:
            return None
        if now >= self._hire_at:
            for _ in range(min(self._hires, len(self._line))):
                Thread(target=self._work, name="Checking watchers", daemon=True).start()
            self._hire_at = now + self._pace.patience
            self._hires = min(self._hires * 2, self._pace.most_hired)
        return self._hire_at

    def _work(self) -> None:
        while True:
            try:
                check = self._line.popleft()
            except IndexError:
                return
            check()
