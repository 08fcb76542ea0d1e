"""Runs a command in a container: a warm one where the image allows it."""

from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from threading import Event

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.command import Command, CommandOutcome, ContainerSettings, Sink
from worker.sandbox.container.direct import run_directly
from worker.sandbox.container.hints import with_hint
from worker.sandbox.container.image_resolver import ImageResolver
from worker.sandbox.container.lifecycle import ContainerLifecycle
from worker.sandbox.container.plan import ContainerPlan, make_plan
from worker.sandbox.container.pool import MAX_IDLE, WarmPool
from worker.sandbox.container.script import check_length
from worker.sandbox.container.warm import NoShell, NotReady, WarmContainer
from worker.sandbox.engine import Engine, EngineDown

_TRIES = MAX_IDLE + 3  # after a restart of the engine, every idle container is dead
_REMOVAL_SECONDS = 20
_LOOKUP_SECONDS = 2  # an image that takes longer to find is being pulled or built
# A network cannot be removed while a container is on it, so an idle one soon leaves another project's.
_IDLE_SECONDS_ON_NAMED_NETWORK = 3


def _is_on_named_network(plan: ContainerPlan) -> bool:
    return plan.enclosure.network not in ("bridge", "none", "host")


class ContainerRuntime:
    def __init__(self, engine: Engine, image_resolver: ImageResolver, worker: str, state_dir: Path) -> None:
        self._engine = engine
        self._image_resolver = image_resolver
        self._lifecycle = ContainerLifecycle(self._engine, worker, state_dir)
        self._pool: WarmPool[ContainerPlan, WarmContainer] = WarmPool(
            start=lambda plan: WarmContainer(self._lifecycle, plan),
            discard=lambda warm: self._lifecycle.discard(warm.container),
        )
        self._without_shell: set[str] = set()

    def run(self, command: Command, sink: Sink, cancel: Event) -> CommandOutcome:
        check_length(command)
        image = self._image_resolver.resolve(command, cancel)
        if image is None:
            return CommandOutcome("cancelled")
        try:
            plan = make_plan(command, image, self._engine.info())
        except OSError as error:
            raise causes.system_refused(error) from None
        if image.id not in self._without_shell:
            try:
                return self._run_warm(plan, command, sink, cancel)
            except NoShell:
                self._without_shell.add(image.id)
        try:
            return run_directly(self._engine, self._lifecycle, plan, command, sink, cancel)
        except EngineDown as error:
            # Here the command starts with its container, so it may have started, and must not be tried again.
            raise WakelineError(error.cause, error.fix) from None

    def expect(self, cwd: Path, enclosure: ContainerSettings, runs: int) -> None:
        """Starts containers for runs that are about to come. A fault is left for those runs to report."""
        # An idle container would keep a volume from being removed.
        if enclosure.volumes or self._engine.outage:
            return
        with suppress(WakelineError, OSError, TimeoutError):
            image = self._image_resolver.look_up(enclosure.image).result(_LOOKUP_SECONDS)
            if image.id not in self._without_shell:
                command = Command(argv=(), cwd=cwd, env={}, timeout=0, enclosure=enclosure)
                self._pool.expect(make_plan(command, image, self._engine.info()), runs)

    def tidy(self) -> None:
        self._pool.drop_idle()
        self._pool.drop_idle(_IDLE_SECONDS_ON_NAMED_NETWORK, only=_is_on_named_network)
        self._image_resolver.tidy()
        self._lifecycle.tidy()

    def sweep(self, worker: str) -> bool:
        return self._lifecycle.sweep(worker)

    def close(self) -> None:
        self._pool.close()
        self._lifecycle.close()

    def _run_warm(self, plan: ContainerPlan, command: Command, sink: Sink, cancel: Event) -> CommandOutcome:
        for _ in range(_TRIES):
            warm = self._pool.take(plan, cancel)
            if warm is None:
                return CommandOutcome("cancelled")
            try:
                return with_hint(warm.run(command, sink, cancel), warm.container)
            except NotReady:
                continue
            finally:
                self._release(plan, warm)
        raise WakelineError("No container became ready for the command", "See the Docker engine's log.")

    def _release(self, plan: ContainerPlan, warm: WarmContainer) -> None:
        reusable = warm.reusable  # read first: once it is given back, another thread may change this
        self._pool.give_back(plan, warm, reusable=reusable)
        if not reusable:
            removal = self._lifecycle.discard(warm.container)
            if not warm.command_has_ended:
                wait([removal], _REMOVAL_SECONDS)
