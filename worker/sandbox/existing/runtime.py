"""Runs a command inside an existing container, and waits for that container if it is restarting.

Each command has a note in `state/sandbox` while it runs, so that a sweep can tell when a dead worker's have ended.
"""

import shutil
import time
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.command import Command, CommandOutcome, ExecTarget, Sink
from worker.sandbox.container.attachment import Attachment
from worker.sandbox.container.script import check_length
from worker.sandbox.engine import Engine, EngineRefused
from worker.sandbox.existing.containers import ContainerDown, find_running
from worker.sandbox.existing.session import SHELL, ExecSession, not_entered

_RESTART_SECONDS = 60  # how long a command that cannot go back to the queue waits for a restart
_POLL_SECONDS = 0.5


class ExecRuntime:
    def __init__(self, engine: Engine, worker: str, state_dir: Path) -> None:
        self._engine = engine
        self._worker = worker
        self._state_dir = state_dir

    def run(self, command: Command, sink: Sink, cancel: Event) -> CommandOutcome:
        target = command.exec_target
        assert target is not None
        check_length(command)
        deadline = time.monotonic() + _RESTART_SECONDS
        is_restarting = False  # once it is, it may also be missing for a moment, while compose replaces it
        while True:
            try:
                return self._run_once(command, target, sink, cancel)
            except ContainerDown as error:
                is_restarting = is_restarting or error.is_passing
                if command.can_requeue or not is_restarting or time.monotonic() > deadline:
                    raise
            if cancel.wait(_POLL_SECONDS):
                return CommandOutcome("cancelled")

    def is_running(self, name: str) -> bool:
        with suppress(WakelineError):
            find_running(self._engine, name)
            return True
        return False

    def tidy(self) -> None:
        """Nothing is kept between commands."""

    def sweep(self, worker: str) -> bool:
        """A dead worker's commands stop by themselves, since their stdin has ended. This only checks that."""
        folder = self._folder(worker)
        if any(self._may_still_run(note.name) for note in folder.glob("*")):
            return False
        shutil.rmtree(folder, ignore_errors=True)
        return True

    def close(self) -> None:
        with suppress(OSError):  # not empty while a command runs
            self._folder(self._worker).rmdir()

    def _run_once(self, command: Command, target: ExecTarget, sink: Sink, cancel: Event) -> CommandOutcome:
        container = find_running(self._engine, target.container)
        try:
            with self._engine.api() as api:
                exec_id = api.exec_create(container.id, [SHELL, "-s"], stdin=True, user=target.user or "")[
                    "Id"
                ]
                attachment = Attachment(api.exec_start(exec_id, socket=True))
        except EngineRefused as error:
            raise not_entered(target, error.cause) from None
        with closing(attachment):
            note = self._write_note(exec_id)
            try:
                return ExecSession(attachment, command, target).run(sink, cancel)
            finally:
                note.unlink(missing_ok=True)

    def _write_note(self, exec_id: str) -> Path:
        note = self._folder(self._worker) / exec_id
        try:
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
        except OSError as error:
            raise causes.system_refused(error) from None
        return note

    def _may_still_run(self, exec_id: str) -> bool:
        try:
            with self._engine.api() as api:
                return bool(api.exec_inspect(exec_id)["Running"])
        except EngineRefused as error:
            return error.status != 404
        except WakelineError:
            return True

    def _folder(self, worker: str) -> Path:
        return self._state_dir / worker / "execs"
