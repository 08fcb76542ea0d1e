"""The interface of a runtime (container or host): the command that it is given, and the outcome that it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Literal, Protocol

# Each host command's supervisor imports this module, and the settings' models would double its memory.
if TYPE_CHECKING:
    from wakeline.access.containers import Volume

Stream = Literal["stdout", "stderr"]
Sink = Callable[[Stream, bytes], None]

# Seconds between looks at the cancel Event, which cannot be waited for together with a socket.
CANCEL_POLL = 0.05
# Seconds from TERM to KILL.
GRACE = 2
# Seconds that a finished command's children get to end by themselves. After `exec > >(tee log)`, for example,
# `tee` still holds the last lines.
LINGER = 0.2
KILLED_EXIT_CODE = 137  # 128 + SIGKILL
ATTACHMENTS_IN_CONTAINER = Path("/wakeline-attachments")


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    read_only: bool = True


@dataclass(frozen=True)
class ContainerSettings:
    """The settings of a command's container. Commands share a warm container only if theirs are equal."""

    profile: str
    image: str | None = None  # None: the job image
    mounts: tuple[Mount, ...] = ()  # beside the command's folder
    volumes: tuple["Volume", ...] = ()
    hidden: tuple[Path, ...] = ()  # stay out of sight when a mounted folder contains them
    memory: int = 512 * 2**20
    cpus: float | None = None  # None: the default limit
    processes: int = 512
    network: str = "bridge"
    user: str | None = None  # UID:GID; None: chosen from the worker's user
    overrides_permissions: bool = False  # as root, it may use the files of any owner in its mounts
    tenant: Literal["owner", "agent"] = "owner"  # who wrote the command, so that the two never share
    fresh: bool = False  # the container is used for this command only
    read_only: bool = False  # the command's folder and every mount
    stop_seconds: int = 10  # how long an engine that is stopping lets the command go on


@dataclass(frozen=True)
class ExecTarget:
    """The existing container that a command runs in."""

    container: str  # its name, or a compose project/service
    user: str | None = None  # None: the container's own, and likewise for the folder
    folder: str | None = None
    # The files and folders of this machine that it gets a copy of, by the variable that names the copy.
    files: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]  # the whole environment; a container adds PATH, HOME and USER if they are absent
    timeout: float
    enclosure: ContainerSettings
    keep_children: bool = False  # host only
    # The folder of its run's attachments, which need not exist yet. A container shows it at ATTACHMENTS_IN_CONTAINER.
    attachments: Path | None = None
    # Containers only. After a success it gives the arguments of one more command, which still sees the scratch space.
    afterwards: Callable[[], tuple[str, ...]] | None = None
    exec_target: ExecTarget | None = None  # with it, `cwd` and `enclosure` do not apply
    can_requeue: bool = (
        False  # its run can wait in the queue, so no thread need wait for a container or an image
    )


@dataclass(frozen=True)
class CommandOutcome:
    status: Literal["succeeded", "failed", "timed_out", "cancelled"]
    exit_code: int | None = None  # 128 + N after signal N; None if the command never ended by itself
    cause: str | None = None  # what the exit code does not tell: out of memory, no image, no such program
    outage: str | None = None  # the name of the outage that kept the command from starting
    vanished: bool = False  # its container ended under it


class Runtime(Protocol):
    def run(self, command: Command, sink: Sink, cancel: Event) -> CommandOutcome:
        """Runs the command to its end, passes on its output, and leaves none of its processes. Thread-safe."""

    def tidy(self) -> None:
        """Drops what has long been idle. It is called every few seconds."""

    def sweep(self, worker: str) -> bool:
        """Ends whatever a dead worker of this machine left. Returns true once none of it runs."""

    def close(self) -> None: ...


def ended(exit_code: int, cause: str | None = None) -> CommandOutcome:
    """The outcome of a command that ended by itself."""
    return CommandOutcome("succeeded" if exit_code == 0 else "failed", exit_code, cause)
