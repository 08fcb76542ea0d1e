"""Notices a full disk, and flushes files so that a power cut cannot leave them empty or missing."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

# A disk with fewer free bytes counts as full. It is not zero, because a failed write may free a little again.
_LEAST_FREE = 2**20


def full_disk(*folders: Path) -> str | None:
    """What to tell the owner, if one of the folders is on a full disk. Redis just exits when its disk is full."""
    for folder in folders:
        with suppress(OSError):
            if shutil.disk_usage(folder).free < _LEAST_FREE:
                return f"The disk that holds {folder} is full. Free some space there."
    return None


def flush(path: Path) -> None:
    """Flushes a file's content, or the names in a folder. A new or renamed file needs both to outlast a power cut."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:  # a folder may take files and yet not be readable
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems flush no folders
            raise
    finally:
        os.close(descriptor)


def flush_disk(folder: Path) -> None:
    """Flushes the whole file system that holds the folder. For many files that is much cheaper than `flush`."""
    if sys.platform != "linux":
        os.sync()
        return
    import ctypes  # Python has no syncfs, and `os.sync` would wake every sleeping disk

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    finally:
        os.close(descriptor)
