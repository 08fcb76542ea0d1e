"""What is at a watched path, as a baseline, and how it differs from the last one."""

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
# A larger file is not read through at each write, so there a touch counts as a change.
_MAX_HASHED = 32 * 2**20


class Contents(BaseModel):
    kind: Literal["missing", "file", "folder"]
    snapshot: Snapshot | None = None
    cursor: Cursor | None = None

    def is_like(self, other: "Contents") -> bool:
        digests = [each.snapshot and each.snapshot.digest for each in (self, other)]
        return self.kind == other.kind and digests[0] == digests[1]


Seen = tuple[Contents, Iterable[str]]


def of_folder(descriptor: int, old: Contents, name: str, matching: str | None, mask: Mask) -> Seen:
    names = sorted(filter(pattern(matching).finds if matching else None, os.listdir(descriptor)))
    lines = masked(names, mask)
    new = Contents(kind="folder", snapshot=snapshot(lines, digest_of("/".join(names))))
    if old.kind == "folder" and old.snapshot:
        return new, [f"The entries of {name} changed:", *difference(old.snapshot, lines)]
    return new, [
        f"The folder {name} appeared.",
        *(f"+ {line}" for line in lines),
    ] if lines or not matching else []


def of_file(file: BufferedReader, old: Contents, name: str, mask: Mask) -> Seen:
    found = os.fstat(file.fileno())
    start = file.read(_MAX_COMPARED + 1)
    whole, is_text = len(start) <= _MAX_COMPARED, b"\0" not in start
    size = len(start) if whole else found.st_size
    if whole:
        digest = sha256(start).hexdigest()
    elif size <= _MAX_HASHED:
        file.seek(0)
        digest = file_digest(file, "sha256").hexdigest()
    else:
        digest = f"{size} {found.st_mtime_ns}"
    lines = masked(start.decode(errors="replace").splitlines(), mask) if whole and is_text else None
    kept = Snapshot(digest=digest) if lines is None else snapshot(lines, digest)
    new = Contents(kind="file", snapshot=kept, cursor=Cursor.at(file, found.st_ino, size))

    def added(offset: int) -> Iterable[str]:
        return (f"+ {line}" for line in Lines(file, offset, size, unfinished=True)) if is_text else ()

    if old.kind != "file" or not old.snapshot or not old.cursor:
        return new, chain([f"{name} appeared."], added(0))
    if lines is not None and (old.snapshot.lines is not None or old.snapshot.marks is not None):
        return new, [f"{name} changed:", *difference(old.snapshot, lines)]
    if is_text and size > old.cursor.offset and old.cursor.fits(file):
        return new, chain([f"{name} changed:"], added(old.cursor.offset))
    return new, [f"{name} changed: it had {old.cursor.offset:,} bytes, and has {size:,}."]
