"""`SourceProfile`: what a migration has read from one profile of the other program, in Wakeline's terms."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from console.moving_in.importers.drafts import Drafts, is_set
from console.moving_in.importers.values import mapping_of
from wakeline.common.errors import BadInput
from wakeline.model.messages import digest
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem
from wakeline.schedules import machine_zone, parse_zone

# The scripts that some migrated jobs need. They are copied into the profile, and never imported.
JOB_SCRIPTS = Path(__file__).parent / "job_scripts"


@dataclass(frozen=True)
class LeftBehind:
    """Something that is not migrated, and why. Neither field ever holds a setting's value, which may be secret."""

    what: str
    why: str
    matters: bool = False  # it bears on when jobs run, what they may do or who hears them


@dataclass
class SourceProfile:
    """A reader fills this in. It calls `take` for what is migrated, and `leave` for what is not."""

    profile: str  # the name of the Wakeline profile that it becomes
    source: Path
    # A place in the profile, and the file or folder to copy there or the text to write.
    files: list[tuple[str, Path | str]] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    settings: dict[str, object] = field(default_factory=dict)
    merged_sections: set[str] = field(default_factory=set)  # these `settings` join the profile's own
    zone: ZoneInfo = field(default_factory=machine_zone)  # for jobs that name none
    newly_keeps_agent: bool = False  # this migration is the first with --keep-agent
    zone_is_assumed: bool = True  # neither --tz nor the other program names it
    # The jobs are read last, with the profile as it will be, because they depend on its new settings and variables.
    read_jobs: Callable[[Context], Drafts] = lambda _: Drafts()
    left: list[LeftBehind] = field(default_factory=list)
    problems: list[ImportProblem] = field(default_factory=list)

    def take(self, place: str, path: Path) -> None:
        if path.exists():
            self.files.append((place, path))

    def leave(self, what: str, why: str, *, matters: bool = False) -> None:
        self.left.append(LeftBehind(what, why, matters))

    def set_in(self, section: str, **values: object) -> None:
        """Adds settings to a section of config.yaml."""
        self.settings[section] = mapping_of(self.settings.get(section)) | values

    def leave_settings(self, where: str, fields: Mapping[str, object], read: Collection[str]) -> None:
        """Reports the settings that are set but not in `read`."""
        names = [name[:60] for name, value in fields.items() if name not in read and is_set(value)]
        if names:
            self.leave(f"{where}: {', '.join(names)}", "These settings are not carried over.")

    def leave_files(self, folder: Path, read: Collection[str], why: str) -> None:
        """Reports the files and folders in `folder` that are not empty and not in `read`."""
        if not folder.is_dir():
            return
        names = []
        for path in sorted(folder.iterdir()):
            if path.name not in read and _has_content(path):
                names.append(f"{path.name}/" if path.is_dir() else path.name)
        if names:
            self.leave(f"{folder}: {', '.join(names)}", why)

    def warn(self, where: object, message: str) -> None:
        self.problems.append(ImportProblem(str(where), message, "warning"))

    def take_zone(self, name: str) -> ZoneInfo | None:
        """Makes the named zone the profile's, and returns it. None if there is no such zone."""
        if not name:
            return None
        try:
            zone = parse_zone(name)
        except BadInput as error:
            self.warn(self.source, f"timezone: {error.cause}, so it is not carried over.")
            return None
        self.settings["timezone"] = zone.key
        return zone


def _has_content(path: Path) -> bool:
    try:
        if path.is_dir():
            return any(path.iterdir())
        return path.stat().st_size > 0
    except OSError:
        return True


def profile_name(name: str) -> str:
    """The nearest name that a profile can have."""
    plain = re.sub(r"[^a-z0-9_-]", "-", name.lower())
    return plain.strip("-_")[:64] or digest(name)[:12]
