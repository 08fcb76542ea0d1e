"""Opens a path without following any link, so that a path which was allowed cannot be swapped for another."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# With O_PATH, a folder on the way need not be readable.
_FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
# Without O_NONBLOCK, opening a pipe would wait for a writer.
_READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """Yields a descriptor for reading. The path must be absolute and resolved."""
    descriptor = os.open("/", _FOLDER_FLAGS)
    try:
        for name in path.parent.parts[1:]:
            descriptor = _step_into(descriptor, name, _FOLDER_FLAGS)
        descriptor = _step_into(descriptor, path.name or ".", _READ_FLAGS)
        yield descriptor
    finally:
        os.close(descriptor)


def _step_into(folder: int, name: str, flags: int) -> int:
    """Opens an entry of the folder. If that succeeds, it closes the folder."""
    descriptor = os.open(name, flags, dir_fd=folder)
    os.close(folder)
    return descriptor
