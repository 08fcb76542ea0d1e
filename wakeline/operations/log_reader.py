"""Reads a run's log as text, a block at a time, and goes on later from where it stopped."""

import codecs
from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from wakeline.model.files import RunLog
from wakeline.model.log_blocks import DamagedLog, Piece, Stream, read_blocks
from wakeline.model.runs import Run
from wakeline.operations.context import Context
from wakeline.runtime.run_files import FileGone, RunFiles
from wakeline.store.connection import from_ms

STREAMS: tuple[Stream, ...] = ("stdout", "stderr")


class Printed(NamedTuple):
    """A piece of a run's output."""

    stream: Literal["stdout", "stderr"]
    text: str
    at: datetime | None = None  # only a log has times


class LogReader:
    def __init__(self, context: Context, run: Run) -> None:
        self._files = RunFiles(context.profile, context.store, run.job_id, run.id)
        self._zone = run.job.zone
        self._offset = 0
        self._decoders = {stream: codecs.getincrementaldecoder("utf-8")("replace") for stream in STREAMS}
        self.fault: str | None = None  # why the log holds no more, although the run has printed more

    def read(self, log: RunLog) -> Iterator[Printed]:
        """What has been added since the last call. Raises StoreUnavailable while the home cannot be reached."""
        for stream, at, data in self.read_bytes(log):
            yield Printed(stream, self._decoders[stream].decode(data), from_ms(at).astimezone(self._zone))

    def read_bytes(self, log: RunLog) -> Iterator[Piece]:
        """As `read`, with the bytes as they were printed."""
        try:
            for size, pieces in read_blocks(self._files.read(log, self._offset)):
                self._offset += size
                yield from pieces
            if self._offset < log.size and not log.fault:
                raise DamagedLog
        except DamagedLog as error:
            self.fault = str(error)
        except FileGone:
            if log.size:  # or else its worker has yet to write it
                self.fault = (
                    "it is no longer kept. Logs go when they fill `retention.files`, and backups hold none"
                )
        self.fault = self.fault or log.fault
