"""Which folders and files of this machine a job may use. Checked when it is made, and before each run."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wakeline.common.containment import check_shared
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.config.home import Profile
from wakeline.model.job_fields import RuntimeName
from wakeline.model.jobs import Job

PRIVATE = ("state", "profiles", ".env", "config.yaml", "memories", "plugins", "cron")


@dataclass(frozen=True)
class Binding:
    source: Path
    target: Path
    read_only: bool


@dataclass(frozen=True)
class Placement:
    runtime: RuntimeName
    cwd: Path
    script: Path | None
    mounts: tuple[Binding, ...]


def runtime_for(job: Job, profile: Profile) -> RuntimeName:
    sandbox = profile.sandbox
    runtime = job.runtime or sandbox.runtime
    if runtime == "host" and sandbox.runtime != "host" and not sandbox.allow_host:
        fix = f"Set `sandbox.allow_host: true` in {profile.config_file}, or let the job run in a container."
        raise NotSetUp("this machine does not allow host jobs", fix, field="runtime")
    # Running without the walls that a job asked for would be worse than not running.
    walls = ("image", "mounts", "memory", "cpus", "fresh") if runtime == "host" else ()
    for name in (*walls, *(["network"] if walls and job.network == "none" else [])):
        if getattr(job, name):
            fix = "Add `runtime: container`, or remove it."
            raise BadInput("only a container has it, and this job runs on the host", fix, field=name)
    if job.keep_children and runtime != "host":
        raise BadInput("nothing outlives a run in a container", "Add `runtime: host`.", field="keep_children")
    return runtime


def place(job: Job, profile: Profile) -> Placement:
    """Where a command job runs on this machine. What is forbidden is raised before what is only missing."""
    runtime = runtime_for(job, profile)

    def allowed(text: str, base: Path, field: str) -> Path:
        path = resolved(text, base, field)
        # The agent can write links into the workspace, so none of its jobs follows one out of it.
        written = Path(os.path.normpath(base / os.path.expanduser(text)))
        if (job.asks_model or job.made_by) and written.is_relative_to(workspace) > path.is_relative_to(
            workspace
        ):
            raise BadInput(
                f"{written} is a link out of the workspace", "Give the path that it leads to.", field=field
            )
        return _allowed(path, profile, runtime, field)

    workspace = profile.home.resolved(profile.workspace)
    cwd = allowed(job.cwd, workspace, "cwd") if job.cwd else workspace
    script = allowed(job.script, profile.scripts, "script") if job.script else None
    mounts = []
    for text in job.mounts:
        source, target, read_only = _mount_parts(text)
        path = allowed(source, workspace, "mounts")
        mounts.append(Binding(path, Path(target or path), read_only))

    if cwd != workspace and not os.path.isdir(cwd):
        raise NotSetUp(f"{cwd} is not a folder", "Make it, or name another.", field="cwd")
    if script and not os.path.isfile(script):
        raise NotSetUp(
            f"{script} is not a file", "Put the script there, or give its full path.", field="script"
        )
    for mount in mounts:
        if not os.path.exists(mount.source):
            raise NotSetUp(f"{mount.source} does not exist", "Make it, or name another.", field="mounts")
    return Placement(runtime, cwd, script, tuple(mounts))


def _mount_parts(text: str) -> tuple[str, str | None, bool]:
    source, *rest = text.split(":")
    mode = rest.pop() if rest and rest[-1] in ("ro", "rw") else "ro"
    target = os.path.normpath(rest[0]) if rest else None
    if not source or len(rest) > 1 or (target and not (target[0] == "/" and PurePosixPath(target).name)):
        fix = "Write it as SOURCE[:TARGET][:ro|rw], where TARGET is an absolute path."
        raise BadInput(f"{quoted(text)} is not a mount", fix, field="mounts")
    return source, target, mode == "ro"


def resolved(text: str, base: Path, field: str) -> Path:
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


def _allowed(path: Path, profile: Profile, runtime: str, field: str) -> Path:
    home = profile.home.root
    in_home = path.is_relative_to(home)  # as most are, which saves resolving the other roots at each run
    if not in_home and not any(path.is_relative_to(root) for root in allowed_roots(profile)):
        fix = f"Add it to `sandbox.allowed_dirs` in {profile.config_file}, or choose another."
        raise BadInput(f"{path} is outside the allowed folders", fix, field=field)
    check_shared(path, field)
    if runtime == "container" and in_home and not path.is_relative_to(profile.records):
        inside = path.relative_to(profile.root if path.is_relative_to(profile.root) else home)
        if inside.parts[:1] and inside.parts[0] in PRIVATE:
            fix = f"Use {profile.workspace}, or pass a secret through `env_allowlist`."
            raise BadInput(f"{path} is Wakeline's own data, which no container sees", fix, field=field)
    return path
