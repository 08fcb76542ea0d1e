"""Checks and advice for when Wakeline itself runs in a container, and so sees only what is shared with it."""

import os
from pathlib import Path

from wakeline.common.errors import NotSetUp

NATIVE_WORKER = (
    "Start a native worker, and either give such jobs a `queue` of its own or scale the stack's worker to 0, "
    "as docs/deploy.md shows."
)


def contained() -> bool:
    """Whether this process runs in one of the compose stack's containers."""
    return bool(os.environ.get("WAKELINE_CONTAINED"))


def start_command() -> str:
    """The command that starts Wakeline's services here, for error messages."""
    return "docker compose up -d" if contained() else "wakeline up"


def check_shared(path: Path, field: str) -> None:
    """In a container, raises NotSetUp unless the path is mounted from the machine.

    Without this check a watcher would look at the container's own /var/log, say, and never see a change.
    """
    if not contained():
        return
    folder = next(parent for parent in (path, *path.parents) if os.path.isdir(parent))
    if not os.path.ismount(path) and os.stat(folder).st_dev == os.stat("/").st_dev:
        raise NotSetUp(
            f"{path} is not shared with Wakeline's containers",
            "Mount its folder in docker-compose.override.yml, as docs/deploy.md shows.",
            field=field,
        )


def check_shared_processes(field: str) -> None:
    """Raises NotSetUp if Wakeline runs in a container that cannot see the machine's processes.

    In such a container, process 1 is the container's own init.
    """
    if contained() and Path("/proc/1/comm").read_text().strip() == "tini":
        raise NotSetUp(
            "Wakeline's container does not see the machine's processes",
            "Give it `pid: host` in docker-compose.override.yml, as docs/deploy.md shows.",
            field=field,
        )
