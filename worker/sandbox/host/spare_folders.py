"""Hands a folder for attachments that its run has not used on to a later run, under that run's name.

Most runs attach nothing. To make a folder and remove it again takes several times as long as to rename one.
"""

import os
import shutil
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from threading import Lock


def _stamp(folder: Path) -> tuple[int, ...]:
    """Changes when a file is added or removed, when the rights change, or when the folder is replaced."""
    try:
        status = os.lstat(folder)
    except OSError:
        return ()
    return (status.st_ino, status.st_mtime_ns, status.st_mode, status.st_uid, status.st_gid)


@dataclass
class LentFolder:
    path: Path
    audience: Hashable
    stamp_when_new: tuple[int, ...]

    @property
    def is_untouched(self) -> bool:
        return _stamp(self.path) == self.stamp_when_new

    def move_to(self, path: Path) -> bool:
        try:
            os.rename(self.path, path)
        except OSError:
            return False
        self.path = path
        return True


class SpareFolders:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._numbers = count()
        self._spare: dict[Hashable, list[LentFolder]] = {}

    def lend(self, path: Path, audience: Hashable) -> LentFolder | None:
        """Puts an empty folder at `path`. Returns None if it cannot, as on a full disk.

        A folder passes only between runs with the same `audience`, which stands for the chats that get their files.
        An earlier command may have had another service mount it, and what that writes must reach no other chat.
        """
        with suppress(OSError):
            return self._renamed_spare(path, audience) or _new_folder(path, audience)
        return None

    def give_back(self, folder: LentFolder) -> bool:
        """Returns false if the folder has been used. The caller then removes it."""
        # Its run's name must come free, because a run that goes back to the queue asks for that path again.
        spare_path = folder.path.with_name(f"spare-{next(self._numbers)}")
        if not (folder.is_untouched and folder.move_to(spare_path)):
            return False
        with self._lock:
            self._spare.setdefault(folder.audience, []).append(folder)
        return True

    def clear(self) -> None:
        with self._lock:
            spare, self._spare = self._spare, {}
        for folders in spare.values():
            for folder in folders:
                shutil.rmtree(folder.path, ignore_errors=True)

    def _renamed_spare(self, path: Path, audience: Hashable) -> LentFolder | None:
        with self._lock:
            if not self._spare.get(audience):
                return None
            folder = self._spare[audience].pop()
        if folder.is_untouched and folder.move_to(path):
            return folder
        shutil.rmtree(folder.path, ignore_errors=True)
        return None


def _new_folder(path: Path, audience: Hashable) -> LentFolder:
    path.mkdir(parents=True)
    # A file system's clock is coarse. From a time in the past, even a change that follows at once stands out.
    past = time.time() - 10
    os.utime(path, (past, past))
    return LentFolder(path, audience, _stamp(path))
