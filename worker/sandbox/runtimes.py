"""`Sandbox`, the entry point of this package: checks a command, and hands it to the container or host runtime."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Literal

from wakeline.common.errors import WakelineError, quoted
from worker.sandbox import causes
from worker.sandbox.command import Command, CommandOutcome, Runtime, Sink
from worker.sandbox.container.runtime import ContainerRuntime
from worker.sandbox.engine import EngineDown, EngineForbidden
from worker.sandbox.host.runtime import HostRuntime

_ATTACHMENTS = "attachments"


class Sandbox:
    """Thread-safe. Starts no process, writes no file and contacts no engine until a command needs it."""

    def __init__(self, worker: str, state_dir: Path) -> None:
        self._worker = worker
        self._state_dir = state_dir.absolute()
        self._containers = ContainerRuntime(worker, self._state_dir)
        self._runtimes: dict[str, Runtime] = {
            "host": HostRuntime(worker, self._state_dir),
            "container": self._containers,
        }

    def run(
        self, runtime: Literal["container", "host"], command: Command, sink: Sink, cancel: Event
    ) -> CommandOutcome:
        """Runs the command to its end. Any fault becomes a failed outcome; only an error of the sink is raised."""
        if cancel.is_set():
            return CommandOutcome("cancelled")
        try:
            _check(command)
            if runtime == "host" and command.attachments:
                with suppress(OSError):  # a full disk must not stop a job that attaches nothing
                    command.attachments.mkdir(parents=True, exist_ok=True)
            return self._runtimes[runtime].run(command, sink, cancel)
        except WakelineError as error:
            return _failure(error)

    def attachments_folder(self, name: str) -> Path:
        """A place for the attachments of one attempt. If the worker dies, a sweep removes it."""
        return self._state_dir.joinpath(self._worker, _ATTACHMENTS, name)

    def known_outage(self) -> CommandOutcome | None:
        """How a command in a container would fail, if the engine was down when it was last asked."""
        outage = self._containers.outage
        if outage is None:
            return None
        return _failure(outage)

    def engine_answers(self) -> bool:
        return self._containers.engine_answers()

    @property
    def troubles(self) -> tuple[str, ...]:
        outage = self._containers.outage
        if outage is None:
            return ()
        return (f"Container jobs cannot start on worker {self._worker}. {outage}",)

    def tidy(self) -> None:
        """Drops what has long been idle. Call it every few seconds."""
        for runtime in self._runtimes.values():
            runtime.tidy()

    def sweep(self, worker: str) -> bool:
        """Ends whatever a dead worker of this home left. Returns true once none of it runs."""
        swept = [runtime.sweep(worker) for runtime in self._runtimes.values()]
        self._remove_state_folder(worker)
        return all(swept)

    def close(self) -> None:
        """Releases all processes and containers. A command that still runs is killed."""
        for runtime in self._runtimes.values():
            runtime.close()
        self._remove_state_folder(self._worker)

    def _remove_state_folder(self, worker: str) -> None:
        shutil.rmtree(self._state_dir / worker / _ATTACHMENTS, ignore_errors=True)
        with suppress(OSError):  # not empty while a runtime has something left to sweep
            (self._state_dir / worker).rmdir()


def _failure(error: WakelineError) -> CommandOutcome:
    is_outage = isinstance(error, EngineDown) and not isinstance(error, EngineForbidden)
    return CommandOutcome("failed", cause=str(error), engine_is_down=is_outage)


def _check(command: Command) -> None:
    """Refuses a command that neither runtime could start."""
    if not command.argv or not command.argv[0]:
        raise WakelineError("The command is empty", "Give the job a `command`.")
    for name in command.env:
        if not name or "=" in name:
            raise WakelineError(f"{quoted(name)} cannot be a variable's name", "Change the job's `env`.")
    text = " ".join((*command.argv, *command.env, *command.env.values(), str(command.cwd)))
    try:
        usable = b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        usable = False
    if not usable:
        raise WakelineError(
            "The command or one of its variables holds a NUL or a character that cannot be encoded",
            "Remove it, or pass the data in a file.",
        )
    try:
        is_folder = stat.S_ISDIR(command.cwd.stat().st_mode)
    except PermissionError:
        raise causes.closed_folder(command.cwd) from None
    except OSError:
        is_folder = False
    if not is_folder:
        raise causes.no_folder(command.cwd)
