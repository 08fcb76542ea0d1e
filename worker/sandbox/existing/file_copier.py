"""Copies a run's payload and inputs into an existing container, to which no folder can be added.

The files go through the stdin of exec.sh. The engine's own copy fails in a read-only container, and misses a tmpfs.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event

from wakeline.common.errors import WakelineError
from worker.sandbox.command import CANCEL_POLL
from worker.sandbox.container.attachment import Attachment
from worker.sandbox.container.reports import ReportFilter
from worker.sandbox.container.script import quote

_PIECE_BYTES = 2**18
_STEP_SECONDS = 60


class FileCopier:
    def __init__(self, attachment: Attachment, stdout: ReportFilter, container: str, cancel: Event) -> None:
        self._attachment = attachment
        self._stdout = stdout
        self._container = container
        self._cancel = cancel
        self._errors = b""

    def copy(self, files: Mapping[str, Path]) -> None:
        """Copies each file or folder, and sets its variable to the copy's path. It gives up at a cancel."""
        if files:
            self._step("wl_make_folder")
        for variable, path in files.items():
            self._copy_tree(path, f'"$wl_files"/{quote(path.name)}')
            self._step(f'export {variable}="$wl_files"/{quote(path.name)}')

    def _copy_tree(self, path: Path, target: str) -> None:
        """`target` is a word of shell."""
        if path.is_symlink():
            self._step(f"ln -s -- {quote(str(path.readlink()))} {target}")
        elif path.is_dir():
            self._step(f"mkdir {target}")
            for child in path.iterdir():
                self._copy_tree(child, f"{target}/{quote(child.name)}")
        else:
            self._step(f"head -c {path.stat().st_size} >{target}", path)

    def _step(self, line: str, stdin: Path | None = None) -> None:
        """Runs one line of shell, and waits for it, since `head` may read more of stdin than it uses."""
        if self._cancel.is_set():
            return
        self._attachment.send(f"wl_step {quote(line)}\n".encode())
        if stdin:
            with stdin.open("rb") as source:
                while not self._cancel.is_set() and (piece := source.read(_PIECE_BYTES)):
                    self._attachment.send(piece)
        if not (self._has_succeeded() or self._cancel.is_set()):
            cause = " ".join(self._errors.decode(errors="replace").split())[-300:] or "it did not take them"
            raise WakelineError(
                f"The run's payload or inputs could not be copied into the container {self._container}: {cause}",
                "Its /tmp or /dev/shm must be writable, and have room for them.",
            )

    def _has_succeeded(self) -> bool:
        deadline = time.monotonic() + _STEP_SECONDS
        with suppress(EOFError):
            while not self._cancel.is_set() and time.monotonic() < deadline:
                for stream, data in self._attachment.receive(CANCEL_POLL):
                    if stream == "stdout":
                        self._stdout.feed(data)
                    else:
                        self._errors += data
                if self._stdout.reports.pop("stepped", None) is not None:
                    return True
        return False
