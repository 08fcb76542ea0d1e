"""Removes a profile's Markdown records that are too old, too many or too large for its retention settings."""

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

from wakeline.config.settings import RetentionSettings
from wakeline.store.retention import RetentionClock, fair_share

# Only files that are named like ours are removed.
_NAME = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_[0-9a-f]{16}\.md")
# A file can change while its folder's time stays the same, so each folder is read again after this long.
_TRUSTED_SECONDS = 3600
_SECONDS_PER_DAY = 86400

_File = tuple[float, int, str]  # when it was written, its size and its path


@dataclass(frozen=True)
class _FolderState:
    """What a job's folder held after it was last pruned."""

    stamp: tuple[object, ...]  # the folder's time and the limits; if they change, the folder is read again
    read_at: float
    valid_until: float  # when to read the folder again, at the latest when one of its records expires
    size: int  # of the records that may be removed

    def is_current(self, stamp: tuple[object, ...], now: float) -> bool:
        return self.stamp == stamp and self.read_at <= now < self.valid_until


class Pruner:
    """Prunes one profile. It reads only the folders that have changed, since a hundred jobs keep 100,000 records."""

    def __init__(self) -> None:
        self._seen: dict[str, _FolderState] = {}

    def prune(
        self,
        records: Path,
        limits: RetentionSettings,
        existing: Callable[[Sequence[str]], set[str]],
        clock: RetentionClock,
    ) -> None:
        """Removes the records that exceed the limits, except the newest record of each job that still exists.

        `existing` takes job ids, and returns those that still exist.
        """
        folders = _job_folders(records)
        jobs = existing([folder.name for folder in folders])
        # This machine's clock or Redis's may have leapt ahead, so ages are measured by the earlier of the two.
        now = min(time.time(), clock.trusted.timestamp())
        present = f"{clock.now.astimezone(UTC):%Y-%m-%d_%H-%M-%S}"

        def trim(folder: os.DirEntry[str]) -> list[_File]:
            return _trim(folder.path, limits, folder.name in jobs, now, present)

        earlier = self._seen
        self._seen = {}
        for folder in folders:
            with suppress(FileNotFoundError):
                stamp = (folder.stat().st_mtime_ns, folder.name in jobs, limits.days, limits.runs_per_job)
                seen = earlier.get(folder.name)
                if seen is None or not seen.is_current(stamp, now):
                    seen = _state_of(trim(folder), stamp, limits, now)
                self._seen[folder.name] = seen
        share = fair_share([seen.size for seen in self._seen.values()], limits.output)
        for folder in folders:
            if folder.name in self._seen and self._seen[folder.name].size > share:
                _remove_beyond(trim(folder), share)


def _job_folders(records: Path) -> list[os.DirEntry[str]]:
    if not records.is_dir():
        return []
    with os.scandir(records) as entries:
        return [entry for entry in entries if entry.is_dir()]


def _state_of(
    kept: list[_File], stamp: tuple[object, ...], limits: RetentionSettings, now: float
) -> _FolderState:
    expiries = [written + limits.days * _SECONDS_PER_DAY for written, _, _ in kept]
    valid_until = min([now + _TRUSTED_SECONDS, *expiries])
    return _FolderState(stamp, now, valid_until, size=sum(size for _, size, _ in kept))


def _newest_first(folder: str, present: str) -> list[str]:
    """The names of a folder's records. One dated after `present` was made while the clock was ahead, and goes last."""
    names = filter(_NAME.fullmatch, os.listdir(folder))
    return sorted(names, key=lambda name: (name[: len(present)] <= present, name), reverse=True)


def _trim(folder: str, limits: RetentionSettings, job_exists: bool, now: float, present: str) -> list[_File]:
    """Removes the records that are too old or too many.

    Returns the rest, newest first. The newest record of an existing job is left out, since it must always stay.
    """
    oldest = now - limits.days * _SECONDS_PER_DAY
    kept = []
    with suppress(FileNotFoundError):
        for index, name in enumerate(_newest_first(folder, present)):
            if index == 0 and job_exists:
                continue
            path = os.path.join(folder, name)
            with suppress(FileNotFoundError):
                stat = os.stat(path)
                if index >= limits.runs_per_job or stat.st_mtime < oldest:
                    os.unlink(path)
                else:
                    kept.append((stat.st_mtime, stat.st_size, path))
    if not job_exists:
        with suppress(OSError):
            os.rmdir(folder)
    return kept


def _remove_beyond(files: list[_File], max_bytes: int) -> None:
    """Keeps as many of the first files as fit in `max_bytes`, and removes the rest."""
    total = 0
    for _, size, path in files:
        total += size
        if total > max_bytes:
            with suppress(FileNotFoundError):
                os.unlink(path)
