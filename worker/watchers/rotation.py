"""Finds where a log went when it was rotated: renamed, copied or compressed, in the same folder."""

import gzip
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path

from wakeline.common.errors import BadInput
from worker.watchers.cursor import Cursor
from worker.watchers.safe_open import opened

_MAX_COPIES = 3
DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile)


@contextmanager
def rotated(
    path: Path, cursor: Cursor, allowed: Callable[[Path], Path], *, copies: bool
) -> Iterator[tuple[BufferedIOBase, int] | None]:
    """Yields the rotated file that the cursor fits and its inode, or None. Copies count only with `copies`."""
    for candidate in _candidates(path, cursor, copies):
        with ExitStack() as stack:
            try:
                descriptor = stack.enter_context(opened(allowed(candidate)))
                found = os.fstat(descriptor)
                file: BufferedIOBase = stack.enter_context(open(descriptor, "rb", closefd=False))
                if candidate.suffix == ".gz":
                    file = stack.enter_context(gzip.GzipFile(fileobj=file))
                if not (stat.S_ISREG(found.st_mode) and cursor.fits(file)):
                    continue
            except (OSError, BadInput, *DAMAGED):
                continue
            yield file, found.st_ino
            return
    yield None


def _candidates(path: Path, cursor: Cursor, copies: bool) -> list[Path]:
    """The files that the log may have become: those with its inode, and then the newest with a like name."""
    renamed, copied = [], []
    with suppress(OSError), os.scandir(path.parent) as entries:
        for entry in entries:
            if entry.name == path.name or not entry.is_file(follow_symlinks=False):
                continue
            alike = entry.name.startswith(path.stem)
            # A cursor at 0 fits any file, and an unrelated one may have got the freed inode. So the name must fit.
            if entry.inode() == cursor.inode and (alike or cursor.offset):
                renamed.append(entry.path)
            elif alike and copies and cursor.offset:
                copied.append((entry.stat().st_mtime_ns, entry.path))
    newest = sorted(copied, reverse=True)[:_MAX_COPIES]
    return [*map(Path, renamed), *(Path(name) for _, name in newest)]
