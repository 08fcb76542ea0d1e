"""What a reader finds in one profile of another program's home, in our terms."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from console.moving_in.importers.drafts import Drafts, says
from wakeline.common.errors import BadInput
from wakeline.model.messages import digest
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem
from wakeline.schedules import machine_zone, parse_zone

NO_USE = "Wakeline has no use for it."


@dataclass(frozen=True)
class Left:
    """Something that stays behind. Neither part ever holds a setting's value, which may be secret."""

    what: str
    why: str


@dataclass
class SourceProfile:
    profile: str
    source: Path
    # A place in the profile, and the file or folder to copy there or the text to write.
    files: list[tuple[str, Path | str]] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    settings: dict[str, object] = field(default_factory=dict)
    zone: ZoneInfo = field(default_factory=machine_zone)
    # Called with the profile as it will be.
    read_jobs: Callable[[Context], Drafts] = lambda _: Drafts()
    left: list[Left] = field(default_factory=list)
    problems: list[ImportProblem] = field(default_factory=list)

    def take(self, place: str, path: Path) -> None:
        if path.exists():
            self.files.append((place, path))

    def leave(self, what: str, why: str = NO_USE) -> None:
        self.left.append(Left(what, why))

    def leave_settings(self, where: str, fields: Mapping[str, object], read: Collection[str]) -> None:
        if names := [name[:60] for name, value in fields.items() if name not in read and says(value)]:
            self.leave(f"{where}: {', '.join(names)}", "Wakeline has no such settings.")

    def leave_files(self, folder: Path, read: Collection[str], why: str) -> None:
        found = sorted(folder.iterdir()) if folder.is_dir() else []
        names = [
            f"{path.name}{'/' * path.is_dir()}" for path in found if path.name not in read and _holds(path)
        ]
        if names:
            self.leave(f"{folder}: {', '.join(names)}", why)

    def warn(self, where: object, message: str) -> None:
        self.problems.append(ImportProblem(str(where), message, "warning"))

    def take_zone(self, name: str) -> None:
        try:
            if name:
                self.zone = parse_zone(name)
                self.settings["timezone"] = self.zone.key
        except BadInput as error:
            self.warn(
                self.source, f"timezone: {error.cause}, so this machine's zone is used, {self.zone.key}."
            )


def _holds(path: Path) -> bool:
    try:
        return any(path.iterdir()) if path.is_dir() else path.stat().st_size > 0
    except OSError:
        return True


def profile_name(name: str) -> str:
    """The nearest name that a profile can have."""
    plain = "".join(c if c.isascii() and (c.isalnum() or c in "_-") else "-" for c in name.lower())
    return plain.strip("-_")[:64] or digest(name)[:12]
