"""Keeps the times at which the watchers' checks are due. Those due at the same moment share one heap entry."""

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
        if not self._moments:
            return math.inf
        return self._moments[0]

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
        """Returns the items that are due, and moves each to the time that `again_at` gives, which must lie ahead.

        If `again_at` raises, no item is lost.
        """
        taken: list[T] = []
        while self.next_at <= now:
            times = [again_at(item) for item in self._due[self.next_at]]
            items = self._due.pop(heapq.heappop(self._moments))
            for at, item in zip(times, items, strict=True):
                self.add(at, item)
            taken += items
        return taken
