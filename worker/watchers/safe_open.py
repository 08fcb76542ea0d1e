"""Opens a path that has been resolved and allowed, so that it cannot be swapped for a link meanwhile."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# With O_PATH, a folder on the way need not be readable.
_PASS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
# Without O_NONBLOCK, opening a pipe would wait for a writer.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


@contextmanager
def opened(path: Path) -> Iterator[int]:
    descriptor = os.open("/", _PASS)
    try:
        names = path.parts[1:] or (".",)
        for left, name in enumerate(names, 1 - len(names)):
            descriptor, folder = os.open(name, _PASS if left else _READ, dir_fd=descriptor), descriptor
            os.close(folder)
        yield descriptor
    finally:
        os.close(descriptor)
