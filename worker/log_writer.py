"""Writes the whole output of one attempt into its log, which is one of the run's files.

The command's thread only compresses, into a spool. A thread of the log's own takes the spool to the home, so a slow or
absent home never holds up the command.
"""

import hashlib
import secrets
import time
from collections import deque
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from threading import Event, Lock, Thread
from typing import IO

from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.config.home import Profile
from wakeline.model.files import MIN_FILED_BYTES, RunLog, shown_size
from wakeline.model.log_blocks import MAX_PIECES, Piece, Stream, block_of
from wakeline.model.runs import Run
from wakeline.runtime.file_folder import PIECE_BYTES, check_room
from wakeline.runtime.run_files import RunFiles
from wakeline.runtime.service import RETRY_SECONDS
from wakeline.store import Store
from wakeline.store.connection import to_ms

_BLOCK_BYTES = 256 * 1024
_SPOOL_MEMORY_BYTES = 2 * 2**20
_SEND_SECONDS = 0.25
# A log that reaches its limit still ends with so much of the output's end.
_END_BYTES = 128 * 1024


def _now() -> int:
    return time.time_ns() // 1_000_000


class _Limit:
    """Lets the start of the output through, and holds its end back until there is no more."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._end_size = min(_END_BYTES, size // 2)
        self._room = size - self._end_size
        self._end: deque[Piece] = deque()
        self._held = 0
        self.dropped = 0

    def passed(self, piece: Piece) -> list[Piece]:
        start, rest = piece.data[: self._room], piece.data[self._room :]
        self._room -= len(start)
        passed = [piece._replace(data=start)] if start else []
        had_dropped = self.dropped
        if rest:
            self._hold(piece._replace(data=rest))
        if self.dropped and not had_dropped:
            notice = b"\n[... the log has reached `retention.log`; its end follows when the run ends ...]\n"
            passed.append(Piece("stderr", piece.at, notice))
        return passed

    def _hold(self, piece: Piece) -> None:
        self._end.append(piece)
        self._held += len(piece.data)
        while self._held > self._end_size:
            oldest = self._end.popleft()
            extra = min(self._held - self._end_size, len(oldest.data))
            self._held -= extra
            self.dropped += extra
            if extra < len(oldest.data):
                self._end.appendleft(oldest._replace(data=oldest.data[extra:]))

    def end(self) -> list[Piece]:
        if not self.dropped:
            return list(self._end)
        return [
            Piece("stderr", self._end[0].at, f"[... {self.dropped:,} bytes cut ...]\n".encode()),
            *self._end,
        ]


class LogWriter:
    """Collects output in memory, and starts the log once there is enough for a file."""

    def __init__(self, run: Run, profile: Profile, store: Store, give_up: Event) -> None:
        self._run = run
        self._profile = profile
        self._store = store
        self._give_up = give_up
        self._early: list[Piece] = []
        self._missing = MIN_FILED_BYTES
        self._log: _OpenLog | None = None

    @property
    def record(self) -> RunLog | None:
        """The log as far as the home has it. None while there is too little output for one."""
        return self._log.record if self._log else None

    def write(self, stream: Stream, data: bytes) -> None:
        piece = Piece(stream, _now(), data)
        if self._log:
            self._log.write(piece)
            return
        self._early.append(piece)
        self._missing -= len(data)
        if self._missing <= 0:
            self._log = _OpenLog(self._run, self._profile, self._store, self._give_up)
            for early in self._early:
                self._log.write(early)
            self._early.clear()

    def expect_repeat(self, size: int) -> None:
        """So many of the next bytes repeat an earlier claim's output, and are no reason for another log."""
        self._missing += size

    def close(self) -> None:
        """Waits until the home has the whole log, or until it is away and `give_up` is set."""
        if self._log:
            self._log.close()


class _OpenLog:
    def __init__(self, run: Run, profile: Profile, store: Store, give_up: Event) -> None:
        self._files = RunFiles(profile, store, run.job_id, run.id)
        self._spool_folder = profile.home.state  # not /tmp, which may be held in memory
        self._give_up = give_up
        self._limit = _Limit(profile.usable_settings.retention.log)
        self._checksum = hashlib.sha256()
        number = f"-{len(run.logs) + 1}" if run.logs else ""
        self.record = RunLog(
            name=f"{run.id}{number}.log.gz",
            size=0,
            sha256=self._checksum.hexdigest(),
            key=secrets.token_hex(4),
            attempt=run.attempt,
            started_at=to_ms(run.started_at or run.scheduled_at),
        )
        self._lock = Lock()  # guards the next four
        self._pieces: list[Piece] = []
        self._size = 0
        self._spool: IO[bytes] | None = None
        self._fault: str | None = None
        self._closing = Event()
        self._sender = Thread(target=self._send_until_closed, name="Writing a log", daemon=True)
        self._sender.start()

    def write(self, piece: Piece) -> None:
        with self._lock:
            if not self._fault:
                self._add(self._limit.passed(piece))

    def close(self) -> None:
        with self._lock:
            self._add(self._limit.end())
        self._closing.set()
        self._sender.join()
        if self._limit.dropped and not self.record.fault:
            note = (
                f"The log lacks {shown_size(self._limit.dropped)} before its end, because a run keeps only "
                f"{shown_size(self._limit.size)}. Raise `retention.log`."
            )
            self.record = self.record.model_copy(update={"cut": note})

    def _add(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            self._pieces.append(piece)
            self._size += len(piece.data)
            if self._size >= _BLOCK_BYTES or len(self._pieces) == MAX_PIECES:
                self._spool_block()

    def _spool_block(self) -> None:
        pieces, self._pieces, self._size = self._pieces, [], 0
        if not pieces or self._fault:
            return
        block = block_of(pieces)
        if self._spool is None:
            self._spool = SpooledTemporaryFile(_SPOOL_MEMORY_BYTES, dir=str(self._spool_folder))  # noqa: SIM115
        try:
            if self._spool.tell() + len(block) > _SPOOL_MEMORY_BYTES:
                check_room(self._spool_folder, len(block))
            self._spool.write(block)
            self._spool.flush()
        except (WakelineError, OSError) as error:
            self._fault = str(error)

    def _send_until_closed(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closing.wait(_SEND_SECONDS)
            with self._lock:
                self._spool_block()
                spool, self._spool = self._spool, None
                fault = self._fault
            try:
                if spool:
                    with spool:
                        self._send(spool)
                if is_last:
                    self._append(self.record.size, b"")
            except (WakelineError, OSError) as error:
                fault = fault or str(error)
            if fault:
                self._stop(fault)
                return

    def _send(self, spool: IO[bytes]) -> None:
        size = self.record.size
        spool.seek(0)
        while piece := spool.read(PIECE_BYTES):
            self._append(size, piece)
            self._checksum.update(piece)
            size += len(piece)
        self.record = self.record.model_copy(update={"size": size, "sha256": self._checksum.hexdigest()})

    def _append(self, offset: int, piece: bytes) -> None:
        while True:
            try:
                return self._files.append(self.record, offset, piece)
            except StoreUnavailable:
                if self._closing.is_set() and self._give_up.is_set():
                    raise
                time.sleep(RETRY_SECONDS)

    def _stop(self, fault: str) -> None:
        with self._lock:
            self._fault = fault
            if self._spool:
                with suppress(OSError):
                    self._spool.close()
        self.record = self.record.model_copy(update={"fault": fault.rstrip(".")})
