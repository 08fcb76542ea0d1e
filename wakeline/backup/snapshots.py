"""Daily snapshots of the jobs, outside Redis, and noticing that Redis has lost them."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wakeline.errors import WakelineError
from wakeline.home import Home, write_private
from wakeline.jobs import Job, StoredJob
from wakeline.store import Store

KEPT_DAYS = 30
_FORMAT = 1


def _folder(home: Home) -> Path:
    return home.state / "snapshots"


def _snapshots(home: Home) -> list[Path]:
    return sorted(_folder(home).glob("jobs-*.json"))


def _store_file(home: Home) -> Path:
    return _folder(home) / "store-id"


def lost_store(home: Home, store: Store) -> str | None:
    """What to tell the owner if the snapshots have jobs of a store that this one is not."""
    known, snapshots = _store_file(home), _snapshots(home)
    if not snapshots or not known.exists() or known.read_text().strip() == store.identity():
        return None
    if not any(json.loads(snapshots[-1].read_text())["profiles"].values()):
        return None
    return (
        "Redis has lost this home's jobs: it came back empty, or is another one. "
        f"Run `wakeline restore {snapshots[-1]}`, or restore a backup. "
        f"To go on without those jobs, delete {known}."
    )


def adopt_store(home: Home, store_id: str) -> None:
    _folder(home).mkdir(parents=True, exist_ok=True)
    write_private(_store_file(home), store_id)


def read_snapshot(path: Path) -> dict[str, list[Any]]:
    """Each profile's jobs, as entries to import."""
    snapshot, now = json.loads(path.read_bytes()), datetime.now(UTC)
    if (found := snapshot["snapshot"]) > _FORMAT:
        raise WakelineError(f"{path} is of format {found}, and this Wakeline reads {_FORMAT}", "Upgrade it.")
    return {
        name: [
            StoredJob(name, created_at=now, **(kept | {"job": Job.model_validate(kept["job"])})).exported()
            for kept in jobs
        ]
        for name, jobs in dict(snapshot["profiles"]).items()
    }


def write_snapshot(home: Home, store: Store) -> None:
    """Today's, replaced as the day goes on. Never call it while the store is lost."""
    store_id, profiles = store.identity(), []
    for name in store.jobs.profiles():
        # A job file's own jobs come back with it.
        entries = ",\n".join(store.jobs.definitions(name))
        profiles.append(f"{json.dumps(name)}: [\n{entries}\n]")
    if store.identity() != store_id:  # it was lost just now
        return
    adopt_store(home, store_id)
    path = _folder(home) / f"jobs-{store.now():%Y-%m-%d}.json"
    text = f'{{"snapshot": {_FORMAT}, "profiles": {{\n' + ",\n".join(profiles) + "\n}}\n"
    if not path.exists() or path.read_bytes() != text.encode():
        write_private(path, text)
    for old in _snapshots(home)[:-KEPT_DAYS]:
        old.unlink(missing_ok=True)
