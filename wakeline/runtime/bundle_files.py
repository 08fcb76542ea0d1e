"""Lists the files of a profile that go into its bundle for other machines, leaving out secrets and large files."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from wakeline.config.bundle_manifest import FOLDERS, SOUL, BundledFile, content_hash
from wakeline.config.home import NOT_COPIED, Profile

# A bundle is kept in Redis's memory, so it is limited.
_MAX_FILE_BYTES = 8 * 2**20
_MAX_BUNDLE_BYTES = 64 * 2**20
_MAX_FILES = 10_000
# The start of the key's body must follow, so that a script which only mentions the header is not left out.
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\n)+([A-Za-z0-9+/]{40}|Proc-Type)")
_SECRET_FILE = re.compile(r".*\.env|\.(envrc|netrc|pgpass|npmrc|pypirc|git-credentials)")


@dataclass
class Listing:
    files: dict[str, BundledFile] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # a sentence for each: its name, and why


class FileLister:
    """Lists one profile's files again and again. It reads a file only when it has changed since the last listing."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        # For each name, what `stat` last said of the file, and what `_read` returned then.
        self._known: dict[str, tuple[tuple[int, int, int, int], BundledFile | str]] = {}

    def listing(self) -> Listing:
        listing, known, room = Listing(), {}, _MAX_BUNDLE_BYTES
        for name, found in self._walk():
            if found.st_size > _MAX_FILE_BYTES:
                listing.left_out.append(f"{name} is over {_MAX_FILE_BYTES // 2**20} MB")
                continue
            if found.st_size > room or len(listing.files) == _MAX_FILES:
                limits = f"{_MAX_BUNDLE_BYTES // 2**20} MB or {_MAX_FILES:,} files"
                listing.left_out.append(f"{name} and all after it are beyond {limits}")
                break
            stamp = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            if name in self._known and self._known[name][0] == stamp:
                _, file = self._known[name]
            else:
                file = self._read(name, found)
            known[name] = (stamp, file)
            if isinstance(file, str):
                listing.left_out.append(f"{name} {file}")
            else:
                listing.files[name] = file
                room -= found.st_size
        self._known = known
        return listing

    def _read(self, name: str, found: os.stat_result) -> BundledFile | str:
        """Returns the file's entry for the manifest, or the reason why it is left out."""
        path, home = self._profile.root / name, self._profile.home
        real = path.resolve()
        secrets = [file.resolve() for each in home.profiles() for file in (each.env_file, each.config_file)]
        if real in secrets or real.is_relative_to(home.state):
            return "is a link to Wakeline's own secrets"
        if _SECRET_FILE.fullmatch(path.name):
            return "holds secrets"
        try:
            data = path.read_bytes()
        except OSError as error:
            return f"cannot be read ({error.strerror})"
        if _PRIVATE_KEY.search(data):
            return "holds a private key"
        return BundledFile(hash=content_hash(data), runnable=bool(found.st_mode & 0o111))

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        for name in (SOUL, *FOLDERS):
            yield from _files_at(f"{self._profile.root}/{name}", name, frozenset())


def _files_at(
    path: str, name: str, above: frozenset[tuple[int, int]]
) -> Iterator[tuple[str, os.stat_result]]:
    """Yields the name and `stat` of each file at or under `path`.

    Links are followed, because their targets are not on the other machine. `above` holds the folders that lead here,
    so that a link to one of them makes no loop.
    """
    try:
        found = os.stat(path)
        inner = sorted(os.listdir(path)) if stat.S_ISDIR(found.st_mode) else []
    except OSError:
        return
    identity = (found.st_dev, found.st_ino)
    if stat.S_ISREG(found.st_mode):
        yield name, found
    # A virtual environment works only where it was made.
    elif identity not in above and "pyvenv.cfg" not in inner:
        for entry in inner:
            if entry.isprintable() and not NOT_COPIED.fullmatch(entry):
                yield from _files_at(f"{path}/{entry}", f"{name}/{entry}", above | {identity})


def is_bundled_path(name: str) -> bool:
    """Whether a bundle may hold a file of this name."""
    parts = Path(name).parts
    return name == SOUL or (len(parts) > 1 and parts[0] in FOLDERS and ".." not in parts)
