"""Telling that a disk is full, which what fails by it often cannot say: Redis just exits."""

import shutil
from contextlib import suppress
from pathlib import Path

# A write that failed may have given a little back.
_LEAST_FREE = 2**20


def full_disk(*folders: Path) -> str | None:
    """What to tell the owner, if one of the folders is on a full disk."""
    for folder in folders:
        with suppress(OSError):
            if shutil.disk_usage(folder).free < _LEAST_FREE:
                return f"The disk that holds {folder} is full. Free some space there."
    return None
