"""Makes the baseline of a watched file or folder, and the lines that say how it differs from the last one."""

import os
from collections.abc import Iterable
from hashlib import file_digest, sha256
from io import BufferedReader
from itertools import chain
from typing import Literal

from pydantic import BaseModel

from wakeline.common.masking import Mask
from wakeline.common.patterns import pattern
from worker.watchers.cursor import Cursor, Lines
from worker.watchers.snapshot import Snapshot, difference, digest_of, masked, snapshot

_MAX_COMPARED = 256 * 1024
# A larger file is compared by its size and time instead of its hash, so `touch` counts as a change.
_MAX_HASHED = 32 * 2**20


class Contents(BaseModel):
    kind: Literal["missing", "file", "folder"]
    snapshot: Snapshot | None = None
    cursor: Cursor | None = None

    def is_same_as(self, other: "Contents") -> bool:
        return self.kind == other.kind and self._digest() == other._digest()

    def _digest(self) -> str | None:
        return self.snapshot.digest if self.snapshot else None


# The new baseline, and the lines to report if it differs from the old one.
Seen = tuple[Contents, Iterable[str]]


def of_folder(descriptor: int, old: Contents, name: str, matching: str | None, mask: Mask) -> Seen:
    names = sorted(os.listdir(descriptor))
    if matching:
        names = list(filter(pattern(matching).finds, names))
    lines = masked(names, mask)
    new = Contents(kind="folder", snapshot=snapshot(lines, digest_of("/".join(names))))
    if old.kind == "folder" and old.snapshot:
        return new, [f"The entries of {name} changed:", *difference(old.snapshot, lines)]
    if matching and not lines:
        return new, []
    return new, [f"The folder {name} appeared.", *(f"+ {line}" for line in lines)]


def of_file(file: BufferedReader, old: Contents, name: str, mask: Mask, *, unordered: bool) -> Seen:
    status = os.fstat(file.fileno())
    start = file.read(_MAX_COMPARED + 1)
    is_text = b"\0" not in start
    lines = None  # known only for a small text file
    if len(start) <= _MAX_COMPARED:
        size = len(start)
        digest = sha256(start).hexdigest()
        if is_text:
            lines = masked(start.decode(errors="replace").splitlines(), mask)
    else:
        size = status.st_size
        digest = _digest_of_large_file(file, status)
    if unordered and is_text and size <= _MAX_HASHED:
        digest = _digest_in_any_order(Lines(file, 0, size, unfinished=True))
    kept = Snapshot(digest=digest) if lines is None else snapshot(lines, digest)
    new = Contents(kind="file", snapshot=kept, cursor=Cursor.at(file, status.st_ino, size))

    if old.kind != "file" or not old.snapshot or not old.cursor:
        if not is_text:
            return new, [f"{name} appeared."]
        return new, chain([f"{name} appeared."], _added_lines(file, 0, size))
    if lines is not None and old.snapshot.knows_lines:
        return new, [f"{name} changed:", *difference(old.snapshot, lines)]
    if is_text and size > old.cursor.offset and old.cursor.fits(file):  # it has only grown
        return new, chain([f"{name} changed:"], _added_lines(file, old.cursor.offset, size))
    return new, [f"{name} changed: it had {old.cursor.offset:,} bytes, and has {size:,}."]


def _digest_in_any_order(lines: Iterable[str]) -> str:
    """A sum does not depend on the order, and unlike sorting it needs no memory for a large file."""
    return digest_of(str(sum(int(digest_of(line), 16) for line in lines)))


def _digest_of_large_file(file: BufferedReader, status: os.stat_result) -> str:
    if status.st_size > _MAX_HASHED:
        return f"{status.st_size} {status.st_mtime_ns}"
    file.seek(0)
    return file_digest(file, "sha256").hexdigest()


def _added_lines(file: BufferedReader, start: int, end: int) -> Iterable[str]:
    return (f"+ {line}" for line in Lines(file, start, end, unfinished=True))
