"""Reads the lines that a log has gained since the last check, also if it was rotated meanwhile."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path

from worker.watchers.cursor import Cursor, Lines, last_line_start
from worker.watchers.rotation import DAMAGED, rotated


class LogFollower:
    """`cursor` is where reading starts. It moves to the end once `new_lines` has been read through."""

    def __init__(self, path: Path, cursor: Cursor | None, allowed: Callable[[Path], Path]) -> None:
        self.cursor = cursor
        self._path = path
        self._allowed = allowed

    def skip(self, file: BufferedIOBase) -> None:
        """Moves the cursor past the lines that the file has now."""
        found = os.fstat(file.fileno())
        self.cursor = Cursor.at(file, found.st_ino, last_line_start(file, found.st_size))

    def new_lines(self, file: BufferedIOBase | None) -> Iterator[str]:
        """`file` is what the path holds now. It is None after a rotation that has not made a new log yet."""
        old = self.cursor
        if file is None:
            self.cursor = None
            if old:
                yield from self._rest_of_rotated(old, copies=True, last=False)
            return
        status = os.fstat(file.fileno())
        start = 0
        if old:
            has_same_start = old.fits(file)
            if has_same_start and old.inode == status.st_ino:
                start = old.offset
            else:
                self.cursor = None
                yield from self._rest_of_rotated(old, copies=not has_same_start, last=True)
                was_rotated = self.cursor is not None
                # Editors save by writing a new file with the same start. It is read on from where we were.
                if has_same_start and not was_rotated:
                    start = old.offset
        lines = Lines(file, start, status.st_size, unfinished=False)
        yield from lines
        self.cursor = Cursor.at(file, status.st_ino, lines.offset)

    def _rest_of_rotated(self, old: Cursor, *, copies: bool, last: bool) -> Iterator[str]:
        """The unread lines of the rotated file, if it is found. With `last`, an unfinished line counts too."""
        with rotated(self._path, old, self._allowed, copies=copies) as found, suppress(*DAMAGED):
            if found:
                file, inode = found
                lines = Lines(file, old.offset, None, unfinished=last)
                yield from lines
                self.cursor = Cursor.at(file, inode, lines.offset)
