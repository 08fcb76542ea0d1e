"""Notices a full disk, so that errors can name it as the cause. Redis, for one, just exits when its disk is full."""

import shutil
from contextlib import suppress
from pathlib import Path

# A disk with fewer free bytes counts as full. It is not zero, because a failed write may free a little again.
_LEAST_FREE = 2**20


def full_disk(*folders: Path) -> str | None:
    """What to tell the owner, if one of the folders is on a full disk."""
    for folder in folders:
        with suppress(OSError):
            if shutil.disk_usage(folder).free < _LEAST_FREE:
                return f"The disk that holds {folder} is full. Free some space there."
    return None
