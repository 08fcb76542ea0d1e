"""Keeps and opens the files of runs, from any machine. A file is never whole in memory.

The bytes are in the home. A service elsewhere sends them to the home's beat, or fetches them from it, in pieces.
"""

import hashlib
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO

from wakeline.common.errors import NotFound, StoreUnavailable
from wakeline.config.home import Profile
from wakeline.model.files import FileRole, RunFile, media_type
from wakeline.runtime.file_folder import PIECE_BYTES, FileAddress, NotKept, write_piece
from wakeline.runtime.remote_home import is_elsewhere
from wakeline.store import Store


class FileGone(NotFound):
    """The run lists the file, but the home no longer has it."""


def _no_beat() -> StoreUnavailable:
    """Callers wait for the beat just as they wait for Redis, so this is the same error."""
    return StoreUnavailable(
        "The home's beat, which keeps the files of runs, does not answer", "Check that it runs."
    )


def _pieces(source: BinaryIO, size: int) -> Iterator[tuple[int, bytes]]:
    """The first `size` bytes in pieces, each with its offset. An empty file has one empty piece."""
    source.seek(0)
    for offset in range(0, max(size, 1), PIECE_BYTES):
        wanted = min(PIECE_BYTES, size - offset)
        piece = source.read(wanted)
        if len(piece) < wanted:
            raise NotKept("it shrank while it was read")
        yield offset, piece


def checksum(source: BinaryIO, size: int) -> str:
    running = hashlib.sha256()
    for _, piece in _pieces(source, size):
        running.update(piece)
    return running.hexdigest()


class RunFiles:
    """The files of one run."""

    def __init__(self, profile: Profile, store: Store, job_id: str, run_id: str) -> None:
        self._profile = profile
        self._store = store
        self._job_id = job_id
        self._run_id = run_id

    def keep(
        self, source: BinaryIO, size: int, name: str, role: FileRole = "attached", type: str | None = None
    ) -> RunFile:
        """Stores a file under a name from `safe_name`, and returns its record. It is safe to repeat.

        Raises NotKept, or StoreUnavailable while the home cannot be reached.
        """
        file = RunFile(
            name=name, type=type or media_type(name), size=size, sha256=checksum(source, size), role=role
        )
        if is_elsewhere(self._profile.home, self._store):
            self._send(source, file)
        else:
            for offset, piece in _pieces(source, size):
                write_piece(self._profile.home, self._address(file), size, offset, piece)
        return file

    def open(self, file: RunFile) -> BinaryIO:
        """Opens a file for reading. Raises FileGone, or StoreUnavailable while the home cannot be reached."""
        with suppress(FileNotFoundError):
            return self._address(file).path(self._profile.home).open("rb")
        with ExitStack() as undo:
            # The copy is in the home and not in /tmp, which may be held in memory.
            copy = undo.enter_context(tempfile.TemporaryFile(dir=self._profile.home.state))
            self._fetch(file, copy)
            copy.seek(0)
            undo.pop_all()
            return copy

    def _address(self, file: RunFile) -> FileAddress:
        return FileAddress.of(self._profile.name, self._job_id, self._run_id, file)

    def _send(self, source: BinaryIO, file: RunFile) -> None:
        address = self._address(file)
        with self._store.file_relay.asking() as ask:
            for offset, piece in _pieces(source, file.size):
                answer = ask(address.request(size=file.size, offset=offset, piece=b64encode(piece).decode()))
                if answer is None or answer.get("interrupted"):
                    raise _no_beat()
                if "error" in answer:
                    raise NotKept(answer["error"].rstrip("."))

    def _fetch(self, file: RunFile, copy: BinaryIO) -> None:
        address = self._address(file)
        with self._store.file_relay.asking() as ask:
            while copy.tell() < file.size:
                answer = ask(address.request(offset=copy.tell()))
                if answer is None and (copy.tell() or is_elsewhere(self._profile.home, self._store)):
                    raise _no_beat()
                if answer is None or not answer.get("piece"):
                    fix = "Files go with their runs, and when they fill `retention.files`. Backups hold none."
                    raise FileGone(f"{file.name} is no longer kept", fix)
                copy.write(b64decode(answer["piece"]))
