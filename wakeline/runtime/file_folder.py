"""Writes and reads the files of runs on this machine's disk, a piece at a time.

A file is at `cron/files/JOB/RUN-ROLE-HASH-NAME` in its profile. With the hash in its name, the file of one attempt
cannot replace that of another. A log grows while it is read, so it has a random key in place of the hash.
"""

import os
import secrets
import shutil
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from wakeline.common.disk import flush
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home, is_profile_name
from wakeline.model.files import RunFile, shown_size

PIECE_BYTES = 256 * 1024
# No file is written that would leave less room than this, so that Redis and the jobs can go on.
SPARE_BYTES = 200 * 2**20
# Several beats may write the same file in one home, so each process has drafts of its own.
_DRAFT_ENDING = f".{secrets.token_hex(4)}.part"


class NotKept(WakelineError):
    """A file could not be written in the home."""


class Interrupted(WakelineError):
    """The earlier pieces of a file are not there, so it must be sent again from its start."""


@dataclass(frozen=True)
class FileAddress:
    profile: str
    job_id: str
    stored_name: str

    @classmethod
    def of(cls, profile: str, job_id: str, run_id: str, file: RunFile) -> "FileAddress":
        return cls(profile, job_id, f"{run_id}-{file.role}-{file.version}-{file.name}")

    def path(self, home: Home) -> Path:
        parts = (self.job_id, self.stored_name)
        if not is_profile_name(self.profile) or any("/" in part or part.startswith(".") for part in parts):
            raise NotKept("that is no place for a run's file")
        return home.profile(self.profile).files.joinpath(*parts)

    def request(self, **fields: object) -> dict[str, Any]:
        """A request for `answer`."""
        return {"address": asdict(self), **fields}


def write_piece(home: Home, address: FileAddress, size: int, offset: int, piece: bytes) -> None:
    """Adds a piece to a file of `size` bytes. The file appears, whole and flushed to the disk, with its last piece."""
    path = address.path(home)
    draft = path.with_name(path.name + _DRAFT_ENDING)
    try:
        if offset == 0:
            _prepare(home, address, size)
            draft.unlink(missing_ok=True)
        elif not draft.exists() or draft.stat().st_size != offset:
            raise Interrupted("its transfer was interrupted")
        with draft.open("ab") as file:
            file.write(piece)
            if offset + len(piece) >= size:
                file.flush()
                os.fsync(file.fileno())
                draft.replace(path)
                flush(path.parent)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise NotKept(f"it cannot be written to {path.parent}: {error.strerror}") from None


def append_piece(home: Home, address: FileAddress, offset: int, piece: bytes) -> None:
    """Adds a piece to a growing file. An empty piece flushes the file to the disk. It is safe to repeat."""
    path = address.path(home)
    try:
        if offset == 0:
            _prepare(home, address, len(piece))
            path.touch()
        elif not path.exists() or path.stat().st_size < offset:
            raise NotKept("its file was removed while it was written", "Raise `retention.files`.")
        elif piece:
            check_room(path.parent, len(piece))
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(piece)
            if not piece:
                os.fsync(file.fileno())
                flush(path.parent)
    except OSError as error:
        raise NotKept(f"it cannot be written to {path.parent}: {error.strerror}") from None


def check_room(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if free - size < SPARE_BYTES:
        raise NotKept(
            f"the disk that holds {folder} has only {shown_size(free)} free",
            "Free some space, or lower `retention.files`.",
        )


def _prepare(home: Home, address: FileAddress, size: int) -> None:
    check_room(home.profile(address.profile).root, size)
    address.path(home).parent.mkdir(parents=True, exist_ok=True)


def answer(home: Home, request: dict[str, Any]) -> dict[str, Any]:
    """Writes or reads one piece for a service on another machine. A request with a `piece` is a write.

    The write of a growing file has no `size`.
    """
    address = FileAddress(**request["address"])
    try:
        if "piece" in request and "size" not in request:
            append_piece(home, address, request["offset"], b64decode(request["piece"]))
            return {}
        if "piece" in request:
            write_piece(home, address, request["size"], request["offset"], b64decode(request["piece"]))
            return {}
        with address.path(home).open("rb") as file:
            file.seek(request["offset"])
            return {"piece": b64encode(file.read(PIECE_BYTES)).decode()}
    except (WakelineError, OSError) as error:
        return {"error": str(error), "interrupted": isinstance(error, Interrupted)}
