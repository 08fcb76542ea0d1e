"""A command's output: masked as it arrives, capped, and ready to be passed on live."""

import codecs
from threading import Lock

from wakeline.common.masking import Mask
from wakeline.model.runs import Chunk
from worker.sandbox.command import Stream

# Kept of each stream: this much of its start, and as much of its end.
KEPT_BYTES = 128 * 1024
# Passed on of each stream at a time. A command that prints faster is followed with gaps.
LIVE_BYTES = 32 * 1024


def _cut(count: int) -> str:
    return f"\n[... {count:,} bytes cut ...]\n"


def _from_whole_character(data: bytes) -> bytes:
    return data[next((i for i, byte in enumerate(data[:4]) if byte & 0xC0 != 0x80), 0) :]


class _Tail:
    def __init__(self, size: int) -> None:
        self._size = size
        self.data = bytearray()
        self.dropped = 0

    def add(self, data: bytes) -> None:
        self.data += data
        if (extra := len(self.data) - self._size) > 0:
            del self.data[:extra]
            self.dropped += extra


class _Capture:
    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self._unmasked = b""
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

    def take_live(self) -> str:
        live, self._live = self._live, _Tail(LIVE_BYTES)
        if not live.dropped:
            return self._decoder.decode(bytes(live.data))
        self._decoder.reset()
        return _cut(live.dropped) + self._decoder.decode(_from_whole_character(bytes(live.data)))

    def text(self) -> str:
        if not self._tail.dropped:
            return (self._head + self._tail.data).decode(errors="replace")
        head = codecs.getincrementaldecoder("utf-8")("replace").decode(bytes(self._head))
        tail = _from_whole_character(bytes(self._tail.data)).decode(errors="replace")
        return head + _cut(self._tail.dropped) + tail


class Output:
    def __init__(self, mask: Mask) -> None:
        self._lock = Lock()
        self._streams: dict[Stream, _Capture] = {"stdout": _Capture(mask), "stderr": _Capture(mask)}
        self.followed = False  # some of it has been passed on

    def write(self, stream: Stream, data: bytes) -> None:
        with self._lock:
            self._streams[stream].add(data)

    def take_chunks(self) -> list[Chunk]:
        with self._lock:
            texts = {stream: capture.take_live() for stream, capture in self._streams.items()}
            chunks = [Chunk(stream=stream, text=text) for stream, text in texts.items() if text]
            self.followed |= bool(chunks)
            return chunks

    def end(self) -> tuple[str, str]:
        """stdout and stderr, as they are stored."""
        with self._lock:
            for capture in self._streams.values():
                capture.end()
            return self._streams["stdout"].text(), self._streams["stderr"].text()
