"""Helpers for following a run: what it has newly printed, and when to stop. The caller polls and sleeps."""

import time

from wakeline.model.runs import Chunk, Run
from wakeline.operations.context import Context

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
    def __init__(self, context: Context) -> None:
        self._context = context
        self._position = "0"  # in the run's stream of live output
        self._attempt = 0  # of the last chunk read; 0 before the first

    def read(self, run: Run, *, last: bool) -> list[Chunk]:
        """What the run has printed since the previous call. `last` says that no more calls will follow."""
        chunks = []
        if self._attempt or not run.finished:
            live = self._context.store.runs.chunks(run.profile, run.id, self._position)
            for position, attempt, chunk in live:
                self._position, self._attempt = position, attempt
                chunks.append(chunk)
        # A short attempt ends before its worker sends any live output. Its output is then only in the result.
        if last and self._attempt != run.attempt:
            chunks += [Chunk(stream="stdout", text=run.stdout), Chunk(stream="stderr", text=run.stderr)]
        if run.finished and run.output not in ("", run.stdout):
            chunks.append(Chunk(stream="stdout", text=f"{run.output}\n"))
        return chunks


def by_stream(chunks: list[Chunk]) -> dict[str, str]:
    """The chunks joined into one text for stdout and one for stderr."""
    return {name: "".join(c.text for c in chunks if c.stream == name) for name in ("stdout", "stderr")}
