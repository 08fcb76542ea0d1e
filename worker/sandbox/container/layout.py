"""Works out what is mounted where in a container: the job's folders, covers over secrets, and scratch space."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from wakeline.common.errors import WakelineError
from worker.sandbox.command import Mount

TMP = Path("/tmp")
ENGINE_SCRATCH = (Path("/dev/shm"), Path("/dev/mqueue"))  # mounted by the engine itself
_HOMES = (Path("/home/job"), Path("/run/job"), Path("/job"))  # the first that no mount covers
_ROOT_HOME = Path("/root")


@dataclass(frozen=True)
class Inode:
    """A file or folder of the machine. Another one under the same name compares unequal."""

    path: Path
    device: int
    number: int
    is_folder: bool
    is_owned_by_root: bool

    @classmethod
    def at(cls, path: Path) -> "Inode":
        found = path.stat()
        return cls(path, found.st_dev, found.st_ino, stat.S_ISDIR(found.st_mode), found.st_uid == 0)


@dataclass(frozen=True)
class Bind:
    """A file or folder of the machine that is mounted in the container."""

    source: Inode
    target: Path
    read_only: bool


@dataclass(frozen=True)
class Cover:
    """An empty, read-only file or folder that is mounted over a path. Mounts below it still show."""

    target: Path
    hides: Inode | None = None

    @property
    def is_folder(self) -> bool:
        return self.hides is None or self.hides.is_folder


@dataclass(frozen=True)
class Layout:
    binds: tuple[Bind, ...]
    covers: tuple[Cover, ...]
    scratch: tuple[Path, ...]  # wiped between runs, except for the mount points directly inside
    home: Path

    @property
    def targets(self) -> list[Path]:
        return [bind.target for bind in self.binds] + [cover.target for cover in self.covers]

    def is_safe_to_wipe(self, mount_points: list[Path]) -> bool:
        """Whether the container's real mount points in and above its scratch space are just the planned ones.

        A link in the image can redirect a mount into scratch space, and a wipe would then delete the user's files.
        """

        def near_scratch(paths: Iterable[Path]) -> list[Path]:
            return sorted(
                path
                for path in paths
                if path not in (Path("/"), Path("/dev"))
                and any(path.is_relative_to(root) or root.is_relative_to(path) for root in self.scratch)
            )

        return near_scratch(mount_points) == near_scratch([*self.scratch, *self.targets])


def lay_out(cwd: Path, mounts: Iterable[Mount], hidden: Iterable[Path]) -> Layout:
    """Mounts the folder and `mounts`, and covers each `hidden` path that one of them would show."""
    # A later mount replaces an earlier one at the same place, so a job can make its own folder read-only.
    binds = {bind.target: bind for bind in map(_bind, (Mount(cwd, cwd, read_only=False), *mounts))}
    covers: dict[Path, Cover] = {}
    secrets = sorted(_existing(hidden), key=lambda inode: inode.path)  # a folder before what it holds
    for bind in sorted(binds.values(), key=lambda bind: bind.target):
        for secret in secrets:
            _hide(secret, bind, binds, covers)
    return _with_scratch(tuple(binds.values()), tuple(covers.values()))


@lru_cache(maxsize=256)  # this reads no file, and most runs have the same mounts as the run before
def _with_scratch(shown: tuple[Bind, ...], covered: tuple[Cover, ...]) -> Layout:
    """Completes the layout with a HOME and the scratch folders, at places that no mount takes."""
    binds = {bind.target: bind for bind in shown}
    covers = {cover.target: cover for cover in covered}

    def is_free(path: Path) -> bool:
        return nearest(path, [*binds, *covers]) is None

    home = next(filter(is_free, _HOMES), TMP)
    scratch = tuple(filter(is_free, dict.fromkeys((TMP, home, *ENGINE_SCRATCH))))
    for target in sorted([*binds, *covers]):
        # Two kinds of folder above a mount get a cover. One is /root, which images close to other users. The other
        # is a top folder in scratch space: the wipe spares it by its name, and a mount point cannot be renamed.
        tops = [root / target.relative_to(root).parts[0] for root in scratch if root in target.parents]
        for top in (_ROOT_HOME, *tops):
            if top in target.parents and is_free(top):
                covers[top] = Cover(top)
    return Layout(
        tuple(binds[target] for target in sorted(binds)),
        tuple(covers[target] for target in sorted(covers)),
        scratch,
        home,
    )


def nearest(path: Path, targets: Iterable[Path]) -> Path | None:
    """The deepest of the targets that is the path or holds it."""
    parts = path.parts
    return max((target for target in targets if parts[: len(target.parts)] == target.parts), default=None)


def _bind(mount: Mount) -> Bind:
    target = Path("/", os.path.normpath(mount.target).lstrip("/"))
    if target == Path("/"):
        raise WakelineError(
            "A container cannot have / as its folder or as a mount's target",
            "Change the job's `cwd` or `mounts`.",
        )
    try:
        return Bind(Inode.at(Path(os.path.realpath(mount.source))), target, mount.read_only)
    except OSError as error:
        raise WakelineError(
            f"{mount.source} cannot be mounted: {error.strerror}", "Create it, or change the job's `mounts`."
        ) from None


def _existing(paths: Iterable[Path]) -> set[Inode]:
    found = set()
    for path in paths:
        try:
            found.add(Inode.at(Path(os.path.realpath(path))))
        except OSError:
            continue
    return found


def _hide(secret: Inode, bind: Bind, binds: dict[Path, Bind], covers: dict[Path, Cover]) -> None:
    """If the bind would show the secret, adds a cover over it. Changes `binds` and `covers` in place."""
    if nearest(secret.path, [bind.source.path]) is None:
        return
    inside = secret.path.relative_to(bind.source.path)
    target = bind.target / inside
    # If another mount or a cover lies between the bind and the secret, the secret is out of sight already.
    shown_by = binds.get(nearest(target, [*binds, *covers]) or target)
    if shown_by is None or shown_by.source.path / target.relative_to(shown_by.target) != secret.path:
        return
    binds.pop(target, None)
    covers[target] = Cover(target, secret)
    if not shown_by.read_only:
        # A job could rename a folder above the cover, and the next container would cover the wrong place. So each
        # folder in between becomes a mount point, which cannot be renamed.
        for between in target.relative_to(shown_by.target).parents[:-1]:
            pin = Bind(Inode.at(shown_by.source.path / between), shown_by.target / between, False)
            binds[pin.target] = pin
