"""Plans and makes the copies of files into a profile. A file that is already there is never replaced."""

import filecmp
import os
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from console.moving_in.migrate.source_profile import LeftBehind
from wakeline.common.disk import flush
from wakeline.config.home import write_private

_LEFT_OUT = ("__pycache__", ".DS_Store", "MEMORY.md.lock", "USER.md.lock")
_PACKAGE_FILES = ("skill.md", "plugin.yaml", "plugin.yml")  # they mark the folder of a skill or a plugin


@dataclass(frozen=True)
class SymbolicLink:
    text: str


# What is put at one path of the profile. A Path is a file to copy or an empty folder to make, and a str is a
# text to write.
Content = Path | str | SymbolicLink


@dataclass
class FileCopies:
    """The files to put into the profile at `root`. `add` plans them, and `carry_out` writes them."""

    root: Path
    new: dict[Path, Content] = field(default_factory=dict)  # by their place in the profile
    left: list[LeftBehind] = field(default_factory=list)

    def add(self, place: str, source: Path | str) -> None:
        """Plans to put a file, a whole folder or a text at `place` in the profile."""
        found: dict[Path, Content] = {}
        if isinstance(source, Path):
            found.update(self._walk(Path(place), source, source))
        else:
            found[Path(place)] = source
        kept = self._conflicts(found)
        for path in sorted(kept):
            self.left.append(LeftBehind(str(path), f"{self.root / path} is there already, and is kept."))
        for path, content in found.items():
            if kept.isdisjoint((path, *path.parents)) and not os.path.lexists(self.root / path):
                self.new.setdefault(path, content)

    def _conflicts(self, found: dict[Path, Content]) -> set[Path]:
        """The places at which the profile has something else already.

        A conflict inside a skill or a plugin counts for its whole folder, since a mix of two versions would not work.
        """
        packages = {path.parent for path in found if path.name.lower() in _PACKAGE_FILES}
        conflicts: set[Path] = set()
        for path, content in found.items():
            if self._differs(path, content) and conflicts.isdisjoint(path.parents):
                conflicts.add(next((folder for folder in reversed(path.parents) if folder in packages), path))
        return conflicts

    def counts(self) -> dict[str, int]:
        """The number of new files under each top-level name of the profile."""
        counts: dict[str, int] = {}
        for path, content in self.new.items():
            if not (isinstance(content, Path) and content.is_dir()):
                counts[path.parts[0]] = counts.get(path.parts[0], 0) + 1
        return counts

    def carry_out(self) -> None:
        for place, content in self.new.items():
            target = self.root / place
            target.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(target):
                continue
            if isinstance(content, SymbolicLink):
                target.symlink_to(content.text)
            elif isinstance(content, str):
                write_private(target, content)
            elif content.is_dir():
                target.mkdir()
            elif content.exists():  # the source is in use, so a file may have gone
                # Copy and then rename. The next migration would take a half-written file for the user's own.
                draft = target.with_name(f".copy-{secrets.token_hex(4)}")
                try:
                    shutil.copy2(content, draft)
                    flush(draft)
                    draft.replace(target)
                finally:
                    draft.unlink(missing_ok=True)

    def _walk(self, place: Path, path: Path, top: Path) -> Iterator[tuple[Path, Content]]:
        if path.is_symlink() and path != top:
            yield place, _copy_of_link(path, top)
        elif not os.access(path, os.R_OK):
            self.left.append(LeftBehind(str(path), "It cannot be read. Check its rights."))
        elif path.is_dir():
            yield place, path
            for inner in sorted(path.iterdir()):
                if inner.name not in _LEFT_OUT:
                    yield from self._walk(place / inner.name, inner, top)
        elif path.is_file():
            yield place, path
        else:
            self.left.append(LeftBehind(str(path), "It is a socket or a pipe."))

    def _differs(self, place: Path, content: Content) -> bool:
        target = self.root / place
        if place in self.new and not (isinstance(content, Path) and content.is_dir()):
            return True
        if not os.path.lexists(target):
            return False
        if isinstance(content, SymbolicLink):
            return not target.is_symlink() or os.readlink(target) != content.text
        if isinstance(content, str):
            return not target.is_file() or target.read_bytes() != content.encode()
        if content.is_dir():
            return not target.is_dir()
        return not target.is_file() or not filecmp.cmp(content, target, shallow=False)


def _copy_of_link(path: Path, top: Path) -> SymbolicLink:
    """A link that stays within the copied folder `top` is made relative. Any other is made absolute."""
    link = os.readlink(path)
    target = Path(os.path.normpath(path.parent / link))
    if target.is_relative_to(top):
        return SymbolicLink(os.path.relpath(target, path.parent))
    # The link's folder may itself be a link, say into a dotfiles repository. Then `..` starts at the real folder.
    return SymbolicLink(os.path.normpath(path.parent.resolve() / link))
