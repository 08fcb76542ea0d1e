"""The attempts that this worker is running, and the renewal of their leases."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import Literal

from wakeline.model.runs import Chunk
from wakeline.store import Store
from wakeline.store.attempts import Lease
from worker.output import Output

# A renewal also brings the news of a cancel, so it comes far more often than the lease needs.
_RENEW_SECONDS = 1
StopReason = Literal["cancelled", "replaced", "shutdown"]


@dataclass
class RunningAttempt:
    lease: Lease
    cancel: Event = field(default_factory=Event)
    stop_reason: StopReason | None = None
    output: Output | None = None
    unsent: list[Chunk] = field(default_factory=list)

    def stop(self, reason: StopReason) -> None:
        self.stop_reason = self.stop_reason or reason
        self.cancel.set()


class Leases:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._attempts: dict[Lease, RunningAttempt] = {}
        self._passing_on = Lock()
        self._renewed_at = 0.0

    def __len__(self) -> int:
        return len(self._attempts)

    @contextmanager
    def holding(self, lease: Lease) -> Iterator[RunningAttempt]:
        attempt = self._attempts[lease] = RunningAttempt(lease)
        try:
            yield attempt
        finally:
            # A run that was put back to wait keeps its attempt's number, and may be back here already.
            if self._attempts.get(lease) is attempt:
                del self._attempts[lease]

    def last_chunks(self, attempt: RunningAttempt) -> list[Chunk]:
        """What followers have yet to see. If they have seen nothing, they read the result instead."""
        output, attempt.output = attempt.output, None
        if output is None or not output.followed:
            return []
        with self._passing_on:  # a renewal under way carries earlier output
            return [*attempt.unsent, *output.take_chunks()]

    def renew(self) -> None:
        """Passes new output on at each call, and renews when it is time."""
        with self._passing_on:
            attempts = self._attempts.copy()
            for attempt in attempts.values():
                # While Redis is away, output stays in its capped buffer.
                if (output := attempt.output) and not attempt.unsent:
                    attempt.unsent = output.take_chunks()
            if time.monotonic() - self._renewed_at >= _RENEW_SECONDS:
                self._renewed_at = time.monotonic()
            else:
                attempts = {lease: attempt for lease, attempt in attempts.items() if attempt.unsent}
            if not attempts:
                return
            stops = self._store.attempts.renew({lease: attempt.unsent for lease, attempt in attempts.items()})
            for attempt in attempts.values():
                attempt.unsent = []
        for lease, reason in stops.items():
            attempts[lease].stop(reason)

    def stop_all(self) -> None:
        for attempt in self._attempts.copy().values():
            attempt.stop("shutdown")
