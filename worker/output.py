"""Collects a command's output: masks secrets as it arrives, and passes it on to the log and the live view.

For the result, it keeps the start and the end of each stream.
"""

import codecs
from threading import Lock

from wakeline.common.masking import Mask
from wakeline.model.runs import Chunk
from worker.log_writer import LogWriter
from worker.sandbox.command import Sink, Stream

# The result keeps this much of each stream's start, and as much of its end.
KEPT_BYTES = 128 * 1024
# The most of each stream that is sent live at a time. If a command prints faster, the live view has gaps.
LIVE_BYTES = 32 * 1024


def _cut_notice(count: int) -> str:
    return f"\n[... {count:,} bytes cut ...]\n"


def _from_whole_character(data: bytes) -> bytes:
    """If the data was cut in the middle of a UTF-8 character, drops the leftover bytes at its start."""
    for index, byte in enumerate(data[:4]):
        is_continuation = byte & 0xC0 == 0x80
        if not is_continuation:
            return data[index:]
    return data


class _Tail:
    """The last `size` bytes of what was added."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.data = bytearray()
        self.dropped = 0

    def add(self, data: bytes) -> None:
        self.data += data
        extra = len(self.data) - self._size
        if extra > 0:
            del self.data[:extra]
            self.dropped += extra


class _Capture:
    """One stream's output."""

    def __init__(self, stream: Stream, mask: Mask, pass_on: Sink | None) -> None:
        self._stream = stream
        self._mask = mask
        self._pass_on = pass_on
        self._unmasked = b""  # held back, because it may be the start of a secret
        self._head = bytearray()
        self._tail = _Tail(KEPT_BYTES)
        self._live = _Tail(LIVE_BYTES)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def add(self, data: bytes) -> None:
        masked, self._unmasked = self._mask.split(self._unmasked + data)
        self._keep(masked)

    def end(self) -> None:
        self._keep(self._mask.data(self._unmasked))
        self._unmasked = b""

    def _keep(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail.add(data[room:])
        self._live.add(data)
        if self._pass_on and data:
            self._pass_on(self._stream, data)

    def take_live(self) -> str:
        live, self._live = self._live, _Tail(LIVE_BYTES)
        if not live.dropped:
            return self._decoder.decode(bytes(live.data))
        self._decoder.reset()
        return _cut_notice(live.dropped) + self._decoder.decode(_from_whole_character(bytes(live.data)))

    def text(self) -> str:
        if not self._tail.dropped:
            return (self._head + self._tail.data).decode(errors="replace")
        head = codecs.getincrementaldecoder("utf-8")("replace").decode(bytes(self._head))
        tail = _from_whole_character(bytes(self._tail.data)).decode(errors="replace")
        return head + _cut_notice(self._tail.dropped) + tail


class Output:
    def __init__(self, mask: Mask, log: LogWriter | None = None, *, pass_on: Sink | None = None) -> None:
        """The masked output goes to `log`, or else to `pass_on`."""
        if log:
            pass_on = log.write
        self._lock = Lock()
        self._log = log
        self._streams: dict[Stream, _Capture] = {
            "stdout": _Capture("stdout", mask, pass_on),
            "stderr": _Capture("stderr", mask, pass_on),
        }
        self.followed = False  # whether some of it has been taken for live view

    def write(self, stream: Stream, data: bytes) -> None:
        with self._lock:
            self._streams[stream].add(data)

    def repeat(self, stream: Stream, data: bytes) -> None:
        """Writes what an earlier claim of the run has printed."""
        if self._log:
            self._log.expect_repeat(len(data))
        self.write(stream, data)

    def take_chunks(self) -> list[Chunk]:
        """The output that has come since the last call."""
        with self._lock:
            texts = {stream: capture.take_live() for stream, capture in self._streams.items()}
            chunks = [Chunk(stream=stream, text=text) for stream, text in texts.items() if text]
            if chunks:
                self.followed = True
            return chunks

    def end(self) -> tuple[str, str]:
        """Returns stdout and stderr, as the result stores them."""
        with self._lock:
            for capture in self._streams.values():
                capture.end()
            return self._streams["stdout"].text(), self._streams["stderr"].text()
