"""Reports what the other program has changed since a job was migrated. Nothing is replaced here."""

import filecmp
import json
import re
from contextlib import suppress
from pathlib import Path

from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput
from wakeline.config.home import Profile
from wakeline.model.entries import Entry
from wakeline.model.jobs import Job, StoredJob

_COMPARED = ("kind", "schedule", "prompt", "note", "command", "skills", "deliver", "repeat")


def changed_fields(stored: StoredJob, entry: Entry) -> str | None:
    """A warning if the source's `entry` is no longer the one from which the stored job was made."""
    if not stored.entry:
        return "Another job here has its id, so it is left out. Remove that one, and migrate again."
    earlier = json.loads(stored.entry)
    names = [
        name for name in _COMPARED if _without_anchor(earlier.get(name)) != _without_anchor(entry.get(name))
    ]
    if names:
        return (
            f"{', '.join(names)}: the source now has it otherwise, and the job here is kept as it is. "
            f"To take it over, run `cron remove {stored.job.id}` and migrate again."
        )
    return None


def differs_only_in_zone(stored: StoredJob, entry: Entry) -> bool:
    """Whether the source's `entry` defines the job as it did at its migration, apart from the zone."""
    if not stored.entry:
        return False
    earlier = json.loads(stored.entry)
    names = (earlier.keys() | entry.keys()) & Job.model_fields.keys() - {"tz", "env_allowlist", "came_from"}
    return all(_without_anchor(earlier.get(name)) == _without_anchor(entry.get(name)) for name in names)


def _without_anchor(value: object) -> object:
    """Hermes moves an interval's anchor with each run, so that is not counted as a change."""
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if key != "anchor"}
    return value


def newer_files(stored: StoredJob, source: Path, profile: Profile) -> str | None:
    """A warning if the source has a newer copy of the job's script, or of a file beside it that it names.

    Such a file may be the script's list of what it has already reported.
    """
    name = stored.job.script
    if not name or name.startswith(("/", "~")):
        return None
    theirs, ours = source / "scripts" / name, profile.scripts / name
    with suppress(OSError, ValueError, BadInput):
        named = {theirs.name, *re.findall(r"[\w.-]+", read_text(theirs) or "")}
        found = [path for path in sorted(theirs.parent.iterdir()) if path.name in named and path.is_file()]
        newer = [path.name for path in found if _is_newer(path, ours.with_name(path.name))]
        if newer:
            return (
                f"{', '.join(newer[:10])}: changed in {theirs.parent} since the migration. "
                f"To go on from there, copy that to {ours.parent}."
            )
    return None


def _is_newer(theirs: Path, ours: Path) -> bool:
    if not ours.exists():
        return True
    written_later = theirs.stat().st_mtime_ns > ours.stat().st_mtime_ns
    return written_later and not filecmp.cmp(theirs, ours, shallow=False)
