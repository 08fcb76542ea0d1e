"""Following a run, one look at a time. Whoever looks does the sleeping between."""

import time

from wakeline.model.runs import Chunk, Run
from wakeline.operations.context import Context

POLL_SECONDS = 0.1
OUTAGE_SECONDS = 60
# How long a caller waits for the bridge to say what became of a finished run's message.
_DELIVERY_SECONDS = 3


class RunEnd:
    """A run's end, and then a moment for its deliveries."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._deadline: float | None = None

    def has_come(self, run: Run) -> bool:
        if self._deadline is None:
            if not run.finished:
                return False
            bridged = any(service.kind == "bridge" for service in self._context.store.services.alive())
            self._deadline = time.monotonic() + _DELIVERY_SECONDS * bridged
        settled = run.decided and all(d.status != "pending" or d.reason for d in run.deliveries)
        return settled or time.monotonic() >= self._deadline


class OutputReader:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._position, self._attempt = "0", 0

    def read(self, run: Run, *, last: bool) -> list[Chunk]:
        """What the run has printed since the previous look."""
        chunks = []
        if self._attempt or not run.finished:
            for position, attempt, chunk in self._context.store.runs.chunks(
                run.profile, run.id, self._position
            ):
                self._position, self._attempt = position, attempt
                chunks.append(chunk)
        # An attempt that ended before its worker passed anything on has only its result.
        if last and self._attempt != run.attempt:
            chunks += [Chunk(stream="stdout", text=run.stdout), Chunk(stream="stderr", text=run.stderr)]
        if run.finished and run.output not in ("", run.stdout):
            chunks.append(Chunk(stream="stdout", text=f"{run.output}\n"))
        return chunks


def by_stream(chunks: list[Chunk]) -> dict[str, str]:
    return {name: "".join(c.text for c in chunks if c.stream == name) for name in ("stdout", "stderr")}
