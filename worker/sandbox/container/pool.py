"""Keeps warm containers, and decides when another is worth starting.

A start costs as much as a hundred short runs and slows the others down meanwhile. So runs queue for as
long as the queue moves, and a container is added when it stalls. Both are judged by how long the last
start took, or on a busy machine each start would slow the runs enough to call for the next.
"""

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

MAX_IDLE = 16  # at about 18 MB each. The busy ones are bounded by the worker's slots.
IDLE_SECONDS = 150  # keeps one warm for a job that runs every minute or two
_START_SECONDS = (0.25, 5)  # the least and the most that a start is taken to cost
_SHORT = 0.2  # of a start: a run that takes less is worth waiting for
_MAX_WAIT = 4  # starts
_FEW = 4  # up to here, a long queue is reason enough to grow
_MAX_STARTS = 8
_CLOSING_SECONDS = 15


@dataclass(eq=False)
class _Waiter:
    since: float
    wake: Event = field(default_factory=Event)
    error: Exception | None = None


@dataclass
class _PlanContainers(Generic[T]):
    """The containers of one key."""

    idle: list[tuple[T, float]] = field(default_factory=list)  # the longest idle first
    busy: dict[T, float] = field(default_factory=dict)
    waiters: deque[_Waiter] = field(default_factory=deque)
    starting: int = 0
    moved: float = 0  # when a short run last ended, or a new container came
    start_seconds: float = _START_SECONDS[0]

    def note_start(self, began: float, now: float) -> None:
        least, most = _START_SECONDS
        self.moved, self.start_seconds = now, min(max(now - began, least), most)

    def should_grow(self, now: float) -> bool:
        if self.starting >= min(len(self.waiters), max(len(self.busy), 1), _MAX_STARTS):
            return False
        if not self.busy or len(self.busy) + self.starting < min(len(self.waiters), _FEW):
            return True
        since = self.waiters[0].since
        stalled = now - max(since, self.moved) > _SHORT * self.start_seconds
        return stalled or now - since > _MAX_WAIT * self.start_seconds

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
        """First come, first served. None if cancelled. Raises what a start raised."""
        me = _Waiter(time.monotonic())
        with self._lock:
            containers = self._by_key.setdefault(key, _PlanContainers())
            containers.waiters.append(me)
        try:
            while not cancel.is_set():
                with self._lock:
                    me.wake.clear()
                    if me.error:
                        raise me.error
                    if containers.waiters[0] is me:
                        if containers.idle:
                            container, _ = containers.idle.pop()
                            containers.busy[container] = time.monotonic()
                            return container
                        self._grow(key, containers)
                me.wake.wait(CANCEL_POLL)
            return None
        finally:
            with self._lock:
                containers.waiters.remove(me)
                containers.wake_first()

    def give_back(self, key: K, container: T, *, reusable: bool) -> None:
        """One that is not reusable is the caller's to discard."""
        now = time.monotonic()
        with self._lock:
            containers = self._by_key[key]
            taken = containers.busy.pop(container)
            if reusable:
                if now - taken < _SHORT * containers.start_seconds:
                    containers.moved = now
                self._keep_idle(containers, container, now)
            containers.wake_first()

    def drop_idle(self, seconds: float = IDLE_SECONDS) -> None:
        now = time.monotonic()
        with self._lock:
            self._starts = [start for start in self._starts if not start.done()]
            for key, containers in list(self._by_key.items()):
                while containers.idle and now - containers.idle[0][1] >= seconds:
                    self._discard(containers.idle.pop(0)[0])
                if not (containers.idle or containers.busy or containers.waiters or containers.starting):
                    del self._by_key[key]

    def close(self) -> None:
        self._closed = True
        self.drop_idle(0)
        wait(self._starts, _CLOSING_SECONDS)

    def _grow(self, key: K, containers: _PlanContainers[T]) -> None:
        def start() -> None:
            began = time.monotonic()
            try:
                container = self._start(key)
            except Exception as error:
                with self._lock:
                    containers.starting -= 1
                    # Those behind a busy container can still be served; else one failure answers for all.
                    for waiter in list(containers.waiters)[: 1 if containers.busy else None]:
                        waiter.error = error
                        waiter.wake.set()
            else:
                with self._lock:
                    containers.starting -= 1
                    containers.note_start(began, time.monotonic())
                    self._keep_idle(containers, container, containers.moved)
                    containers.wake_first()

        while containers.should_grow(time.monotonic()):
            self._starts.append(in_background(start))
            containers.starting += 1

    def _keep_idle(self, containers: _PlanContainers[T], container: T, now: float) -> None:
        if self._closed and not containers.waiters:
            self._discard(container)
            return
        containers.idle.append((container, now))
        spare = [other for other in self._by_key.values() if len(other.idle) > len(other.waiters)]
        if sum(len(other.idle) - len(other.waiters) for other in spare) > MAX_IDLE:
            self._discard(min(spare, key=lambda other: other.idle[0][1]).idle.pop(0)[0])
