"""The beat's chore of removing the files of runs that are gone, and those beyond `retention.files`."""

import os
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wakeline.common.errors import BadInput
from wakeline.config.home import Home, Profile
from wakeline.model.files import role_of
from wakeline.store import Store
from wakeline.store.retention import fair_share

# A file that has come from outside may be written just before its run is stored.
_RECEIVED_GRACE_SECONDS = 600
# After a pass, the chore rests this many times as long as the pass took, so that many files cost little CPU.
_REST_FACTOR = 200
_MAX_REST_SECONDS = 600


@dataclass
class _FilesOfRun:
    paths: list[str] = field(default_factory=list)
    size: int = 0
    # These stay as long as the run, and count towards `retention.output` instead.
    output_paths: list[str] = field(default_factory=list)
    written_at: float = 0
    has_received: bool = False


def _remove(paths: list[str]) -> None:
    for path in paths:
        Path(path).unlink(missing_ok=True)


class FilePruning:
    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._store = store
        self._look_at = 0.0

    def look(self) -> None:
        if time.monotonic() < self._look_at:
            return
        began = time.thread_time()
        for profile in self._home.profiles():
            with suppress(BadInput):  # with a broken config.yaml, the profile's limit is not known
                prune_files(profile, self._store)
        rest = min((time.thread_time() - began) * _REST_FACTOR, _MAX_REST_SECONDS)
        self._look_at = time.monotonic() + rest


def prune_files(profile: Profile, store: Store) -> None:
    if not profile.files.is_dir():
        return
    limit = profile.settings.retention.files
    # The order of these reads matters. A run moves from undecided to the outbox, and so it is seen in one of them.
    jobs = {folder: _read_folder(folder) for folder in profile.files.iterdir() if folder.is_dir()}
    decided = store.runs.decided(profile.name, [run_id for runs in jobs.values() for run_id in runs])
    unsent = store.outbox.run_ids(profile.name)
    for folder, runs in jobs.items():
        for run_id in runs.keys() - decided.keys() - unsent:
            is_new = time.time() - runs[run_id].written_at < _RECEIVED_GRACE_SECONDS
            if not (is_new and runs[run_id].has_received):
                gone = runs.pop(run_id)
                _remove(gone.paths + gone.output_paths)
        if not runs and time.time() - folder.stat().st_mtime > _RECEIVED_GRACE_SECONDS:
            with suppress(OSError):
                folder.rmdir()
    share = fair_share([sum(run.size for run in runs.values()) for runs in jobs.values()], limit)
    needed = unsent | {run_id for run_id, is_decided in decided.items() if not is_decided}
    for runs in jobs.values():
        _trim(runs, share, needed)


def _read_folder(folder: Path) -> dict[str, _FilesOfRun]:
    """The files in one job's folder, by the id of their run."""
    runs: dict[str, _FilesOfRun] = defaultdict(_FilesOfRun)
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            run_id, _, _ = entry.name.partition("-")
            role = role_of(entry.name)
            with suppress(FileNotFoundError):
                if role == "output":
                    runs[run_id].output_paths.append(entry.path)
                elif entry.is_file():
                    status, run = entry.stat(), runs[run_id]
                    run.paths.append(entry.path)
                    run.size += status.st_size
                    run.written_at = max(run.written_at, status.st_mtime)
                    run.has_received |= role in ("received", "payload")
    return runs


def _trim(runs: dict[str, _FilesOfRun], share: int, needed: set[str]) -> None:
    """Removes a job's oldest files until it fits its share. Those that wait to be sent go last, and the newest stay."""
    excess = sum(run.size for run in runs.values()) - share
    older = sorted(runs, key=lambda run_id: runs[run_id].written_at)[:-1]
    for run_id in sorted(older, key=lambda run_id: run_id in needed):
        if excess <= 0:
            return
        _remove(runs[run_id].paths)
        excess -= runs[run_id].size
