"""Writes daily snapshots of the jobs outside Redis, reads them back, and notices when Redis has lost the jobs."""

import json
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from wakeline.common.errors import WakelineError
from wakeline.config.home import Home, write_private
from wakeline.model.jobs import Job, Pause, StoredJob
from wakeline.store import Store
from wakeline.store.jobs import JobExtras

KEPT_DAYS = 30
_FORMAT = 1


class SnapshotJob(NamedTuple):
    entry: dict[str, Any]  # to import
    extras: JobExtras


def _folder(home: Home) -> Path:
    return home.state / "snapshots"


def _snapshots_until(home: Home, day: date) -> list[Path]:
    """The snapshots up to this day, oldest first. There are later ones only if the clock was or is wrong."""
    paths = sorted(_folder(home).glob("jobs-*.json"))
    return [path for path in paths if _date_in_name(path) <= day.isoformat()]


def _date_in_name(path: Path) -> str:
    """A snapshot is named jobs-DATE.json, or jobs-DATE_2.json and so on."""
    return path.name.removeprefix("jobs-")[: len("YYYY-MM-DD")]


def _newest_file(home: Home) -> Path:
    """The file that names the snapshot which was written last. After a leap of the clock, dates cannot tell that."""
    return _folder(home) / "newest"


def _written_last(home: Home) -> Path | None:
    if not _newest_file(home).exists():
        return None
    path = _folder(home) / _newest_file(home).read_text().strip()
    return path if path.is_file() else None


def _newest(home: Home, today: date) -> Path | None:
    path = _written_last(home)
    if path:
        return path
    # Release 0.1.0 did not note which one it wrote last.
    paths = _snapshots_until(home, today) or _snapshots_until(home, date.max)
    return paths[-1] if paths else None


def _path_for(home: Home, today: date) -> Path:
    """Where to write today's snapshot.

    If the clock has gone back, an older snapshot may have today's date. So only the one written last is ever replaced.
    """
    stem, last = f"jobs-{today}", _written_last(home)
    if last and last.name.startswith(stem):
        return last
    path, number = _folder(home) / f"{stem}.json", 1
    while path.exists():
        number += 1
        path = _folder(home) / f"{stem}_{number}.json"
    return path


def _store_file(home: Home) -> Path:
    return _folder(home) / "store-id"


def lost_store(home: Home, store: Store) -> str | None:
    """Returns what to tell the owner if Redis has lost the jobs that the snapshots hold, and otherwise None."""
    known = _store_file(home)
    if not known.exists() or known.read_text().strip() == store.identity():
        return None
    newest = _newest(home, store.now().date())
    if newest is None or not any(json.loads(newest.read_bytes())["profiles"].values()):
        return None
    return (
        "Redis has lost this home's jobs: it came back empty, or is another one. "
        f"Run `wakeline restore {newest}`, or restore a backup. "
        f"To go on without those jobs, delete {known}."
    )


def adopt_store(home: Home, store_id: str) -> None:
    """Notes that the home's snapshots are of this store."""
    _folder(home).mkdir(parents=True, exist_ok=True)
    write_private(_store_file(home), store_id)


def read_snapshot(path: Path) -> dict[str, list[SnapshotJob]]:
    """Each profile's jobs."""
    snapshot, now = json.loads(path.read_bytes()), datetime.now(UTC)
    found = snapshot["snapshot"]
    if found > _FORMAT:
        raise WakelineError(
            f"{path} is of format {found}, and this Wakeline reads {_FORMAT}", "Upgrade Wakeline."
        )
    return {
        profile: [_read_job(profile, saved, now) for saved in jobs]
        for profile, jobs in dict(snapshot["profiles"]).items()
    }


def _read_job(profile: str, saved: dict[str, Any], now: datetime) -> SnapshotJob:
    fields: dict[str, Any] = saved | {"job": Job.model_validate(saved["job"])}
    if "pause" in saved:
        fields["pause"] = Pause.model_validate_json(saved["pause"])
    extras = JobExtras.model_validate(fields.pop("extras", {}))
    return SnapshotJob(StoredJob(profile, created_at=now, **fields).exported(), extras)


def write_snapshot(home: Home, store: Store) -> None:
    """Writes or replaces today's snapshot, and removes old ones. Never call it while `lost_store` reports a loss."""
    store_id, profiles = store.identity(), []
    for name in store.jobs.profiles():
        # A job file's own jobs are kept by file_jobs.py.
        entries = ",\n".join(store.jobs.definitions(name))
        profiles.append(f"{json.dumps(name)}: [\n{entries}\n]")
    if store.identity() != store_id:  # Redis lost its data while the jobs were read
        return
    adopt_store(home, store_id)
    today = store.now().date()
    path = _path_for(home, today)
    text = f'{{"snapshot": {_FORMAT}, "profiles": {{\n' + ",\n".join(profiles) + "\n}}\n"
    if not path.exists() or path.read_bytes() != text.encode():
        write_private(path, text)
    if path != _written_last(home):
        write_private(_newest_file(home), path.name)
    for old in _snapshots_until(home, today)[:-KEPT_DAYS]:
        old.unlink(missing_ok=True)
