"""Chooses the user that a container's processes run as, and writes its account files."""

import pwd
import re
from dataclasses import dataclass
from pathlib import Path

from wakeline.common.errors import WakelineError, quoted

# The id that is used in place of root's. Images call it "nonroot", and systems do not hand it out.
STAND_IN = 65532


@dataclass(frozen=True)
class User:
    uid: int
    gid: int
    stands_in_for_root: bool = False  # root's files are to be shown as this user's

    @property
    def name(self) -> str:
        return "job" if self.uid else "root"

    def passwd(self, home: Path) -> str:
        """The text of /etc/passwd. ssh and git refuse a uid that has no entry."""
        text = f"{self.name}:x:{self.uid}:{self.gid}:Wakeline job:{home}:/bin/sh\n"
        if self.uid != 0:
            text += "root:x:0:0:root:/root:/bin/sh\n"
        return text + "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"

    def group(self) -> str:
        """The text of /etc/group."""
        text = "root:x:0:\n"
        if self.gid != 0:
            text += f"job:x:{self.gid}:\n"
        return text + "nogroup:x:65534:\n"


def choose_user(setting: str | None, *, worker: User, folder_owner: User, rootless: bool) -> User:
    """The user that `sandbox.user` names, or else one who is not root and whose new files the owner can use."""
    if setting is not None:
        ids = re.fullmatch(r"([0-9]{1,9})(?::([0-9]{1,9}))?", setting)
        if not ids:
            raise WakelineError(
                f"`sandbox.user` is {quoted(setting)}, not a pair of ids", 'Write it as "1000:1000".'
            )
        return User(int(ids[1]), int(ids[2] or ids[1]))
    if rootless:
        return User(0, 0)  # a rootless engine maps this id, and no other, to the user who runs it
    if worker.uid != 0:
        return worker
    if folder_owner.uid != 0:
        gid = folder_owner.gid or _group_of(folder_owner.uid)
        return User(folder_owner.uid, gid, stands_in_for_root=True)
    return User(STAND_IN, STAND_IN, stands_in_for_root=True)


def _group_of(uid: int) -> int:
    try:
        return pwd.getpwuid(uid).pw_gid or STAND_IN
    except KeyError:
        return STAND_IN
