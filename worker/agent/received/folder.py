"""Copies a message's files into `received/RUN/` in the turn's folder, where the agent's tools find them.

The agent can write there, also from a container. So no link is followed, as it might lead anywhere on the host.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from wakeline.common.errors import WakelineError
from wakeline.model.files import shown_size
from wakeline.runtime.file_folder import SPARE_BYTES

_NAME = "received"
_KEPT_MESSAGES = 20
_RUN_ID = re.compile(r"[0-9a-f]{16}")


def place(cwd: Path, run_id: str, name: str, source: BinaryIO) -> Path:
    """Copies a file there, in place of one from an earlier attempt, and returns its path."""
    path = cwd / _NAME / run_id / name
    free = shutil.disk_usage(cwd).free
    if free - source.seek(0, os.SEEK_END) < SPARE_BYTES:
        raise WakelineError(f"the disk that holds {cwd} has only {shown_size(free)} free", "Free some space.")
    source.seek(0)
    try:
        with _folder(str(cwd / _NAME)) as received, _folder(run_id, received) as folder:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=folder), "wb") as copy:
                os.fchmod(copy.fileno(), 0o644)  # a container's user need not be ours
                shutil.copyfileobj(source, copy)
            _remove_oldest(received)
    except OSError as error:
        fix = f"See that {cwd / _NAME} is a folder that Wakeline may write to."
        raise WakelineError(f"it cannot be written to {path.parent}: {error.strerror}", fix) from None
    return path


@contextmanager
def _folder(name: str, parent: int | None = None) -> Iterator[int]:
    """Opens a folder, which is made if need be."""
    is_new = False
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)
        is_new = True
    descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        if is_new:
            os.fchmod(descriptor, 0o755)
        yield descriptor
    finally:
        os.close(descriptor)


def _remove_oldest(received: int) -> None:
    written_at = {}
    for name in filter(_RUN_ID.fullmatch, os.listdir(received)):
        with suppress(FileNotFoundError):  # another chat's turn may be removing it too
            written_at[name] = os.lstat(name, dir_fd=received).st_mtime
    for name in sorted(written_at, key=written_at.__getitem__)[:-_KEPT_MESSAGES]:
        shutil.rmtree(name, dir_fd=received, ignore_errors=True)
