"""Remembers a position in a growing file, and reads the lines after it."""

from collections.abc import Iterator
from hashlib import sha256
from io import BufferedIOBase

from pydantic import BaseModel

_SAMPLE = 1024
# How much is read at a time. A line that is longer than this is taken in pieces.
_CHUNK = 2**20


class Cursor(BaseModel):
    inode: int
    offset: int
    # A hash of some bytes before the offset. It gives away a file that was truncated and has grown back.
    sample: str

    @classmethod
    def at(cls, file: BufferedIOBase, inode: int, offset: int) -> "Cursor":
        return cls(inode=inode, offset=offset, sample=_sample(file, offset))

    def fits(self, file: BufferedIOBase) -> bool:
        """Whether the file still starts with what was read up to this cursor."""
        return _sample(file, self.offset) == self.sample


def _sample(file: BufferedIOBase, offset: int) -> str:
    size = min(offset, _SAMPLE)
    file.seek(0)
    head = file.read(size)
    file.seek(offset - size)
    return sha256(head + file.read(size)).hexdigest()[:16]


def last_line_start(file: BufferedIOBase, size: int) -> int:
    """The offset after the file's last newline. If the last line is longer than a chunk, the end of the file."""
    start = file.seek(max(0, size - _CHUNK))
    newline = file.read(size - start).rfind(b"\n")
    if newline >= 0:
        return start + newline + 1
    if start == 0:
        return 0
    return size


class Lines:
    """Iterates over the lines from `offset` to `end`, in bounded memory. `offset` follows, to the first unread line."""

    def __init__(self, file: BufferedIOBase, offset: int, end: int | None, *, unfinished: bool) -> None:
        self.offset = offset
        self._file = file
        self._end = end
        self._unfinished = unfinished  # whether a last line with no newline counts

    def __iter__(self) -> Iterator[str]:
        self._file.seek(self.offset)
        rest = b""
        while data := self._file.read(self._wanted(len(rest))):
            rest += data
            whole = rest.rfind(b"\n") + 1  # how many bytes make whole lines
            if whole == 0 and len(rest) >= _CHUNK:
                whole = len(rest)
            yield from self._take(rest[:whole])
            rest = rest[whole:]
        if self._unfinished:
            yield from self._take(rest)

    def _wanted(self, held: int) -> int:
        """How many bytes to read next, when `held` have been read and not yet given out."""
        if self._end is None:
            return _CHUNK
        return max(0, min(_CHUNK, self._end - self.offset - held))

    def _take(self, data: bytes) -> list[str]:
        self.offset += len(data)
        # A writer that keeps its place after a truncation leaves a hole of NULs before its next line.
        text = data.replace(b"\0", b"").replace(b"\r\n", b"\n").decode(errors="replace")
        if not text:
            return []
        return text.removesuffix("\n").split("\n")
