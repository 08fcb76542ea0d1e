"""Whom a container's processes run as."""

import pwd
import re
from dataclasses import dataclass
from pathlib import Path

from wakeline.common.errors import WakelineError, quoted

STAND_IN = 65532  # for root; by custom "nonroot" in images, and above the ids that systems hand out


@dataclass(frozen=True)
class User:
    uid: int
    gid: int
    stands_in_for_root: bool = False  # root's files are to be shown as this user's

    @property
    def name(self) -> str:
        return "job" if self.uid else "root"

    def passwd(self, home: Path) -> str:
        """ssh and git refuse a uid that has no entry."""
        return (
            f"{self.name}:x:{self.uid}:{self.gid}:Wakeline job:{home}:/bin/sh\n"
            + ("root:x:0:0:root:/root:/bin/sh\n" if self.uid else "")
            + "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
        )

    def group(self) -> str:
        return "root:x:0:\n" + (f"job:x:{self.gid}:\n" if self.gid else "") + "nogroup:x:65534:\n"


def choose_user(setting: str | None, *, worker: User, folder_owner: User, rootless: bool) -> User:
    """Never root on the machine, unless the setting says so, and such that new files are the user's."""
    if setting is not None:
        if not (ids := re.fullmatch(r"([0-9]{1,9})(?::([0-9]{1,9}))?", setting)):
            raise WakelineError(
                f"`sandbox.user` is {quoted(setting)}, not a pair of ids", 'Write it as "1000:1000".'
            )
        return User(int(ids[1]), int(ids[2] or ids[1]))
    if rootless:
        return User(0, 0)  # on the machine this is the user who runs the engine, and no other id is
    if worker.uid:
        return worker
    if folder_owner.uid:
        return User(folder_owner.uid, folder_owner.gid or _group_of(folder_owner.uid), True)
    return User(STAND_IN, STAND_IN, True)


def _group_of(uid: int) -> int:
    try:
        return pwd.getpwuid(uid).pw_gid or STAND_IN
    except KeyError:
        return STAND_IN
