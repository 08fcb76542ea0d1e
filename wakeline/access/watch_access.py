"""What a watcher may look at. Checked when its job is made, and again at its checks."""

import os
import stat
from pathlib import Path
from urllib.parse import urlsplit

from wakeline.access.folders import PRIVATE, place, resolved, runtime_for
from wakeline.common.addresses import AddressRefused, AddressRule, literal_address
from wakeline.common.containment import check_shared, check_shared_processes
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.common.variables import VARIABLE, expanded
from wakeline.config.home import Profile
from wakeline.model.jobs import Job
from wakeline.schedules import Watch

_FIELD = "schedule"
_EVERY_ADDRESS = ("0.0.0.0/0", "::/0")


def check_watch(job: Job, profile: Profile) -> None:
    """For any job. What depends on the machine is checked only for queue `default`, which is this one."""
    watch = job.schedule
    if not isinstance(watch, Watch):
        return
    check_queue(job, watch)
    if job.queue != "default":
        return
    if watch.kind == "file":
        check_readable(allowed_path(written_path(job, watch, profile), job, profile))
    elif watch.kind == "process":
        check_sees_processes(job, profile)
        if watch.subject.isdecimal():
            _check_pid(int(watch.subject))
    elif watch.kind == "url":
        _check_address(watched_url(job, watch, profile), address_rule(job, profile))
    elif watch.kind == "command":
        place(job, profile)


def check_queue(job: Job, watch: Watch) -> None:
    if watch.kind in ("file", "process") and job.queue == "any":
        fix = "Leave the queue out, or give the name of the machine."
        raise BadInput(
            f"a {watch.kind} watcher stays on one machine, so it cannot use any", fix, field="queue"
        )


def written_path(job: Job, watch: Watch, profile: Profile) -> Path:
    """The watcher's path on this machine, with its links still in it."""
    path = profile.workspace / os.path.expanduser(job.cwd or ".") / os.path.expanduser(watch.subject)
    if job.made_by:
        # The model knows a mount by its name inside the container.
        for mount in sorted(place(job, profile).mounts, key=lambda mount: -len(mount.target.parts)):
            if path.is_relative_to(mount.target):
                return mount.source / path.relative_to(mount.target)
    return path


def allowed_path(written: Path, job: Job, profile: Profile) -> Path:
    """Where the path leads just now, if the job may read that."""
    path = resolved(str(written), profile.workspace, _FIELD)
    if job.made_by:
        placement = place(job, profile)
        if not any(map(path.is_relative_to, (placement.cwd, *(mount.source for mount in placement.mounts)))):
            cause = f"{written} leads outside the job's folder and mounts"
            raise BadInput(cause, "The agent may watch only what it may read.", field=_FIELD)
    if _is_private(path, profile):
        fix = f"Watch another file, such as one in {profile.workspace}."
        raise BadInput(f"{written} is Wakeline's own data, which no watcher reads", fix, field=_FIELD)
    check_shared(path, _FIELD)
    return path


def _is_private(path: Path, profile: Profile) -> bool:
    home = profile.home
    # Each may be a link to a place outside the home.
    if any(path == file.resolve() for each in home.profiles() for file in (each.env_file, each.config_file)):
        return True
    if path.is_relative_to("/proc") and path.name == "environ":
        return True
    if not path.is_relative_to(home.root) or path.is_relative_to(profile.records):
        return False
    inside = path.relative_to(profile.root if path.is_relative_to(profile.root) else home.root)
    return bool(inside.parts) and inside.parts[0] in PRIVATE


def check_readable(path: Path) -> None:
    """A path that is not there yet passes."""
    try:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            fix = "Watch a file or a folder, or use a command watcher."
            raise BadInput(f"{path} is a device, a pipe or a socket", fix, field=_FIELD)
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except FileNotFoundError:
        pass
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> BadInput:
    fix = "Check the path, and that the user who runs Wakeline may read it."
    return BadInput(f"{path} cannot be read: {error.strerror}", fix, field=_FIELD)


def check_sees_processes(job: Job, profile: Profile) -> None:
    if job.made_by and runtime_for(job, profile) != "host":
        cause = "the agent runs in a container, so it may not watch this machine's processes"
        raise BadInput(cause, "The owner can make this watcher.", field=_FIELD)
    check_shared_processes(_FIELD)


def _check_pid(pid: int) -> None:
    import psutil

    if not psutil.pid_exists(pid):
        raise NotSetUp(f"there is no process {pid}", "Check the pid: it may have exited.", field=_FIELD)


def watched_url(job: Job, watch: Watch, profile: Profile) -> str:
    # Or the model could send any secret of .env to a server of its choice.
    if job.made_by and (closed := set(VARIABLE.findall(watch.subject)) - set(job.env_allowlist)):
        cause = f"the agent may not put {min(closed)} in a URL"
        raise BadInput(cause, "It may use only the variables in its `env_allowlist`.", field=_FIELD)
    try:
        return expanded(watch.subject, profile.env, "the URL")
    except NotSetUp as error:
        raise NotSetUp(error.cause, error.fix, field=_FIELD) from None


def address_rule(job: Job, profile: Profile) -> AddressRule:
    return AddressRule(profile.settings.agent.private_addresses if job.made_by else _EVERY_ADDRESS)


def _check_address(address: str, rule: AddressRule) -> None:
    """A name is judged at each check, by what it resolves to then."""
    try:
        url = urlsplit(address)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError
        if literal := literal_address(url.hostname):
            rule.check(url.hostname, url.port or (443 if url.scheme == "https" else 80), [literal])
    except AddressRefused as error:
        raise BadInput(error.cause, error.fix, field=_FIELD) from None
    except ValueError:
        fix = "Check the variables in it."
        raise BadInput("the URL is not an http or https address", fix, field=_FIELD) from None
