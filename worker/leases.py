"""Tracks the attempts that this worker is running, renews their leases, and sends their live output to the store."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import Literal

from wakeline.model.files import RunLog
from wakeline.model.runs import Chunk
from wakeline.store import Store
from wakeline.store.attempts import Lease
from worker.log_writer import LogWriter
from worker.output import Output

# The answer to a renewal also says which runs were cancelled, so we renew far more often than a lease needs.
_RENEW_SECONDS = 1
StopReason = Literal["cancelled", "replaced", "shutdown"]


@dataclass
class RunningAttempt:
    lease: Lease
    token: str  # of its claim
    cancel: Event = field(default_factory=Event)
    stop_reason: StopReason | None = None
    output: Output | None = None
    unsent: list[Chunk] = field(default_factory=list)  # taken from `output`, and not yet in the store
    log: LogWriter | None = None
    noted_log: RunLog | None = None  # as the store has it

    def stop(self, reason: StopReason) -> None:
        self.stop_reason = self.stop_reason or reason
        self.cancel.set()


class Leases:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._attempts: dict[Lease, RunningAttempt] = {}
        self._sending = Lock()
        self._renewed_at = 0.0

    def __len__(self) -> int:
        return len(self._attempts)

    @contextmanager
    def holding(self, lease: Lease, token: str = "") -> Iterator[RunningAttempt]:
        """Keeps the lease renewed during the block."""
        attempt = RunningAttempt(lease, token)
        self._attempts[lease] = attempt
        try:
            yield attempt
        finally:
            # A run that went back to the queue to wait keeps its attempt number. Another thread of this worker
            # may have claimed it again already, and then the entry is that thread's.
            if self._attempts.get(lease) is attempt:
                del self._attempts[lease]

    def last_chunks(self, attempt: RunningAttempt) -> list[Chunk]:
        """Ends the attempt's live output, and returns the part that has not been sent.

        If none was ever sent, it returns nothing, because those who follow the run then read the result.
        """
        output, attempt.output = attempt.output, None
        if output is None or not output.followed:
            return []
        with self._sending:  # waits for a renewal that is sending earlier output
            return [*attempt.unsent, *output.take_chunks()]

    def note_log(self, attempt: RunningAttempt) -> None:
        """Stores the attempt's log as it is now, if it has one."""
        if attempt.log and attempt.log.record:
            with self._sending:
                self._note_log(attempt)

    def _note_log(self, attempt: RunningAttempt) -> None:
        record = attempt.log.record if attempt.log else None
        if record and record != attempt.noted_log:
            self._store.attempts.note_log(attempt.lease, record)
            attempt.noted_log = record

    def renew(self) -> None:
        """Sends new output at each call, and renews every lease once a second. Stops cancelled attempts."""
        with self._sending:
            attempts = self._attempts.copy()
            for attempt in attempts.values():
                output = attempt.output
                # While Redis is away, `unsent` stays full, and new output waits in its capped buffer.
                if output and not attempt.unsent:
                    attempt.unsent = output.take_chunks()
            is_due = time.monotonic() - self._renewed_at >= _RENEW_SECONDS
            for attempt in attempts.values():
                # Those who follow the run must learn of a new log before they meet a gap in the live output.
                if is_due or not attempt.noted_log:
                    self._note_log(attempt)
            if is_due:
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
