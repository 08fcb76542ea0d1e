"""Copying files into a profile. What is there already is never replaced."""

import filecmp
import os
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from console.moving_in.migrate.source_profile import Left
from wakeline.config.home import write_private

_LEFT_OUT = ("__pycache__", ".DS_Store", "MEMORY.md.lock", "USER.md.lock")


@dataclass(frozen=True)
class SymbolicLink:
    text: str


# A folder is a Path too, and only the folder itself is made.
Content = Path | str | SymbolicLink


@dataclass
class Copies:
    root: Path
    new: dict[Path, Content] = field(default_factory=dict)  # by their place in the profile
    left: list[Left] = field(default_factory=list)

    def add(self, place: str, source: Path | str) -> None:
        found = dict(
            self._walk(Path(place), source, source) if isinstance(source, Path) else [(Path(place), source)]
        )
        # Half of one skill or plugin with half of another would be neither.
        units = {
            path.parent for path in found if path.name.lower() in ("skill.md", "plugin.yaml", "plugin.yml")
        }
        kept: set[Path] = set()
        for path, content in found.items():
            if self._differs(path, content) and kept.isdisjoint(path.parents):
                kept.add(next((unit for unit in reversed(path.parents) if unit in units), path))
        self.left += [
            Left(str(path), f"{self.root / path} is there already, and is kept.") for path in sorted(kept)
        ]
        for path, content in found.items():
            if kept.isdisjoint((path, *path.parents)) and not os.path.lexists(self.root / path):
                self.new.setdefault(path, content)

    def counts(self) -> dict[str, int]:
        """Files, by the part of the profile that they go to."""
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
                # A copy that is cut short must not pass for the user's own file the next time.
                draft = target.with_name(f".copy-{secrets.token_hex(4)}")
                try:
                    shutil.copy2(content, draft)
                    draft.replace(target)
                finally:
                    draft.unlink(missing_ok=True)

    def _walk(self, place: Path, path: Path, top: Path) -> Iterator[tuple[Path, Content]]:
        if path.is_symlink() and path != top:
            link = os.readlink(path)
            end = Path(os.path.normpath(path.parent / link))
            # The folder may itself be a link, as into dotfiles, and `..` then starts from where that leads.
            outside = os.path.normpath(path.parent.resolve() / link)
            yield (
                place,
                SymbolicLink(os.path.relpath(end, path.parent) if end.is_relative_to(top) else outside),
            )
        elif not os.access(path, os.R_OK):
            self.left.append(Left(str(path), "It cannot be read. Check its rights."))
        elif path.is_dir():
            yield place, path
            for inner in sorted(path.iterdir()):
                if inner.name not in _LEFT_OUT:
                    yield from self._walk(place / inner.name, inner, top)
        elif path.is_file():
            yield place, path
        else:
            self.left.append(Left(str(path), "It is a socket or a pipe."))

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
