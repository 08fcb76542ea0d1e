"""Writes a backup of a home, and restores a home from a backup or from a snapshot of its jobs."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from wakeline.access.routes import Platforms
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import Home
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem, ImportReport, import_jobs
from wakeline.operations.revisions import after_pause
from wakeline.runtime.file_jobs import forget_file_jobs
from wakeline.runtime.snapshots import SnapshotJob, adopt_store, read_snapshot
from wakeline.store import Store
from wakeline.store.archive import read_archive, unpack_files, write_archive
from wakeline.store.connection import Connection
from wakeline.store.dump import DUMP_TIMEOUT_SECONDS, Dump, read_dump
from wakeline.store.format import FORMAT, UnfinishedRestore
from wakeline.store.restoring import Restored, restore_dump


@dataclass(frozen=True)
class Restoration:
    made_at: datetime
    restored: Restored
    replaced: Path | None  # a backup of what the home held before the restore


def back_up(home: Home, path: Path, *, workspaces: bool = True) -> datetime:
    """Writes the store and the home's files into one archive. Returns the time at which the store was read."""
    home.check_holds_profiles()
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise BadInput(f"{path} cannot be a file", "Name a file in a folder that exists.", field="FILE")
    dump = read_dump(Connection(Store.of(home).connection.url, DUMP_TIMEOUT_SECONDS))
    write_archive(path, dump, home, workspaces=workspaces)
    return dump.at


def is_snapshot(path: Path) -> bool:
    """Whether the file is a snapshot of jobs, which is JSON, and not a backup, which is an archive."""
    if not path.is_file():
        raise BadInput(f"{path} is not a file", "Name a backup or a snapshot.", field="FILE")
    with path.open("rb") as file:
        return file.read(1) == b"{"


def check_restorable(path: Path) -> None:
    """Raises unless the file is a whole backup or snapshot that this release reads."""
    if is_snapshot(path):
        _checked_snapshot(path)
    else:
        _checked_dump(path)


def _checked_snapshot(path: Path) -> dict[str, list[SnapshotJob]]:
    try:
        return read_snapshot(path)
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{path} is not a snapshot", "For a job file, use `wakeline cron import`.") from None


def _checked_dump(path: Path) -> Dump:
    dump = read_archive(path)
    if dump.format > FORMAT:
        raise WakelineError(
            f"{path} is of format {dump.format}, and this Wakeline reads {FORMAT}", "Upgrade it."
        )
    return dump


def restore_backup(home: Home, url: str, path: Path, *, force: bool) -> Restoration:
    home.check_holds_profiles()
    dump = _checked_dump(path)
    replaced = _back_up_before_restore(home, force)
    unpack_files(path, home)
    restored = restore_dump(Connection(url, DUMP_TIMEOUT_SECONDS), dump, after_pause)
    adopt_store(home, Store(url).identity())
    forget_file_jobs(home)  # the progress of a job file's jobs now comes from the backup
    return Restoration(dump.at, restored, replaced)


def _back_up_before_restore(home: Home, force: bool) -> Path | None:
    """Checks that the home may be replaced, and backs it up. Returns None if it holds only half of a restore."""
    try:
        store = Store.of(home)
    except UnfinishedRestore:
        return None
    running = sorted({f"{service.kind} on {service.machine}" for service in store.services.alive()})
    if running:
        raise WakelineError(f"services are running ({', '.join(running)})", "Stop them, and restore then.")
    jobs = sum(map(store.jobs.count, store.jobs.profiles()))
    if jobs and not force:
        raise WakelineError(
            f"this home has {jobs} jobs", "Add --force to replace them; they are backed up first."
        )
    home.backups.mkdir(parents=True, exist_ok=True)
    path = home.backups / f"before-restore-{store.now():%Y-%m-%d_%H-%M-%S}.tar.gz"
    back_up(home, path)
    return path


def restore_snapshot(home: Home, platforms: Platforms, path: Path) -> ImportReport:
    """Adds the snapshot's jobs that the store lacks. Each goes on from its next slot."""
    profiles = _checked_snapshot(path)
    store, report = Store.of(home), ImportReport()
    known = {profile.name: profile for profile in home.profiles()}
    for name, jobs in profiles.items():
        stored_ids, where = store.jobs.ids(name), f"profile {name}"
        missing = [job for job in jobs if job.entry["id"] not in stored_ids]
        if missing and name not in known:
            fix = f"For its jobs, run `wakeline profile create {name}` and restore again."
            report.problems.append(ImportProblem(where, f"this home does not have it. {fix}"))
        elif missing:
            report.ids.clear()
            entries = [job.entry for job in missing]
            import_jobs(Context(known[name], platforms, store), entries, where, report=report)
            for job in missing:
                store.jobs.put_back_extras(name, job.entry["id"], job.extras)
    adopt_store(home, store.identity())
    return report
