"""Turns a plan into what the engine needs to create the container: its configuration, and the files to mount."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from worker.sandbox.command import ATTACHMENTS_IN_CONTAINER
from worker.sandbox.container.layout import ENGINE_SCRATCH, TMP, Inode, Layout, nearest
from worker.sandbox.container.plan import ContainerPlan

WORKER_LABEL = "wakeline.worker"
_PROFILE_LABEL = "wakeline.profile"
# What a backup and a restore need. DAC_READ_SEARCH is left out, because it opens files outside the mounts too.
_FILE_CAPABILITIES = ["DAC_OVERRIDE", "CHOWN", "FOWNER"]


@dataclass(frozen=True)
class Program:
    """A container's first process."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[Path, str] = field(default_factory=dict)
    reads_stdin: bool = False  # and reports exit codes itself, so that the engine need not keep its own
    attachments: Path | None = None  # the folder of its run, whose content it finds when it starts
    own_processes: int = 0  # of ours, on top of the job's limit


def write_container_files(plan: ContainerPlan, program: Program, folder: Path) -> dict[Path, Path]:
    """Writes the covers, /etc/passwd, /etc/group and the program's files into the container's folder.

    Returns where each is to be mounted -> where it was written.
    """
    layout = plan.layout
    sources = {cover.target: folder / str(number) for number, cover in enumerate(layout.covers)}
    is_folder_at = {bind.target: bind.source.is_folder for bind in layout.binds}
    is_folder_at |= {cover.target: cover.is_folder for cover in layout.covers}
    for cover in layout.covers:
        _make(sources[cover.target], cover.is_folder)
    for target, is_folder in is_folder_at.items():
        # A cover is read-only, so the mount point of anything below it has to be made now.
        above = nearest(target.parent, is_folder_at)
        if above in sources:
            inside = target.relative_to(above)
            for between in reversed(inside.parents[:-1]):
                _make(sources[above] / between, True)
            _make(sources[above] / inside, is_folder)
    _make_mount_points(layout)
    accounts = {Path("/etc/passwd"): plan.user.passwd(layout.home), Path("/etc/group"): plan.user.group()}
    for target, text in {**accounts, **program.files}.items():
        if nearest(target, is_folder_at) is None:
            sources[target] = folder / target.name
            _make(sources[target], False)
            sources[target].write_text(text)
    return sources


def engine_config(
    plan: ContainerPlan,
    program: Program,
    worker: str,
    own_files: Mapping[Path, Path],
    mapped: Mapping[Inode, Path],
    attachments: Path,
) -> dict[str, Any]:
    """The body of the engine's request to create a container."""
    enclosure, user, layout = plan.enclosure, plan.user, plan.layout
    mounts = [
        (mapped.get(bind.source, bind.source.path), bind.target, bind.read_only) for bind in layout.binds
    ]
    mounts += [(source, target, True) for target, source in own_files.items()]
    mounts.append((attachments, ATTACHMENTS_IN_CONTAINER, False))
    env = {"HOME": str(layout.home), "USER": user.name, **program.env}
    owners = {layout.home: f"mode=700,uid={user.uid},gid={user.gid}", TMP: "mode=1777"}
    return {
        "Image": plan.image.id,
        "Entrypoint": list(program.argv),
        "Cmd": [],
        "Env": [f"{name}={value}" for name, value in env.items()],
        "WorkingDir": str(plan.cwd),
        "User": f"{user.uid}:{user.gid}",
        "Labels": {WORKER_LABEL: worker, _PROFILE_LABEL: enclosure.profile},
        "Healthcheck": {"Test": ["NONE"]},
        # At a shutdown, the engine or systemd sends this signal, and kills what is left after the timeout. Programs
        # ignore SIGURG, so a command goes on until its worker stops it. An idle loop.sh exits at once.
        "StopSignal": "SIGURG",
        "StopTimeout": enclosure.stop_seconds,
        "AttachStdout": True,
        "AttachStderr": True,
        "AttachStdin": program.reads_stdin,
        "OpenStdin": program.reads_stdin,
        "StdinOnce": program.reads_stdin,  # stdin ends when the worker's connection does
        "HostConfig": {
            "AutoRemove": program.reads_stdin,
            "Init": False,  # with an init in front, a job's `kill 0` would end the container
            "LogConfig": {"Type": "none"},
            "ReadonlyRootfs": True,
            "CapDrop": ["ALL"],
            "CapAdd": _FILE_CAPABILITIES if enclosure.overrides_permissions else [],
            "SecurityOpt": ["no-new-privileges"],
            "IpcMode": "private",
            "UsernsMode": "host" if plan.remaps_users else "",  # or new files would be a subordinate id's
            "NetworkMode": enclosure.network,
            **_limits(plan, program),
            "Tmpfs": {
                str(root): f"rw,exec,nosuid,nodev,size={enclosure.memory},{owners[root]}"
                for root in layout.scratch
                if root not in ENGINE_SCRATCH
            },
            "Mounts": [
                {"Type": "bind", "Source": str(source), "Target": str(target), "ReadOnly": read_only}
                for source, target, read_only in mounts
            ],
        },
    }


def _limits(plan: ContainerPlan, program: Program) -> dict[str, int]:
    """The limits that the engine can hold. It may refuse a request for another, and `status` names those."""
    limits = {}
    if "memory" in plan.controllers:
        limits["Memory"] = limits["MemorySwap"] = plan.enclosure.memory
    if "cpu" in plan.controllers:
        limits["NanoCpus"] = int(plan.cpus * 1e9)
    if "pids" in plan.controllers:
        limits["PidsLimit"] = plan.enclosure.processes + program.own_processes
    return limits


def volume_mounts(plan: ContainerPlan) -> list[dict[str, Any]]:
    """More entries for the request's `Mounts`. Without NoCopy, the engine fills an empty volume from the image."""
    return [
        {
            "Type": "volume",
            "Source": volume.name,
            "Target": str(volume.target),
            "ReadOnly": volume.read_only,
            "VolumeOptions": {"NoCopy": True},
        }
        for volume in plan.enclosure.volumes
    ]


def _make(path: Path, is_folder: bool) -> None:
    """Makes a folder or an empty file that everyone can read, whatever the worker's umask."""
    if is_folder:
        path.mkdir(exist_ok=True)
        path.chmod(0o755)
    else:
        path.touch()
        path.chmod(0o644)


def _make_mount_points(layout: Layout) -> None:
    """Makes the missing mount points inside the user's folders. If the engine made them, they would be root's."""
    binds = {bind.target: bind for bind in layout.binds}
    for bind in layout.binds:
        above = binds.get(nearest(bind.target.parent, layout.targets) or bind.target.parent)
        if above is None or above.read_only:
            continue
        point = above.source.path / bind.target.relative_to(above.target)
        if os.path.lexists(point) or Path(os.path.realpath(point)) != point:  # a job's link is not followed
            continue
        with suppress(OSError):
            point.parent.mkdir(parents=True, exist_ok=True)
            if bind.source.is_folder:
                point.mkdir()
            else:
                point.touch(exist_ok=False)
