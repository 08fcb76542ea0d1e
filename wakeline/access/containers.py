"""Decides which existing containers, named volumes and users a job may use, when it is saved and before each run."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.config.home import DEFAULT_PROFILE, Profile
from wakeline.model.jobs import Job

# `volume:/data` and `volume:rw` are mounts of a folder that is called "volume".
_MEANS_VOLUME = re.compile(r"volume:(?!/|r[ow]$)")
_VOLUME = re.compile(r"volume:([A-Za-z0-9][\w.-]*):(/[^:]+)(?::(ro|rw))?", re.ASCII)
_IDS = re.compile(r"([0-9]{1,9})(?::([0-9]{1,9}))?")
# An existing container was made with its own values of these.
_NOT_FOR_EXISTING = ("image", "mounts", "memory", "cpus", "fresh")


@dataclass(frozen=True)
class Volume:
    name: str
    target: Path
    read_only: bool


def is_listed(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def check_existing_container(job: Job, name: str, profile: Profile) -> None:
    """Raises unless the job may run in the container that it names, and asks for nothing that cannot hold there."""
    asked_for = [field for field in _NOT_FOR_EXISTING if getattr(job, field)]
    if job.network != "bridge":
        asked_for.append("network")
    if job.runtime == "host":
        asked_for.append("runtime")
    if job.media_lines:
        asked_for.append("media_lines")
    if asked_for:
        cause = "it does not apply to a job in an existing container"
        raise BadInput(cause, "Remove it, or remove `container`.", field=asked_for[0])
    for field in ("command", "verify"):
        if "WAKELINE_ATTACHMENTS" in str(getattr(job, field)):
            cause = "a job in an existing container has no $WAKELINE_ATTACHMENTS"
            fix = "Write the file into a volume, and attach it in a job that runs after this one."
            raise BadInput(cause, fix, field=field)
    if job.cwd and not job.cwd.startswith("/"):
        raise BadInput(
            "it is a folder inside the job's `container`", "Give its full path there.", field="cwd"
        )
    if not is_listed(name, profile.sandbox.allow_exec):
        fix = f"Add it to `sandbox.allow_exec` in {_sandbox_file(profile)}."
        raise NotSetUp(f"jobs may not enter {name}", fix, field="container")


def is_volume(mount: str) -> bool:
    return bool(_MEANS_VOLUME.match(mount))


def allowed_volume(mount: str, profile: Profile) -> Volume:
    parts = _VOLUME.fullmatch(mount)
    if not parts:
        fix = "Write it as volume:NAME:TARGET[:ro|rw], where TARGET is an absolute path."
        raise BadInput(f"{quoted(mount)} is not a mount", fix, field="mounts")
    name, target, mode = parts.groups()
    if not is_listed(name, profile.sandbox.allowed_volumes):
        fix = f"Add it to `sandbox.allowed_volumes` in {_sandbox_file(profile)}."
        raise NotSetUp(f"jobs may not mount the volume {name}", fix, field="mounts")
    return Volume(name, Path(os.path.normpath(target)), read_only=mode != "rw")


def allowed_user(user: str, profile: Profile) -> tuple[int, int]:
    """The user and group ids for a container that Wakeline starts."""
    ids = _IDS.fullmatch(user.replace("root", "0"))
    if not ids:
        cause = f"{quoted(user)} is a name, and only a job in an existing `container` can look one up"
        raise BadInput(cause, "Give its ids, such as 999:999, or `root`.", field="user")
    uid = int(ids[1])
    if uid == 0 and not profile.sandbox.allow_root:
        fix = f"Set `sandbox.allow_root: true` in {_sandbox_file(profile)}, or give another user."
        raise NotSetUp("this machine does not allow jobs to run as root", fix, field="user")
    return uid, int(ids[2] or uid)


def _sandbox_file(profile: Profile) -> Path:
    """A profile with no `sandbox` section uses that of the default profile."""
    if "sandbox" in profile.settings.model_fields_set:
        return profile.config_file
    return profile.home.profile(DEFAULT_PROFILE).config_file
