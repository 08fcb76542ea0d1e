"""The store's limits, applied to one profile's Markdown records."""

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

from wakeline.config.settings import RetentionSettings
from wakeline.store.retention import RetentionClock, fair_share

# Only files that are named like ours are removed.
_NAME = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_[0-9a-f]{16}\.md")
# A file can change with no trace in its folder's time.
_TRUSTED_SECONDS = 3600

_File = tuple[float, int, str]  # when it was written, its size and its path


@dataclass(frozen=True)
class _FolderState:
    """A job's folder, as it was left."""

    stamp: tuple[object, ...]
    at: float
    until: float  # when a record in it gets too old, at the latest
    size: int  # of the records that may be removed


class Pruner:
    """It reads only the folders that have changed, since a hundred jobs keep a hundred thousand records."""

    def __init__(self) -> None:
        self._seen: dict[str, _FolderState] = {}

    def prune(
        self,
        records: Path,
        limits: RetentionSettings,
        existing: Callable[[Sequence[str]], set[str]],
        clock: RetentionClock,
    ) -> None:
        """`existing` tells which of some jobs still exist. The newest record of those stays."""
        with os.scandir(records) if records.is_dir() else nullcontext(()) as entries:
            folders = [entry for entry in entries if entry.is_dir()]
        jobs = existing([folder.name for folder in folders])
        # Either clock may have leapt ahead, so ages are measured by the earlier one.
        now = min(time.time(), clock.trusted.timestamp())
        present = f"{clock.now.astimezone(UTC):%Y-%m-%d_%H-%M-%S}"

        def trim(folder: os.DirEntry[str]) -> list[_File]:
            return _trim(folder.path, limits, folder.name in jobs, now, present)

        earlier, self._seen = self._seen, {}
        for folder in folders:
            with suppress(FileNotFoundError):
                stamp = (folder.stat().st_mtime_ns, folder.name in jobs, limits.days, limits.runs_per_job)
                seen = earlier.get(folder.name)
                if seen is None or seen.stamp != stamp or not seen.at <= now < seen.until:
                    kept = trim(folder)
                    ends = (written + limits.days * 86400 for written, _, _ in kept)
                    until = min([now + _TRUSTED_SECONDS, *ends])
                    seen = _FolderState(stamp, now, until, sum(size for _, size, _ in kept))
                self._seen[folder.name] = seen
        share = fair_share([seen.size for seen in self._seen.values()], limits.output)
        for folder in folders:
            if folder.name in self._seen and self._seen[folder.name].size > share:
                _fit(trim(folder), share)


def _newest_first(folder: str, present: str) -> list[str]:
    """A record that is dated after the present was made while the clock was ahead. It counts as the oldest."""
    names = filter(_NAME.fullmatch, os.listdir(folder))
    return sorted(names, key=lambda name: (name[: len(present)] <= present, name), reverse=True)


def _trim(folder: str, limits: RetentionSettings, job_exists: bool, now: float, present: str) -> list[_File]:
    """Removes what is too old or too many. Returns the rest of what may be removed, newest first."""
    oldest, kept = now - limits.days * 86400, []
    with suppress(FileNotFoundError):
        for index, name in list(enumerate(_newest_first(folder, present)))[job_exists:]:
            with suppress(FileNotFoundError):
                path = os.path.join(folder, name)
                if index >= limits.runs_per_job or (stat := os.stat(path)).st_mtime < oldest:
                    os.unlink(path)
                else:
                    kept.append((stat.st_mtime, stat.st_size, path))
    if not job_exists:
        with suppress(OSError):
            os.rmdir(folder)
    return kept


def _fit(files: list[_File], most: int) -> None:
    total = 0
    for _, size, path in files:
        total += size
        if total > most:
            with suppress(FileNotFoundError):
                os.unlink(path)
