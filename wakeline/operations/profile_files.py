"""Copying and removing a profile's folder."""

import json
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from wakeline.config.home import DEFAULT_PROFILE, NOT_COPIED, Profile
from wakeline.model.jobs import Job

_HISTORY = ("logs", "cron/output", "cron/files")
# The default profile's folder is the home, so it also holds these, which belong to no profile.
_OF_THE_HOME = ("state", "profiles", "active_profile")
_MAX_SCRIPT_BYTES = 1024 * 1024


def copy_profile(source: Profile, target: Path) -> list[str]:
    """Copy into an empty folder. Returns a warning for each link that still leads into the source."""
    skipped = set(_HISTORY)
    if source.name == DEFAULT_PROFILE:
        skipped.update(_OF_THE_HOME)
    root, links = source.root.resolve(), []

    def copy(inside: Path) -> None:
        for entry in list(os.scandir(root / inside)):
            path = inside / entry.name
            if NOT_COPIED.fullmatch(entry.name) or path.as_posix() in skipped:
                continue
            # The source is in use, so a file may go while it is copied.
            with suppress(FileNotFoundError):
                if entry.is_symlink():
                    (target / path).symlink_to(_link_text(root, path))
                    links.append(path)
                elif entry.is_dir():
                    (target / path).mkdir()
                    copy(path)
                    shutil.copymode(entry.path, target / path)
                elif entry.is_file():  # not a socket or a pipe
                    shutil.copy2(entry.path, target / path)

    copy(Path())
    ends = {path: Path(os.path.realpath(target / path)) for path in links}
    return [
        f"The link {path} still leads into profile {source.name}: {end}."
        for path, end in ends.items()
        if _is_in(source, end)
    ]


def paths_into(source: Profile, clone: Profile, jobs: Iterable[Job]) -> list[str]:
    """A warning for each job, script and config.yaml of a clone that names a path in its source."""
    mention = _path_pattern(source)
    warnings = []
    for job in jobs:
        fields = job.model_dump(mode="json", exclude_defaults=True, exclude={"id", "name", "description"})
        named = [
            name for name, value in fields.items() if mention.search(json.dumps(value, ensure_ascii=False))
        ]
        paths = [("cwd", clone.workspace, job.cwd), ("script", clone.scripts, job.script)]
        paths += [("mounts", clone.workspace, mount.split(":")[0]) for mount in job.mounts]
        for name, base, text in paths:
            if text and _is_in(source, Path(os.path.realpath(base / os.path.expanduser(text)))):
                named.append(name)
        if named:
            where = ", ".join(f"`{name}`" for name in dict.fromkeys(named))
            warnings.append(f"Job {job.id} points into profile {source.name} in {where}.")
    for path in (clone.config_file, *sorted(clone.scripts.rglob("*"))):
        with suppress(OSError):
            small = path.is_file() and path.stat().st_size <= _MAX_SCRIPT_BYTES
            if small and mention.search(path.read_text(encoding="utf-8", errors="replace")):
                warnings.append(f"{path} names a path in profile {source.name}.")
    return warnings


def remove_tree(path: Path) -> bool:
    """Removes a folder with all that it holds, and returns whether it is gone. Links are not followed."""
    if path.is_symlink():
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # Some tools, such as Go's, leave read-only folders.
        for folder, names, _ in os.walk(path):
            for inner in (Path(folder, name) for name in names):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)
    return not path.exists()


def _link_text(root: Path, path: Path) -> str:
    """What the copy of a link points to.

    A relative link that leads out of the profile is made absolute, so that the copy has the same target.
    """
    text = os.readlink(root / path)
    end = Path(os.path.normpath(path.parent / text))
    if end.is_relative_to(".."):
        return os.path.normpath(root / path.parent / text)
    return text


def _is_in(profile: Profile, path: Path) -> bool:
    root = profile.root.resolve()
    in_another_profile = profile.name == DEFAULT_PROFILE and path.is_relative_to(root / "profiles")
    return path.is_relative_to(root) and not in_another_profile


def _path_pattern(profile: Profile) -> re.Pattern[str]:
    """Matches the profile's folder in a text, written as a full path or from `~` or `$HOME`."""
    spellings = {str(profile.root), str(profile.root.resolve())}
    with suppress(ValueError):
        inside = profile.root.relative_to(Path.home().resolve())
        spellings |= {f"{start}/{inside}" for start in ("~", "$HOME", "${HOME}")}
    not_others = "(?!/profiles/)" if profile.name == DEFAULT_PROFILE else ""
    return re.compile(rf"({'|'.join(map(re.escape, spellings))})(?![\w-]|\.\w){not_others}")
