"""A file that is read again when it changes, so that edits apply without a restart."""

import logging
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Generic, TypeVar

from wakeline.common.errors import BadInput

T = TypeVar("T")
log = logging.getLogger(__name__)

Stamp = tuple[int, ...]


def stamp(path: Path) -> Stamp:
    """A value that changes whenever the file does. It is empty if there is no such file."""
    try:
        stat = path.stat()
    except OSError:
        return ()
    return (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


class WatchedFile(Generic[T]):
    """A file's parsed value. After a broken edit the last good value stays; if there is none, the error is raised."""

    def __init__(self, path: Path, read: Callable[..., T], *others: Path) -> None:
        """`read` gets the path, and the `others` that the value depends on."""
        self._paths = (path, *others)
        self._read = read
        self._lock = Lock()
        self._stamp: tuple[Stamp, ...] | None = None
        self._value: T | None = None

    def value(self) -> T:
        # The usual case takes no lock, so that a worker's threads do not queue here for each run.
        if tuple(map(stamp, self._paths)) == self._stamp and self._value is not None:
            return self._value
        with self._lock:
            current = tuple(map(stamp, self._paths))
            if current != self._stamp or self._value is None:
                try:
                    self._value = self._read(*self._paths)
                except BadInput as error:
                    if self._value is None:
                        raise
                    log.warning("%s The last good version stays in force.", error)
                self._stamp = current
            return self._value
