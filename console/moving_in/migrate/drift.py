"""What the other program has changed since a job was migrated. A migration replaces nothing, so it is only said."""

import filecmp
import json
import re
from contextlib import suppress
from pathlib import Path

from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput
from wakeline.config.home import Profile
from wakeline.model.entries import Entry
from wakeline.model.jobs import StoredJob

_COMPARED = ("kind", "schedule", "prompt", "note", "command", "skills", "deliver", "repeat")


def changed_fields(stored: StoredJob, entry: Entry) -> str | None:
    if not stored.entry:
        return "Another job here has its id, so it is left out. Remove that one, and migrate again."
    earlier = json.loads(stored.entry)
    if names := [name for name in _COMPARED if _meaning(earlier.get(name)) != _meaning(entry.get(name))]:
        return (
            f"{', '.join(names)}: the source now has it otherwise, and the job here is kept as it is. "
            f"To take it over, run `cron remove {stored.job.id}` and migrate again."
        )
    return None


def _meaning(value: object) -> object:
    """Hermes moves an interval's anchor with each run."""
    return {k: v for k, v in value.items() if k != "anchor"} if isinstance(value, dict) else value


def newer_files(stored: StoredJob, source: Path, profile: Profile) -> str | None:
    """The script, or a file beside it that it names, such as its list of what it has reported."""
    name = stored.job.script
    if not name or name.startswith(("/", "~")):
        return None
    theirs, ours = source / "scripts" / name, profile.scripts / name
    with suppress(OSError, ValueError, BadInput):
        named = {theirs.name, *re.findall(r"[\w.-]+", read_text(theirs) or "")}
        found = [path for path in sorted(theirs.parent.iterdir()) if path.name in named and path.is_file()]
        if newer := [path.name for path in found if _is_newer(path, ours.with_name(path.name))]:
            return (
                f"{', '.join(newer[:10])}: changed in {theirs.parent} since the migration. "
                f"To go on from there, copy that to {ours.parent}."
            )
    return None


def _is_newer(theirs: Path, ours: Path) -> bool:
    if not ours.exists():
        return True
    return theirs.stat().st_mtime_ns > ours.stat().st_mtime_ns and not filecmp.cmp(
        theirs, ours, shallow=False
    )
