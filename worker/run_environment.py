"""Runs commands for one run, with the job's folder, variables, mounts and limits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Literal

from wakeline.access.folders import placement_for
from wakeline.access.programs import environment_for, mask_for
from wakeline.config.home import Profile
from wakeline.model.runs import Run
from wakeline.runtime.run_files import RunFiles
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.connection import Connection
from wakeline.store.outage_names import may_wait
from worker.attachments.collector import Attachments
from worker.payload import open_payload
from worker.sandbox.command import (
    ATTACHMENTS_IN_CONTAINER,
    Command,
    CommandOutcome,
    ContainerSettings,
    ExecTarget,
    Mount,
    Sink,
)
from worker.sandbox.container.layout import nearest
from worker.sandbox.host.spare_folders import LentFolder
from worker.sandbox.runtimes import Sandbox

# Who wrote a command. The owner's commands and the agent's never share a container.
Tenant = Literal["owner", "agent"]


class JobEnvironment:
    """What a run and a watcher's check both need."""

    def __init__(
        self, run: Run, profile: Profile, sandbox: Sandbox, redis: Connection, cancel: Event
    ) -> None:
        if not (profile.workspace.is_dir() and profile.scripts.is_dir()):
            profile.make_folders()
        self.job = run.job
        self.profile = profile
        self.placement = placement_for(run.job, profile)
        # Who wrote the job's own commands.
        self.author: Tenant = "agent" if run.job.made_by else "owner"
        self.env = environment_for(run, self.placement.runtime, profile)
        self.mask = mask_for(profile, redis.url, self.env)
        self._attachments_folder: Path | None = None
        self._copied_files: dict[str, Path] = {}  # for an existing container
        self._may_wait = may_wait(run)
        self._sandbox = sandbox
        self._redis = redis
        self._cancel = cancel

    def run(
        self,
        argv: Sequence[str],
        timeout: float,
        sink: Sink,
        tenant: Tenant,
        env: dict[str, str] | None = None,
        *,
        fresh: bool = False,
        is_first: bool = False,
        afterwards: Callable[[], tuple[str, ...]] | None = None,
    ) -> CommandOutcome:
        """Runs one command to its end. With `fresh`, it gets a new container even if the job does not ask.

        `is_first` says that the run has done nothing yet, so that it could go back to the queue.
        """
        if self._may_wait and self.placement.runtime == "container":
            # If the engine is known to be down, fail at once. Asking it again would hold a thread for seconds.
            failure = self._sandbox.known_outage()
            if failure:
                return failure
        enclosure = self._enclosure(tenant)
        if fresh:
            enclosure = replace(enclosure, fresh=True)
        command = Command(
            argv=tuple(argv),
            cwd=self.placement.cwd,
            env=self.env if env is None else env,
            timeout=timeout,
            enclosure=enclosure,
            keep_children=self.job.keep_children,
            attachments=self._attachments_folder,
            afterwards=afterwards,
            can_requeue=is_first and self._may_wait,
        )
        if self.job.container:
            target = ExecTarget(self.job.container, self.job.user, self.job.cwd, self._copied_files)
            command = replace(command, exec_target=target)
        return self._sandbox.run(self.placement.runtime, command, sink, self._cancel)

    def _enclosure(self, tenant: Tenant) -> ContainerSettings:
        if self.placement.runtime == "host":
            return ContainerSettings(self.profile.name)
        job, profile, settings = self.job, self.profile, self.profile.sandbox
        user, is_root = settings.user, False
        if self.placement.user:
            uid, gid = self.placement.user
            user, is_root = f"{uid}:{gid}", uid == 0
        return ContainerSettings(
            profile=profile.name,
            image=job.image or settings.image,
            mounts=self._mounts(tenant),
            volumes=self.placement.volumes,
            hidden=self._hidden(),
            memory=job.memory or settings.memory,
            cpus=job.cpus or settings.cpus,
            processes=settings.processes,
            network=job.network,
            user=user,
            overrides_permissions=is_root,
            tenant=tenant,
            fresh=job.fresh,
            stop_seconds=self._sandbox.stop_seconds,
        )

    def _mounts(self, tenant: Tenant) -> tuple[Mount, ...]:
        """The job's own mounts, and read-only ones for what it needs of the profile."""
        placement = self.placement
        mounts = [Mount(mount.source, mount.target, mount.read_only) for mount in placement.mounts]
        # Every job sees scripts/, so shell and script jobs can share a warm container.
        needed = [self.profile.home.resolved(self.profile.scripts)]
        if tenant == "agent" and self.profile.skills.is_dir():
            needed.append(self.profile.skills.resolve())
        script = placement.script
        if script and not any(script.is_relative_to(folder) for folder in (*needed, placement.cwd)):
            needed.append(script)
        taken = {placement.cwd, *(mount.target for mount in mounts)}
        mounts += [Mount(path, path) for path in needed if path not in taken]
        return tuple(mounts)

    def _hidden(self) -> tuple[Path, ...]:
        """What a container must not see: the home, and the private files that lie or link outside it."""
        home = self.profile.home
        private = [self.profile.env_file, self.profile.config_file]
        socket = self._redis.socket
        if socket:
            private.append(Path(socket))
        outside = (path for path in map(home.resolved, private) if nearest(path, [home.root]) is None)
        return (home.root, *outside)


class RunEnvironment(JobEnvironment):
    """A run's commands can also attach files."""

    def __init__(
        self, run: Run, profile: Profile, sandbox: Sandbox, service_runtime: ServiceRuntime, cancel: Event
    ) -> None:
        store = service_runtime.store
        super().__init__(run, profile, sandbox, store.connection, cancel)
        folder = self._attachments_folder = sandbox.attachments_folder(f"{run.id}-{run.attempt}")
        self.attachments = Attachments(
            run,
            folder,
            profile.settings.attachments,
            RunFiles(profile, store, run.job_id, run.id),
            self.mask,
            partial(service_runtime.retry_until_available, give_up=cancel),
        )
        if self.placement.runtime == "host":
            self.env["WAKELINE_ATTACHMENTS"] = str(folder)
        elif not run.job.container:  # no folder can be added to a container that exists
            self.env["WAKELINE_ATTACHMENTS"] = str(ATTACHMENTS_IN_CONTAINER)
        self.payload = open_payload(run, profile, service_runtime, cancel)
        if self.payload:
            self.payload.write_into(folder)
            self.show("WAKELINE_PAYLOAD", self.payload.name_in_folder)
        self._lent_folder: LentFolder | None = None
        job = run.job
        # With `keep_children`, a process may go on using the folder.
        if self.placement.runtime == "host" and not (self.payload or job.keep_children):
            audience = (profile.name, job.deliver, job.alert_to, job.origin)
            self._lent_folder = sandbox.spare_folders.lend(folder, audience)

    def close(self) -> None:
        """Leaves the folder for attachments to a later run if it is unused, and otherwise removes it."""
        if not (self._lent_folder and self._sandbox.spare_folders.give_back(self._lent_folder)):
            self.attachments.close()

    def show(self, variable: str, name: str) -> None:
        """Lets the commands find, by a variable, a file or folder that was put into the folder for attachments."""
        if self.job.container:
            self._copied_files[variable] = self.attachments.folder / name
        else:
            self.env[variable] = f"{self.env['WAKELINE_ATTACHMENTS']}/{name}"
