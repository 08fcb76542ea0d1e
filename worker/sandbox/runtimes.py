"""`Sandbox`, the entry point of this package: checks a command, and hands it to the right runtime."""

import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Literal

from wakeline.common.errors import WakelineError, quoted
from wakeline.config.home import machine_name
from wakeline.store.outage_names import container_outage, engine_outage, image_outage
from worker.sandbox import causes
from worker.sandbox.command import Command, CommandOutcome, ContainerSettings, Runtime, Sink
from worker.sandbox.container.image_resolver import ImageBeingBuilt, ImageResolver
from worker.sandbox.container.runtime import ContainerRuntime
from worker.sandbox.engine import Engine, EngineDown, EngineForbidden
from worker.sandbox.existing.containers import ContainerDown
from worker.sandbox.existing.runtime import ExecRuntime
from worker.sandbox.host.runtime import HostRuntime
from worker.sandbox.host.spare_folders import SpareFolders

_ATTACHMENTS = "attachments"
_SHUTDOWN_EXIT_CODES = (129, 137, 143)  # after SIGHUP, SIGKILL and SIGTERM


class Sandbox:
    """Thread-safe. Starts no process, writes no file and contacts no engine until a command needs it."""

    def __init__(
        self,
        worker: str,
        state_dir: Path,
        stop_seconds: int = 10,
        shutdown_cause: Callable[[], str | None] = lambda: None,
    ) -> None:
        """`shutdown_cause` returns the words for a shutdown of the machine, while one is under way."""
        self.stop_seconds = stop_seconds  # for `ContainerSettings`
        self.shutdown_cause = shutdown_cause
        self._worker = worker
        self._state_dir = state_dir.absolute()
        self.engine = Engine()
        self._images = ImageResolver(self.engine, self._state_dir.with_name("job-image.lock"))
        self._existing = ExecRuntime(self.engine, worker, self._state_dir)
        self._containers = ContainerRuntime(self.engine, self._images, worker, self._state_dir)
        self.spare_folders = SpareFolders()
        self._runtimes: dict[str, Runtime] = {
            "host": HostRuntime(worker, self._state_dir),
            "container": self._containers,
            "existing": self._existing,
        }

    def run(
        self, runtime: Literal["container", "host"], command: Command, sink: Sink, cancel: Event
    ) -> CommandOutcome:
        """Runs the command to its end. Any fault becomes a failed outcome; only an error of the sink is raised."""
        return self._with_shutdown_named(self._run(runtime, command, sink, cancel))

    def _with_shutdown_named(self, outcome: CommandOutcome) -> CommandOutcome:
        """A shutdown kills commands and stops the engine. Without this, the engine or the job would be blamed."""
        if outcome.vanished or outcome.outage or outcome.exit_code in _SHUTDOWN_EXIT_CODES:
            shutdown = self.shutdown_cause()
            if shutdown:
                return replace(outcome, cause=f"{shutdown} before the command could finish")
        return outcome

    def _run(
        self, runtime: Literal["container", "host"], command: Command, sink: Sink, cancel: Event
    ) -> CommandOutcome:
        if cancel.is_set():
            return CommandOutcome("cancelled")
        try:
            _check(command)
            if command.exec_target:
                return self._existing.run(command, sink, cancel)
            if runtime == "host" and command.attachments and not command.attachments.is_dir():
                with suppress(OSError):  # a full disk must not stop a job that attaches nothing
                    command.attachments.mkdir(parents=True, exist_ok=True)
            return self._runtimes[runtime].run(command, sink, cancel)
        except WakelineError as error:
            return _failure(error)

    def expect(self, cwd: Path, enclosure: ContainerSettings, runs: int) -> None:
        """Starts containers in the background, for so many runs that are about to come."""
        self._containers.expect(cwd, enclosure, runs)

    def attachments_folder(self, name: str) -> Path:
        """A place for the attachments of one attempt. If the worker dies, a sweep removes it."""
        return self._state_dir.joinpath(self._worker, _ATTACHMENTS, name)

    def prepare_job_image(self) -> None:
        """Starts to build the job image in the background, unless the engine has it."""
        self._images.look_up(None)

    def known_outage(self) -> CommandOutcome | None:
        """How a command in a container would fail, if the engine was down when it was last asked."""
        outage = self.engine.outage
        if outage is None:
            return None
        return self._with_shutdown_named(_failure(outage))

    def has_ended(self, outage: str) -> bool:
        """Whether this is an outage of this machine's engine, job image or containers, and it is over."""
        if outage == engine_outage():
            return self.engine_answers()
        if outage == image_outage():
            return not self._images.is_building
        prefix = container_outage("")
        return outage.startswith(prefix) and self._existing.is_running(outage.removeprefix(prefix))

    def engine_answers(self) -> bool:
        with suppress(EngineDown):
            self.engine.probe()
            return self.engine.outage is None
        return False

    @property
    def troubles(self) -> tuple[str, ...]:
        if self.engine.outage:
            return (f"Container jobs cannot start on worker {self._worker}. {self.engine.outage}",)
        if self._images.is_building:
            return (
                f"The job image is being built on {machine_name()}, which takes a few minutes. "
                "Jobs that need it wait, and the others run.",
            )
        if self._images.build_failure:
            return (f"Jobs that need the job image fail on {machine_name()}. {self._images.build_failure}",)
        info = self.engine.known_info
        if info and info.missing_limits():
            return (f"On {machine_name()}, {info.missing_limits()}",)
        return ()

    def tidy(self) -> None:
        """Drops what has long been idle. Call it every few seconds."""
        self.engine.recheck()
        self.spare_folders.clear()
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
        self.engine.close()
        self._remove_state_folder(self._worker)

    @property
    def has_leftovers(self) -> bool:
        """After `close`, whether something is left for a sweep, as when the engine has stopped first."""
        return (self._state_dir / self._worker).exists()

    def _remove_state_folder(self, worker: str) -> None:
        shutil.rmtree(self._state_dir / worker / _ATTACHMENTS, ignore_errors=True)
        with suppress(OSError):  # not empty while a runtime has something left to sweep
            (self._state_dir / worker).rmdir()


def _failure(error: WakelineError) -> CommandOutcome:
    outage = None
    if isinstance(error, EngineDown) and not isinstance(error, EngineForbidden):
        outage = engine_outage()
    elif isinstance(error, ContainerDown):
        outage = container_outage(error.name)
    elif isinstance(error, ImageBeingBuilt):
        outage = image_outage()
    return CommandOutcome("failed", cause=str(error), outage=outage)


def _check(command: Command) -> None:
    """Refuses a command that no runtime could start."""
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
