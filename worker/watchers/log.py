"""The lines that a log has gained since a cursor, across a rotation."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path

from worker.watchers.cursor import Cursor, Lines, last_line_start
from worker.watchers.rotation import DAMAGED, rotated


class LogFollower:
    """After `new_lines`, `cursor` is past them."""

    def __init__(self, path: Path, cursor: Cursor | None, allowed: Callable[[Path], Path]) -> None:
        self.cursor = cursor
        self._path = path
        self._allowed = allowed

    def skip(self, file: BufferedIOBase) -> None:
        found = os.fstat(file.fileno())
        self.cursor = Cursor.at(file, found.st_ino, last_line_start(file, found.st_size))

    def new_lines(self, file: BufferedIOBase | None) -> Iterator[str]:
        old = self.cursor
        if file is None:
            self.cursor = None
            if old:
                yield from self._of_rotated(old, copies=True, last=False)
            return
        found = os.fstat(file.fileno())
        goes_on = bool(old and old.fits(file))
        if old and not (goes_on and old.inode == found.st_ino):
            self.cursor = None
            yield from self._of_rotated(old, copies=not goes_on, last=True)
            # A file that was written anew with the same start, as editors do, goes on where it was.
            goes_on = goes_on and self.cursor is None
        lines = Lines(file, old.offset if old and goes_on else 0, found.st_size, unfinished=False)
        yield from lines
        self.cursor = Cursor.at(file, found.st_ino, lines.offset)

    def _of_rotated(self, old: Cursor, *, copies: bool, last: bool) -> Iterator[str]:
        with rotated(self._path, old, self._allowed, copies=copies) as found, suppress(*DAMAGED):
            if found:
                file, inode = found
                lines = Lines(file, old.offset, None, unfinished=last)
                yield from lines
                self.cursor = Cursor.at(file, inode, lines.offset)
