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
from wakeline.runtime.file_folder import PIECE_BYTES, FileAddress, NotKept, append_piece, write_piece
from wakeline.runtime.remote_home import is_elsewhere
from wakeline.store import Store
from wakeline.store.file_relay import Json


class FileGone(NotFound):
    """The run lists the file, but the home no longer has it."""


class NoBeat(StoreUnavailable):
    """Callers wait for the beat just as they wait for Redis."""

    def __init__(self) -> None:
        super().__init__(
            "The home's beat, which keeps the files of runs, does not answer", "Check that it runs."
        )


def _gone(file: RunFile) -> FileGone:
    fix = "Files go with their runs, and when they fill `retention.files`. Backups hold none."
    return FileGone(f"{file.name} is no longer kept", fix)


def _check_written(answer: Json | None) -> None:
    if answer is None or answer.get("interrupted"):
        raise NoBeat
    if "error" in answer:
        raise NotKept(answer["error"].rstrip("."))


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

    def append(self, file: RunFile, offset: int, piece: bytes) -> None:
        """Adds a piece to a growing file. An empty piece flushes it to the disk. It raises as `keep` does."""
        address = self._address(file)
        if not is_elsewhere(self._profile.home, self._store):
            append_piece(self._profile.home, address, offset, piece)
            return
        with self._store.file_relay.asking() as ask:
            _check_written(ask(address.request(offset=offset, piece=b64encode(piece).decode())))

    def read(self, file: RunFile, offset: int = 0) -> Iterator[bytes]:
        """The file in pieces, from the offset to where it ends now. It raises as `open` does."""
        try:
            source = self._address(file).path(self._profile.home).open("rb")
        except (FileNotFoundError, NotADirectoryError):
            yield from self._fetch(file, offset)
            return
        with source:
            source.seek(offset)
            while piece := source.read(PIECE_BYTES):
                yield piece

    def open(self, file: RunFile) -> BinaryIO:
        """Opens a file for reading. Raises FileGone, or StoreUnavailable while the home cannot be reached."""
        with suppress(FileNotFoundError):
            return self._address(file).path(self._profile.home).open("rb")
        with ExitStack() as undo:
            # The copy is in the home and not in /tmp, which may be held in memory.
            copy = undo.enter_context(tempfile.TemporaryFile(dir=self._profile.home.state))
            copy.writelines(self._fetch(file, 0))
            if copy.tell() < file.size:
                raise _gone(file)
            copy.seek(0)
            undo.pop_all()
            return copy

    def _address(self, file: RunFile) -> FileAddress:
        return FileAddress.of(self._profile.name, self._job_id, self._run_id, file)

    def _send(self, source: BinaryIO, file: RunFile) -> None:
        address = self._address(file)
        with self._store.file_relay.asking() as ask:
            for offset, piece in _pieces(source, file.size):
                _check_written(
                    ask(address.request(size=file.size, offset=offset, piece=b64encode(piece).decode()))
                )

    def _fetch(self, file: RunFile, start: int) -> Iterator[bytes]:
        address, offset = self._address(file), start
        with self._store.file_relay.asking() as ask:
            while True:
                answer = ask(address.request(offset=offset))
                if answer is None and (offset > start or is_elsewhere(self._profile.home, self._store)):
                    raise NoBeat
                if answer is None or "error" in answer:
                    raise _gone(file)
                piece = b64decode(answer["piece"])
                yield piece
                if len(piece) < PIECE_BYTES:
                    return
                offset += len(piece)
