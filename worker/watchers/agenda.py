"""What is due when. A thousand checks that share a moment take one place in the heap."""

import heapq
import math
from collections.abc import Callable, Collection
from typing import Generic, TypeVar

T = TypeVar("T")


class Agenda(Generic[T]):
    def __init__(self) -> None:
        self._moments: list[float] = []
        self._due: dict[float, list[T]] = {}

    @property
    def next_at(self) -> float:
        return self._moments[0] if self._moments else math.inf

    def add(self, at: float, item: T) -> None:
        if at not in self._due:
            heapq.heappush(self._moments, at)
            self._due[at] = []
        self._due[at].append(item)

    def remove(self, gone: Collection[T]) -> None:
        left = ((at, [item for item in items if item not in gone]) for at, items in self._due.items())
        self._due = {at: items for at, items in left if items}
        self._moments = sorted(self._due)

    def advance(self, now: float, again_at: Callable[[T], float]) -> list[T]:
        """Those that are due, each moved to its next time, which must lie ahead. A failure drops none."""
        taken: list[T] = []
        while self.next_at <= now:
            times = [again_at(item) for item in self._due[self.next_at]]
            items = self._due.pop(heapq.heappop(self._moments))
            for at, item in zip(times, items, strict=True):
                self.add(at, item)
            taken += items
        return taken
