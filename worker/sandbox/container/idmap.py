"""Shows root's folders to a container as its user's own, with id-mapped mounts. Needs Linux 5.12 and root.

This lets a worker that runs as root keep its containers unprivileged. No owner changes on disk, and a file that
the container's user creates belongs to root.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from worker.sandbox.container.layout import Inode
from worker.sandbox.container.user import User

STAGE = Path("/run/wakeline-mounts")

_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442  # the same on x86, Arm, RISC-V, POWER and s390
_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_OPEN_TREE_CLONE = 1
_MOVE_MOUNT_F_EMPTY_PATH = 4
_MOUNT_ATTR_IDMAP = 0x100000
_MS_PRIVATE = 1 << 18
_MNT_DETACH = 2
_ID_COUNT = 2**32 - 1
_HOLD_A_NAMESPACE = "import ctypes; print(ctypes.CDLL(None).unshare(0x10000000), flush=True); input()"


@contextmanager
def staged(sources: Iterable[Inode], user: User, worker: str) -> Iterator[dict[Inode, Path]]:
    """Mounts an id-mapped copy of each source under STAGE during the block, and yields where each one is.

    A source that cannot be mapped is left out. A container that starts in the block keeps its mounts afterwards.
    """
    mapped: dict[Inode, Path] = {}
    wanted = set(sources)
    with ExitStack() as stack:
        if sys.platform == "linux" and wanted:
            with suppress(OSError):
                namespace = _namespace(user.uid, user.gid)
                stage = _make_stage(worker, stack)
                for number, source in enumerate(wanted):
                    with suppress(OSError):
                        _mount(source, stage / str(number), namespace)
                        mapped[source] = stage / str(number)
        yield mapped


def unstage(worker: str) -> None:
    """Detaches the mounts of a worker that died while it was starting a container."""
    with suppress(OSError):
        for stage in STAGE.iterdir():
            if stage.name.rpartition(".")[0] == worker:
                _remove_stage(stage)


def _make_stage(worker: str, stack: ExitStack) -> Path:
    STAGE.mkdir(mode=0o700, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=f"{worker}.", dir=STAGE))
    stack.callback(_remove_stage, stage)
    # Some engines do not see our mounts, and would give the job the empty mount point. So the mount points are
    # on a tmpfs of their own: such an engine then finds no path at all, and reports that.
    _checked(_libc().mount(b"wakeline", bytes(stage), b"tmpfs", ctypes.c_ulong(0), b"mode=700"))
    return stage


def _remove_stage(stage: Path) -> None:
    _libc().umount2(bytes(stage), _MNT_DETACH)
    with suppress(OSError):
        stage.rmdir()  # never recursively: users' folders were mounted here


def _mount(source: Inode, point: Path, namespace: int) -> None:
    if source.is_folder:
        point.mkdir()
    else:
        point.touch()
    flags = _OPEN_TREE_CLONE | _AT_RECURSIVE | os.O_CLOEXEC
    tree = _syscall(_OPEN_TREE, _AT_FDCWD, bytes(source.path), flags)
    try:
        # Private first, or detaching the copy would unmount the originals of the mounts inside it.
        _set_attributes(tree, _AT_RECURSIVE, (0, 0, _MS_PRIVATE, 0))
        try:
            _set_attributes(tree, _AT_RECURSIVE, (_MOUNT_ATTR_IDMAP, 0, 0, namespace))
        except OSError:  # some mount inside cannot be mapped
            _set_attributes(tree, 0, (_MOUNT_ATTR_IDMAP, 0, 0, namespace))
        _syscall(_MOVE_MOUNT, tree, b"", _AT_FDCWD, bytes(point), _MOVE_MOUNT_F_EMPTY_PATH)
    finally:
        os.close(tree)


def _set_attributes(tree: int, flags: int, mount_attr: tuple[int, int, int, int]) -> None:
    packed = bytes((ctypes.c_uint64 * 4)(*mount_attr))
    _syscall(_MOUNT_SETATTR, tree, b"", _AT_EMPTY_PATH | flags, packed, len(packed))


@cache
def _namespace(uid: int, gid: int) -> int:
    """A descriptor of a user namespace in which root and this user have changed places."""
    command = [sys.executable, "-I", "-S", "-c", _HOLD_A_NAMESPACE]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as holder:
        if not holder.stdout or holder.stdout.readline() != b"0\n":
            raise OSError("user namespaces are not available")
        Path(f"/proc/{holder.pid}/uid_map").write_text(_swap_with_root(uid))
        Path(f"/proc/{holder.pid}/gid_map").write_text(_swap_with_root(gid))
        return os.open(f"/proc/{holder.pid}/ns/user", os.O_RDONLY)


def _swap_with_root(other: int) -> str:
    ranges = [(0, other, 1), (1, 1, other - 1), (other, 0, 1), (other + 1, other + 1, _ID_COUNT - other - 1)]
    return "".join(f"{inside} {outside} {count}\n" for inside, outside, count in ranges if count > 0)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _syscall(*args: int | bytes) -> int:
    return _checked(_libc().syscall(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
