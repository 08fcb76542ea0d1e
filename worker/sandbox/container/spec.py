"""A plan as the engine wants it, and the files of ours that it mounts."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from worker.sandbox.container.layout import ENGINE_SCRATCH, TMP, Inode, Layout, nearest
from worker.sandbox.container.plan import ContainerPlan

WORKER_LABEL = "wakeline.worker"
_PROFILE_LABEL = "wakeline.profile"


@dataclass(frozen=True)
class Program:
    """A container's first process."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[Path, str] = field(default_factory=dict)
    reads_stdin: bool = False  # and reports exit codes itself, so that the engine need not keep its own
    own_processes: int = 0  # of ours, on top of the job's limit


def write_container_files(plan: ContainerPlan, program: Program, folder: Path) -> dict[Path, Path]:
    """Write a container's covers and small files into its folder. Their sources, by target."""
    layout = plan.layout
    sources = {cover.target: folder / str(number) for number, cover in enumerate(layout.covers)}
    kinds = {bind.target: bind.source.is_folder for bind in layout.binds}
    kinds |= {cover.target: cover.is_folder for cover in layout.covers}
    for cover in layout.covers:
        _make(sources[cover.target], cover.is_folder)
    for target, is_folder in kinds.items():
        if (above := nearest(target.parent, kinds)) in sources:
            inside = target.relative_to(above)
            for between in reversed(inside.parents[:-1]):
                _make(sources[above] / between, True)
            _make(sources[above] / inside, is_folder)
    _make_mount_points(layout)
    accounts = {Path("/etc/passwd"): plan.user.passwd(layout.home), Path("/etc/group"): plan.user.group()}
    for target, text in {**accounts, **program.files}.items():
        if nearest(target, kinds) is None:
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
) -> dict[str, Any]:
    enclosure, user, layout = plan.enclosure, plan.user, plan.layout
    mounts = [(mapped.get(b.source, b.source.path), b.target, b.read_only) for b in layout.binds]
    mounts += [(source, target, True) for target, source in own_files.items()]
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
            "SecurityOpt": ["no-new-privileges"],
            "IpcMode": "private",
            "UsernsMode": "host" if plan.remaps_users else "",  # or new files would be a subordinate id's
            "NetworkMode": enclosure.network,
            "Memory": enclosure.memory,
            "MemorySwap": enclosure.memory,
            "NanoCpus": int((plan.cpus or 0) * 1e9),
            "PidsLimit": enclosure.processes + program.own_processes,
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


def _make(path: Path, is_folder: bool) -> None:
    if is_folder:
        path.mkdir(exist_ok=True)
    else:
        path.touch()
    path.chmod(0o755 if is_folder else 0o644)  # whatever the worker's umask


def _make_mount_points(layout: Layout) -> None:
    """Left to the engine, a missing mount point inside a user's folder would belong to someone else."""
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
