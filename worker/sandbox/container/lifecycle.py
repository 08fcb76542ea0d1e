"""Creates and removes containers.

Each container has a folder in `state/sandbox` from before it is created until after it is gone. So if a dead
worker has left no folder, a sweep knows without asking the engine that it has left no container.
"""

import os
import secrets
import shutil
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.background import in_background
from worker.sandbox.container import attachments_folder, idmap
from worker.sandbox.container.attachment import Attachment
from worker.sandbox.container.layout import Inode
from worker.sandbox.container.machine_paths import machine_path
from worker.sandbox.container.plan import ContainerPlan
from worker.sandbox.container.removal import remove
from worker.sandbox.container.spec import (
    WORKER_LABEL,
    Program,
    engine_config,
    volume_mounts,
    write_container_files,
)
from worker.sandbox.container.volumes import require_volume
from worker.sandbox.engine import Engine, EngineRefused

_CLOSING_SECONDS = 15


class NotStarted(WakelineError):
    """The engine would not start a container. `reason` is in its words."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"The engine would not start the container: {reason}",
            "Check the job's `image`, `mounts`, `network` and `memory`.",
        )
        self.reason = reason


@dataclass(eq=False)
class Container:
    name: str
    plan: ContainerPlan
    attachment: Attachment
    mapped: frozenset[Inode]  # the sources that have an id-mapped mount
    attachments: Path  # the folder of this machine that it shows at ATTACHMENTS_IN_CONTAINER
    pins: list[int] = field(default_factory=list)  # open descriptors of the hidden paths; see `_pin_hidden`


class ContainerLifecycle:
    def __init__(self, engine: Engine, worker: str, state_dir: Path) -> None:
        self._engine = engine
        self._worker = worker
        self._state_dir = state_dir
        self._lock = Lock()
        self._removals: dict[str, Future[bool]] = {}

    def start(
        self, plan: ContainerPlan, program: Program, announce: Callable[[str], None] | None = None
    ) -> Container:
        """Starts a container. `announce` is called with its name before it is created."""
        for volume in plan.enclosure.volumes:
            require_volume(self._engine, volume.name)
        to_map = []
        if plan.user.stands_in_for_root:
            to_map = [bind.source for bind in plan.layout.binds if bind.source.is_owned_by_root]
        try:
            try:
                with idmap.staged(to_map, plan.user, self._worker) as mapped:
                    return self._start(plan, program, mapped, announce)
            except NotStarted as error:
                if str(idmap.STAGE) not in error.reason:
                    raise
                return self._start(plan, program, {}, announce)  # the engine does not see our mounts
        except OSError as error:
            raise causes.system_refused(error) from None

    def discard(self, container: Container) -> Future[bool]:
        """Removes the container in the background. The future is false if that failed, and `tidy` tries again."""
        container.attachment.close()
        while container.pins:
            os.close(container.pins.pop())
        return self._remove_soon(container.name)

    def ran_out_of_memory(self, container: Container, since: float) -> bool:
        """Looks in the engine's events, which are still there when the container itself has gone."""
        filters = {"container": container.name, "event": "oom"}
        with suppress(WakelineError), self._engine.api() as api:
            return bool(list(api.events(int(since), int(time.time()) + 1, filters, decode=True)))
        return False

    def tidy(self) -> None:
        with self._lock:
            finished = [name for name, removal in self._removals.items() if removal.done()]
            failed = [name for name in finished if not self._removals.pop(name).result()]
        for name in failed:
            self._remove_soon(name)

    def sweep(self, worker: str) -> bool:
        """Removes all containers of that worker. True once none is left."""
        folder = self._folder(worker)
        idmap.unstage(worker)
        if any(folder.glob("*")):
            try:
                with self._engine.api() as api:
                    left = api.containers(all=True, filters={"label": f"{WORKER_LABEL}={worker}"})
            except WakelineError:
                return False
            removals = [in_background(partial(remove, self._engine, found["Id"])) for found in left]
            if not all(removal.result() for removal in removals):
                return False
        shutil.rmtree(folder, ignore_errors=True)
        return True

    def close(self) -> None:
        with self._lock:
            removals = list(self._removals.values())
        wait(removals, _CLOSING_SECONDS)
        self.sweep(self._worker)

    def _start(
        self,
        plan: ContainerPlan,
        program: Program,
        mapped: Mapping[Inode, Path],
        announce: Callable[[str], None] | None,
    ) -> Container:
        name = f"wakeline-{secrets.token_hex(8)}"
        folder = self._folder(self._worker) / name
        folder.mkdir(parents=True)
        with ExitStack() as undo:
            undo.callback(self._remove_soon, name)
            own_files = write_container_files(plan, program, folder)
            attachments = attachments_folder.make_folder(folder)
            attachments_folder.move_in(program.attachments, attachments)
            undo.callback(attachments_folder.move_out, attachments, program.attachments)
            spec = engine_config(plan, program, self._worker, own_files, mapped, attachments)
            for mount in spec["HostConfig"]["Mounts"]:
                mount["Source"] = machine_path(self._engine, mount["Source"])
            spec["HostConfig"]["Mounts"] += volume_mounts(plan)
            if announce:
                announce(name)
            streams = {"stream": 1, "stdin": int(program.reads_stdin), "stdout": 1, "stderr": 1}
            try:
                with self._engine.api() as api:
                    api.create_container_from_config(spec, name)  # type: ignore[no-untyped-call]
                    attachment = Attachment(api.attach_socket(name, streams))
                    undo.callback(attachment.close)
                    api.start(name)
            except EngineRefused as error:
                raise NotStarted(error.cause) from None
            undo.pop_all()
        return Container(name, plan, attachment, frozenset(mapped), attachments, _pin_hidden(plan))

    def _remove_soon(self, name: str) -> Future[bool]:
        def work() -> bool:
            gone = remove(self._engine, name)
            if gone:
                shutil.rmtree(self._folder(self._worker) / name, ignore_errors=True)
            return gone

        with self._lock:
            removal = self._removals[name] = in_background(work)
        return removal

    def _folder(self, worker: str) -> Path:
        return self._state_dir / worker / "containers"


def _pin_hidden(plan: ContainerPlan) -> list[int]:
    """Holds each hidden path open, so that a file which replaces it cannot get the same inode number.

    Deleting a hidden path drops its cover. The new inode number makes the next plan differ from this one, so the
    container is not reused.
    """
    path_only = getattr(os, "O_PATH", 0)
    if not path_only:
        return []
    pins = []
    for cover in plan.layout.covers:
        if cover.hides:
            with suppress(OSError):
                pins.append(os.open(cover.hides.path, path_only))
    return pins
