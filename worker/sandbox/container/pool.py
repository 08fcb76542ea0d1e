"""Keeps warm containers, and decides when another is worth starting.

Starting a container costs as much as a hundred short runs, and slows the other runs meanwhile. So runs wait for a
busy container as long as their queue moves, and a container is added when it stalls. Waits are measured against
the time that the last start took. With fixed times, each start on a busy machine would slow the runs enough to
call for the next.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import Generic, TypeVar

from worker.sandbox.background import in_background
from worker.sandbox.command import CANCEL_POLL

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

MAX_IDLE = 16  # an idle container takes about 18 MB; the worker's slots bound the busy ones
IDLE_SECONDS = 150  # keeps one warm for a job that runs every minute or two
_START_SECONDS = (0.25, 5)  # the least and the most that a start is taken to cost
_SHORT_RUN_SHARE = 0.2  # a run that takes less than this share of a start's time is worth waiting for
_MAX_WAIT = 4  # a run gets a new container once it has waited this many times as long as a start takes
# Up to this many containers, the pool grows whenever more runs wait than it has containers. Short runs need
# only the CPU, so more containers than cores would not end them sooner.
_FEW_CONTAINERS = min(os.cpu_count() or 1, 4)
_MAX_STARTS = 8  # at the same time, for one key
_CLOSING_SECONDS = 15


@dataclass(eq=False)
class _Waiter:
    since: float
    wake: Event = field(default_factory=Event)
    error: Exception | None = None


@dataclass
class _PlanContainers(Generic[T]):
    """The containers that were made from one plan. The plan is their key in the pool."""

    idle: list[tuple[T, float]] = field(default_factory=list)  # with when each went idle, oldest first
    busy: dict[T, float] = field(default_factory=dict)  # each with the time when it was taken
    waiters: deque[_Waiter] = field(default_factory=deque)
    starting: int = 0
    moved_at: float = 0  # when a short run last ended, or a new container came
    start_seconds: float = _START_SECONDS[0]

    def note_start(self, began: float, now: float) -> None:
        least, most = _START_SECONDS
        self.moved_at = now
        self.start_seconds = min(max(now - began, least), most)

    def should_grow(self, now: float) -> bool:
        waiting, busy = len(self.waiters), len(self.busy)
        # The pool at most doubles at a time, and starts no container that nobody waits for.
        if self.starting >= min(waiting, max(busy, 1), _MAX_STARTS):
            return False
        if not busy or busy + self.starting < min(waiting, _FEW_CONTAINERS):
            return True
        waiting_since = self.waiters[0].since
        stalled = now - max(waiting_since, self.moved_at) > _SHORT_RUN_SHARE * self.start_seconds
        waited_too_long = now - waiting_since > _MAX_WAIT * self.start_seconds
        return stalled or waited_too_long

    def count(self) -> int:
        return len(self.idle) + len(self.busy) + self.starting

    def oldest_idle_since(self) -> float:
        _, since = self.idle[0]
        return since

    def pop_oldest_idle(self) -> T:
        container, _ = self.idle.pop(0)
        return container

    def fail_waiters(self, error: Exception) -> None:
        """Fails the waiting runs after a failed start. If a container is busy, only the first of them fails."""
        failed = list(self.waiters)
        if self.busy:
            failed = failed[:1]
        for waiter in failed:
            waiter.error = error
            waiter.wake.set()

    def wake_first(self) -> None:
        if self.waiters:
            self.waiters[0].wake.set()


class WarmPool(Generic[K, T]):
    def __init__(self, start: Callable[[K], T], discard: Callable[[T], object]) -> None:
        """`discard` must not block."""
        self._start = start
        self._discard = discard
        self._lock = Lock()
        self._by_key: dict[K, _PlanContainers[T]] = {}
        self._starts: list[Future[None]] = []
        self._closed = False

    def take(self, key: K, cancel: Event) -> T | None:
        """Waits for a container, first come, first served. None if cancelled. Raises the error of a failed start."""
        waiter = _Waiter(time.monotonic())
        with self._lock:
            containers = self._by_key.setdefault(key, _PlanContainers())
            containers.waiters.append(waiter)
        try:
            while not cancel.is_set():
                with self._lock:
                    waiter.wake.clear()
                    if waiter.error:
                        raise waiter.error
                    if containers.waiters[0] is waiter:
                        if containers.idle:
                            container, _ = containers.idle.pop()
                            containers.busy[container] = time.monotonic()
                            return container
                        while containers.should_grow(time.monotonic()):
                            self._start_one(key, containers)
                waiter.wake.wait(CANCEL_POLL)
            return None
        finally:
            with self._lock:
                containers.waiters.remove(waiter)
                containers.wake_first()

    def expect(self, key: K, runs: int) -> None:
        """Starts now the containers that so many runs would start once they came. It pushes out no idle one."""
        wanted = min(max(runs - 1, 1), _FEW_CONTAINERS)
        with self._lock:
            containers = self._by_key.setdefault(key, _PlanContainers())
            room = MAX_IDLE - sum(len(other.idle) + other.starting for other in self._by_key.values())
            if not self._closed:
                for _ in range(min(wanted - containers.count(), room)):
                    self._start_one(key, containers)

    def give_back(self, key: K, container: T, *, reusable: bool) -> None:
        """Every container that was taken must be given back. If it is not `reusable`, the caller discards it."""
        now = time.monotonic()
        with self._lock:
            containers = self._by_key[key]
            taken = containers.busy.pop(container)
            if reusable:
                if now - taken < _SHORT_RUN_SHARE * containers.start_seconds:
                    containers.moved_at = now
                self._keep_idle(containers, container, now)
            containers.wake_first()

    def drop_idle(self, seconds: float = IDLE_SECONDS, only: Callable[[K], bool] | None = None) -> None:
        """Discards the containers that have been idle this long. With `only`, just those of the keys that pass it."""
        now = time.monotonic()
        with self._lock:
            self._starts = [start for start in self._starts if not start.done()]
            for key, containers in list(self._by_key.items()):
                if only and not only(key):
                    continue
                while containers.idle and now - containers.oldest_idle_since() >= seconds:
                    self._discard(containers.pop_oldest_idle())
                if not (containers.count() or containers.waiters):
                    del self._by_key[key]

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self.drop_idle(0)
        wait(self._starts, _CLOSING_SECONDS)

    def _start_one(self, key: K, containers: _PlanContainers[T]) -> None:
        def start() -> None:
            began = time.monotonic()
            try:
                container = self._start(key)
            except Exception as error:
                with self._lock:
                    containers.starting -= 1
                    containers.fail_waiters(error)
            else:
                with self._lock:
                    containers.starting -= 1
                    containers.note_start(began, time.monotonic())
                    self._keep_idle(containers, container, containers.moved_at)
                    containers.wake_first()

        self._starts.append(in_background(start))
        containers.starting += 1

    def _keep_idle(self, containers: _PlanContainers[T], container: T, now: float) -> None:
        if self._closed and not containers.waiters:
            self._discard(container)
            return
        containers.idle.append((container, now))
        spare = [other for other in self._by_key.values() if len(other.idle) > len(other.waiters)]
        if sum(len(other.idle) - len(other.waiters) for other in spare) > MAX_IDLE:
            longest_idle = min(spare, key=lambda other: other.oldest_idle_since())
            self._discard(longest_idle.pop_oldest_idle())
