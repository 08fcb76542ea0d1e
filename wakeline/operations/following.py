"""Helpers for following a run: what it has newly printed, and when to stop. The caller polls and sleeps."""

import json
import time
from collections import Counter
from collections.abc import Iterator

from wakeline.model.files import RunLog
from wakeline.model.log_blocks import Stream
from wakeline.model.runs import CUT_NOTICE, Run
from wakeline.operations.context import Context
from wakeline.operations.log_reader import STREAMS, LogReader, Printed

POLL_SECONDS = 0.1
OUTAGE_SECONDS = 60
# How long a caller waits for the bridge to say what became of a finished run's message.
_DELIVERY_SECONDS = 3


class RunEnd:
    """Tells when to stop following a run.

    That is when the run has finished, and its deliveries are settled or have been waited for briefly.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._deadline: float | None = None

    def has_come(self, run: Run) -> bool:
        if self._deadline is None:
            if not run.finished:
                return False
            has_bridge = any(service.kind == "bridge" for service in self._context.store.services.alive())
            self._deadline = time.monotonic()
            if has_bridge:
                self._deadline += _DELIVERY_SECONDS
        # A pending delivery that has a reason is being held back, so waiting for it is no use.
        settled = run.decided and all(d.status != "pending" or d.reason for d in run.deliveries)
        return settled or time.monotonic() >= self._deadline


class OutputReader:
    """Reads what a run prints: its live output until it has a log, then that log, and without either its result.

    Without `whole`, it reads no log, and so gives a bounded amount.
    """

    def __init__(self, context: Context, *, whole: bool = True) -> None:
        self._context = context
        self._whole = whole
        self._position = "0"  # in the run's stream of live output
        self._attempt = 0  # of the last live chunk given; 0 before the first
        self._given = Counter[tuple[int, str]]()  # the characters given, by attempt and stream
        self._log: _FollowedLog | None = None

    def read(self, run: Run, *, last: bool) -> Iterator[Printed]:
        """What the run has printed since the previous call. `last` says that no more calls will follow."""
        if self._log and (run.log is None or run.log.key != self._log.key):
            yield from self._leave_log(run, self._log)
        if self._whole and run.log:
            yield from self._from_log(run, run.log, last)
        else:
            yield from self._without_log(run, last)
        if run.finished and run.output not in ("", run.stdout):
            yield Printed("stdout", f"{run.output}\n")

    def _without_log(self, run: Run, last: bool) -> Iterator[Printed]:
        runs = self._context.store.runs
        if self._attempt or not run.finished:
            live = runs.chunks(run.profile, run.id, self._position)
            if live and self._whole and not last:
                # A log is listed before the live output gets its first gap, so the run is read again after that.
                newer = runs.get(run.profile, run.id)
                if newer and newer.log:
                    return
            for position, attempt, chunk in live:
                self._position = position
                if not (self._whole and attempt < run.attempt and _has_log(run, attempt)):
                    self._attempt = attempt
                    self._given[attempt, chunk.stream] += len(chunk.text)
                    yield Printed(chunk.stream, chunk.text)
        # A short attempt ends before its worker sends any live output. Its output is then only in the result.
        if last and self._attempt != run.attempt:
            yield from (Printed("stdout", run.stdout), Printed("stderr", run.stderr))

    def _from_log(self, run: Run, log: RunLog, last: bool) -> Iterator[Printed]:
        if self._log is None:
            given = {stream: self._given.pop((log.attempt, stream), 0) for stream in STREAMS}
            self._log = _FollowedLog(LogReader(self._context, run), log.key, given)
        yield from self._log.read(log)
        if last and self._log.has_stopped:
            yield from self._log.rest_of(run)

    def _leave_log(self, run: Run, followed: "_FollowedLog") -> Iterator[Printed]:
        """Reads the end of the log of a claim that is over."""
        for log in run.logs:
            if log.key == followed.key:
                yield from followed.read(log)
        self._log = None


def _has_log(run: Run, attempt: int) -> bool:
    return any(log.attempt == attempt for log in run.logs)


class _FollowedLog:
    def __init__(self, reader: LogReader, key: str, given: dict[Stream, int]) -> None:
        """`given` is how many characters at the start of each stream have been given as live output."""
        self.key = key
        self.has_stopped = False  # the rest of the output is not in the log
        self._reader = reader
        self._given = given
        self._read = Counter[Stream]()

    def read(self, log: RunLog) -> Iterator[Printed]:
        if self.has_stopped:
            return
        for piece in self._reader.read(log):
            known = max(self._given[piece.stream] - self._read[piece.stream], 0)
            self._read[piece.stream] += len(piece.text)
            yield piece._replace(text=piece.text[known:])
        if self._reader.fault:
            self.has_stopped = True
            notice = f"[... the log stops here: {self._reader.fault}. The rest is from the run's result ...]"
            yield Printed("stderr", f"\n{notice}\n" if self._read["stderr"] else f"{notice}\n")

    def rest_of(self, run: Run) -> Iterator[Printed]:
        """What the result holds beyond the log."""
        for stream, text in zip(STREAMS, (run.stdout, run.stderr), strict=True):
            known = max(self._given[stream], self._read[stream])
            cut = CUT_NOTICE.search(text)
            if cut:
                known = min(known, cut.start())
            if run.status == "lost":  # its result holds only the end
                known = 0
            yield Printed(stream, text[known:])


def kept_output(context: Context, run: Run) -> dict[str, str]:
    """One text for stdout and one for stderr, as the result or the live output has them."""
    pieces = list(OutputReader(context, whole=False).read(run, last=True))
    return {name: "".join(piece.text for piece in pieces if piece.stream == name) for name in STREAMS}


def json_line(piece: Printed, *, times: bool) -> str:
    fields: dict[str, str | None] = {"stream": piece.stream, "text": piece.text}
    if times:
        fields["at"] = piece.at.isoformat(timespec="milliseconds") if piece.at else None
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"
