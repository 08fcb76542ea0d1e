"""Everything that a container is made from. Commands share a container only if their plans are equal."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from worker.sandbox.command import Command, ContainerSettings, Mount
from worker.sandbox.container.layout import Layout, lay_out
from worker.sandbox.container.user import User, choose_user
from worker.sandbox.engine_address import DOCKER_SOCKET
from worker.sandbox.engine_info import EngineInfo
from worker.sandbox.image import Image

_DEFAULT_CPUS = 1.0
_LEAST_CPUS = 0.01  # the engine refuses less


@dataclass(frozen=True)
class ContainerPlan:
    enclosure: ContainerSettings
    cwd: Path
    image: Image
    user: User
    layout: Layout
    cpus: float
    controllers: frozenset[str]  # a limit is set only if its cgroup controller is among these
    remaps_users: bool


def make_plan(command: Command, image: Image, engine: EngineInfo) -> ContainerPlan:
    enclosure = command.enclosure
    folder = command.cwd.stat()
    user = choose_user(
        enclosure.user,
        worker=User(os.geteuid(), os.getegid()),
        folder_owner=User(folder.st_uid, folder.st_gid),
        rootless=engine.rootless,
    )
    hidden = {*enclosure.hidden, DOCKER_SOCKET, engine.socket or DOCKER_SOCKET}
    mounts = enclosure.mounts
    if enclosure.read_only:
        mounts = tuple(replace(mount, read_only=True) for mount in (Mount(command.cwd, command.cwd), *mounts))
        volumes = tuple(replace(volume, read_only=True) for volume in enclosure.volumes)
        enclosure = replace(enclosure, volumes=volumes)
    layout = lay_out(command.cwd, mounts, hidden)
    cpus = max(min(enclosure.cpus or _DEFAULT_CPUS, engine.cores), _LEAST_CPUS)
    return ContainerPlan(
        enclosure, command.cwd, image, user, layout, cpus, engine.controllers, engine.remaps_users
    )
