"""Writes and reads the backup file: a gzipped tar of store.json, and of the home's files under home/."""

import io
import json
import os
import secrets
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath

from wakeline.common.disk import flush, flush_disk
from wakeline.common.errors import BadInput
from wakeline.config.home import Home
from wakeline.model.files import role_of
from wakeline.store.dump import Dump

_STORE, _FILES = "store.json", "home"


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def write_archive(path: Path, dump: Dump, home: Home | None, *, workspaces: bool = True) -> None:
    """Writes the backup, which appears whole or not at all. It holds secrets, so only its owner can read it."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with open(draft, "wb", opener=_open_private) as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as tar:
                data = json.dumps(dump.plain(), ensure_ascii=False).encode()
                entry = tarfile.TarInfo(_STORE)
                entry.size, entry.mtime = len(data), int(dump.at.timestamp())
                tar.addfile(entry, io.BytesIO(data))
                if home:
                    left_out = {home.state, path, draft}
                    if not workspaces:
                        left_out.update(profile.workspace for profile in home.profiles())
                    files = {profile.files for profile in home.profiles()}
                    _add_folder(tar, home.root, _FILES, partial(_is_wanted, left_out, files))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _is_wanted(left_out: set[Path], folders_of_files: set[Path], path: Path) -> bool:
    """Of a run's files, a backup takes only the one that holds its `stdout`, `stderr` and `output`."""
    if path.parent.parent in folders_of_files:
        return role_of(path.name) == "output"
    return path not in left_out


def _add_folder(tar: tarfile.TarFile, folder: Path, name: str, is_wanted: Callable[[Path], bool]) -> None:
    for path in sorted(filter(is_wanted, folder.iterdir())):
        # Jobs and retention keep running, so a file may vanish while the folder is read.
        with suppress(FileNotFoundError):
            if path.is_symlink() or path.is_file() or path.is_dir():
                tar.inodes.clear()  # type: ignore[attr-defined]  # a hard link is stored as a file of its own
                tar.add(path, f"{name}/{path.name}", recursive=False)
            if path.is_dir() and not path.is_symlink():
                _add_folder(tar, path, f"{name}/{path.name}", is_wanted)


@contextmanager
def _opened(path: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(path, "r:gz") as tar:
            yield tar
    except (tarfile.TarError, EOFError, zlib.error, KeyError, TypeError, json.JSONDecodeError, UnicodeError):
        raise BadInput(
            f"{path} is not a whole Wakeline backup", "Use a file that `wakeline backup` wrote."
        ) from None


def read_archive(path: Path) -> Dump:
    """Returns the store's dump. It checks the whole file, so that a damaged one is refused before any restoring."""
    with _opened(path) as tar:
        for member in tar.getmembers():
            if member.name != _STORE:
                _path_in_home(member.name)
        return Dump.of(json.load(tar.extractfile(_STORE) or io.BytesIO()))


def _path_in_home(name: str) -> PurePosixPath:
    """Where a member of the archive belongs, relative to the home. Raises for one that a backup cannot hold."""
    first, *parts = PurePosixPath(name).parts
    if first != _FILES or not parts or ".." in parts or parts[0] == "state":
        raise tarfile.TarError(name)
    return PurePosixPath(*parts)


def unpack_files(path: Path, home: Home) -> None:
    """Writes the backup's files into the home. Files that the backup lacks stay.

    Links are made last, so that no file is written through a link that came from the backup.
    """
    with _opened(path) as tar:
        members = [member for member in tar.getmembers() if member.name != _STORE]
        for member in sorted(members, key=tarfile.TarInfo.issym):
            target = home.root / _path_in_home(member.name)
            if not target.parent.resolve().is_relative_to(home.root):
                continue
            if target.is_symlink() or target.is_file():
                target.unlink()
            if member.isdir():
                target.mkdir(mode=member.mode & 0o777 | 0o700, exist_ok=True)
            elif member.issym() and not target.exists():
                target.symlink_to(member.linkname)
            elif member.isfile():
                _unpack_file(tar, member, target)
    flush_disk(home.root)


def _unpack_file(tar: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    source = tar.extractfile(member)
    if source is None:
        return
    with open(target, "wb", opener=_open_private) as file:
        shutil.copyfileobj(source, file)
    target.chmod(member.mode & 0o777)
    os.utime(target, (member.mtime, member.mtime))
