"""Decides which of this machine's folders and files a job may use, both when it is saved and before each run."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wakeline.access.containers import (
    Volume,
    allowed_user,
    allowed_volume,
    check_existing_container,
    is_volume,
)
from wakeline.common.containment import check_shared
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.config.home import Profile
from wakeline.model.field_types import RuntimeName
from wakeline.model.jobs import Job

# The parts of a home or a profile that no container and no watcher may read.
PRIVATE = ("state", "profiles", ".env", "config.yaml", "memories", "plugins", "cron")
_CONTAINER_FIELDS = ("image", "mounts", "memory", "cpus", "fresh", "user")


@dataclass(frozen=True)
class Binding:
    """A mount: a path on this machine, and where the container sees it."""

    source: Path
    target: Path
    read_only: bool


@dataclass(frozen=True)
class Placement:
    """Where a job runs on this machine. Its paths are resolved and allowed."""

    runtime: RuntimeName
    cwd: Path
    script: Path | None
    mounts: tuple[Binding, ...]
    volumes: tuple[Volume, ...] = ()
    user: tuple[int, int] | None = None  # the ids that the job asks for, in a container that Wakeline starts


def runtime_for(job: Job, profile: Profile) -> RuntimeName:
    """The job's runtime. Raises if this machine forbids it, or if the job has a field of the other runtime."""
    if job.container:
        check_existing_container(job, job.container, profile)
        return "container"
    sandbox = profile.sandbox
    runtime = job.runtime or sandbox.runtime
    if runtime == "host" and sandbox.runtime != "host" and not sandbox.allow_host:
        fix = f"Set `sandbox.allow_host: true` in {profile.config_file}, or let the job run in a container."
        raise NotSetUp("this machine does not allow host jobs", fix, field="runtime")
    if runtime == "host":
        _refuse_container_fields(job)
    elif job.keep_children:
        raise BadInput("nothing outlives a run in a container", "Add `runtime: host`.", field="keep_children")
    return runtime


def _refuse_container_fields(job: Job) -> None:
    """Raises if a host job has a field that only a container can honour.

    Running without the limits that the job asked for would be worse than not running.
    """
    asked_for = [name for name in _CONTAINER_FIELDS if getattr(job, name)]
    if job.network == "none":
        asked_for.append("network")
    if asked_for:
        fix = "Add `runtime: container` (as a flag, `--runtime container`), or remove it."
        raise BadInput("only a container has it, and this job runs on the host", fix, field=asked_for[0])


def placement_for(job: Job, profile: Profile) -> Placement:
    """Where a job's commands run on this machine. A forbidden path is reported before one that is only missing."""
    runtime = runtime_for(job, profile)
    workspace = profile.home.resolved(profile.workspace)
    if job.container:
        return Placement(runtime, workspace, None, ())  # its `cwd` and `user` are looked up in that container

    def allowed(text: str, base: Path, field: str) -> Path:
        path = resolved(text, base, field)
        # The agent can write links into the workspace, so none of its jobs may follow one out of it.
        if job.asks_model or job.made_by:
            written = Path(os.path.normpath(base / os.path.expanduser(text)))
            if written.is_relative_to(workspace) and not path.is_relative_to(workspace):
                fix = "Give the path that it leads to."
                raise BadInput(f"{written} is a link out of the workspace", fix, field=field)
        _check_allowed(path, profile, runtime, field)
        return path

    cwd, script = workspace, None
    if job.cwd:
        cwd = allowed(job.cwd, workspace, "cwd")
    if job.script:
        script = allowed(job.script, profile.scripts, "script")
    mounts, volumes = [], []
    for text in job.mounts:
        if is_volume(text):
            volumes.append(allowed_volume(text, profile))
            continue
        source, target, read_only = _mount_parts(text)
        path = allowed(source, workspace, "mounts")
        mounts.append(Binding(path, Path(target or path), read_only))
    user = allowed_user(job.user, profile) if job.user else None
    placement = Placement(runtime, cwd, script, tuple(mounts), tuple(volumes), user)
    _check_exists(placement, workspace)
    return placement


def _check_exists(placement: Placement, workspace: Path) -> None:
    cwd, script = placement.cwd, placement.script
    if cwd != workspace and not os.path.isdir(cwd):
        raise NotSetUp(f"{cwd} is not a folder", "Make it, or name another.", field="cwd")
    if script and not os.path.isfile(script):
        raise NotSetUp(
            f"{script} is not a file", "Put the script there, or give its full path.", field="script"
        )
    for mount in placement.mounts:
        if not os.path.exists(mount.source):
            raise NotSetUp(f"{mount.source} does not exist", "Make it, or name another.", field="mounts")


def _mount_parts(text: str) -> tuple[str, str | None, bool]:
    """The source, the target if one is given, and whether the mount is read-only."""
    source, *rest = text.split(":")
    mode, target = "ro", None
    if rest and rest[-1] in ("ro", "rw"):
        mode = rest.pop()
    if rest:
        target = os.path.normpath(rest.pop())
    is_target_valid = target is None or (target.startswith("/") and PurePosixPath(target).name != "")
    if not source or rest or not is_target_valid:
        fix = "Write it as SOURCE[:TARGET][:ro|rw], where TARGET is an absolute path."
        raise BadInput(f"{quoted(text)} is not a mount", fix, field="mounts")
    return source, target, mode == "ro"


def resolved(text: str, base: Path, field: str) -> Path:
    """The path with `~`, `..` and links resolved. A relative one starts at `base`. An error names `field`."""
    try:
        return (base / Path(text).expanduser()).resolve()
    except (OSError, RuntimeError) as error:
        raise BadInput(
            f"{quoted(text)} cannot be resolved: {error}", "Give a full path.", field=field
        ) from None


def allowed_roots(profile: Profile) -> list[Path]:
    extra = (resolved(text, profile.root, "sandbox.allowed_dirs") for text in profile.sandbox.allowed_dirs)
    roots = [Path.home(), Path("/tmp"), profile.home.root, profile.workspace, profile.scripts, *extra]
    return [root.resolve() for root in roots]


def is_private_data(path: Path, profile: Profile) -> bool:
    """Whether a resolved path lies in a PRIVATE part of the home. The profile's own run records are not private."""
    home = profile.home.root
    if not path.is_relative_to(home) or path.is_relative_to(profile.records):
        return False
    root = profile.root if path.is_relative_to(profile.root) else home
    parts = path.relative_to(root).parts
    return bool(parts) and parts[0] in PRIVATE


def _check_allowed(path: Path, profile: Profile, runtime: str, field: str) -> None:
    # Most paths are in the home. Asking that first saves resolving the other roots at each run.
    in_home = path.is_relative_to(profile.home.root)
    if not in_home and not any(path.is_relative_to(root) for root in allowed_roots(profile)):
        fix = f"Add it to `sandbox.allowed_dirs` in {profile.config_file}, or choose another."
        raise BadInput(f"{path} is outside the allowed folders", fix, field=field)
    check_shared(path, field)
    if runtime == "container" and is_private_data(path, profile):
        fix = f"Use {profile.workspace}, or pass a secret through `env_allowlist`."
        raise BadInput(f"{path} is Wakeline's own data, which no container sees", fix, field=field)
