"""Decides what a watcher may look at, both when its job is saved and each time that the watcher is checked."""

import os
import stat
from pathlib import Path
from urllib.parse import urlsplit

from wakeline.access.folders import is_private_data, placement_for, resolved, runtime_for
from wakeline.common.addresses import AddressRefused, AddressRule, literal_address
from wakeline.common.containment import check_shared, check_shared_processes
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.common.variables import VARIABLE, expanded
from wakeline.config.home import Profile
from wakeline.model.jobs import Job
from wakeline.schedules import Watch

_FIELD = "schedule"
_EVERY_ADDRESS = ("0.0.0.0/0", "::/0")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def check_watch(job: Job, profile: Profile) -> None:
    """Raises if the job is a watcher that may not look at its subject, or cannot.

    What depends on the machine is checked only for the queue `default`, since that is this machine's.
    """
    watch = job.schedule
    if not isinstance(watch, Watch):
        return
    check_queue(job, watch)
    if job.queue != "default":
        return
    if watch.reads_file:
        check_readable(allowed_path(written_path(job, watch, profile), job, profile))
    elif watch.kind == "process":
        check_sees_processes(job, profile)
        if watch.subject.isdecimal():
            _check_pid(int(watch.subject))
    elif watch.kind in ("url", "feed", "calendar"):
        for source in watch.sources:
            one = watch.model_copy(update={"subject": source})
            _check_address(watched_url(job, one, profile), address_rule(job, profile))
    elif watch.kind == "mail":
        mail_login(watch, profile)
    elif watch.kind == "command":
        placement_for(job, profile)


def check_queue(job: Job, watch: Watch) -> None:
    if (watch.reads_file or watch.kind == "process") and job.queue == "any":
        fix = "Leave the queue out, or give the name of the machine."
        raise BadInput(
            f"a {watch.kind} watcher stays on one machine, so it cannot use the queue `any`",
            fix,
            field="queue",
        )


def written_path(job: Job, watch: Watch, profile: Profile) -> Path:
    """The watcher's path on this machine, with its links still in it."""
    path = profile.workspace / os.path.expanduser(job.cwd or ".") / os.path.expanduser(watch.subject)
    if job.made_by:
        # The model knows a mount by its path inside the container. The deepest mount that holds the path counts.
        mounts = placement_for(job, profile).mounts
        for mount in sorted(mounts, key=lambda mount: len(mount.target.parts), reverse=True):
            if path.is_relative_to(mount.target):
                return mount.source / path.relative_to(mount.target)
    return path


def allowed_path(written: Path, job: Job, profile: Profile) -> Path:
    """The path with its links resolved as they are now. Raises if the job may not read that."""
    path = resolved(str(written), profile.workspace, _FIELD)
    if job.made_by and job.schedule.kind == "calendar":
        raise BadInput(
            "the agent may watch a calendar only at an address",
            "The owner can make this watcher.",
            field=_FIELD,
        )
    if job.made_by:
        placement = placement_for(job, profile)
        readable = [placement.cwd, *(mount.source for mount in placement.mounts)]
        if not any(path.is_relative_to(folder) for folder in readable):
            cause = f"{written} leads outside the job's folder and mounts"
            raise BadInput(cause, "The agent may watch only what it may read.", field=_FIELD)
    if _is_private(path, profile):
        fix = f"Watch another file, such as one in {profile.workspace}."
        raise BadInput(f"{written} is Wakeline's own data, which no watcher reads", fix, field=_FIELD)
    check_shared(path, _FIELD)
    return path


def _is_private(path: Path, profile: Profile) -> bool:
    # A profile's .env or config.yaml may be a link to a file outside the home.
    for each in profile.home.profiles():
        if path in (each.env_file.resolve(), each.config_file.resolve()):
            return True
    if path.is_relative_to("/proc") and path.name == "environ":
        return True
    return is_private_data(path, profile)


def check_readable(path: Path) -> None:
    """Raises unless the path is a readable file or folder, or does not exist yet."""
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
    """The watcher's URL, with its variables filled in from .env."""
    unlisted = set(VARIABLE.findall(watch.subject)) - set(job.env_allowlist)
    # Without this check, the model could send any secret in .env to a server of its choice.
    if job.made_by and unlisted:
        cause = f"the agent may not put {min(unlisted)} in a URL"
        raise BadInput(cause, "It may use only the variables in its `env_allowlist`.", field=_FIELD)
    try:
        return expanded(watch.subject, profile.env, "the URL")
    except NotSetUp as error:
        raise NotSetUp(error.cause, error.fix, field=_FIELD) from None


def mail_login(watch: Watch, profile: Profile) -> tuple[str, str]:
    """The user and the password, with their variables filled in from .env."""
    try:
        user = expanded(watch.user or "", profile.env, "the user")
        return user, expanded(watch.password or "", profile.env, "the password")
    except NotSetUp as error:
        raise NotSetUp(error.cause, error.fix, field=_FIELD) from None


def address_rule(job: Job, profile: Profile) -> AddressRule:
    """The owner's watchers may reach any address. The agent's reach only those that its `web_fetch` may."""
    if job.made_by:
        return AddressRule(profile.settings.agent.private_addresses)
    return AddressRule(_EVERY_ADDRESS)


def _check_address(address: str, rule: AddressRule) -> None:
    """Only a numeric address is judged here. A host name is judged at each check, by what it resolves to then."""
    try:
        url = urlsplit(address)
        if url.scheme not in _DEFAULT_PORTS or not url.hostname:
            raise ValueError
        literal = literal_address(url.hostname)
        if literal:
            rule.check(url.hostname, url.port or _DEFAULT_PORTS[url.scheme], [literal])
    except AddressRefused as error:
        raise BadInput(error.cause, error.fix, field=_FIELD) from None
    except ValueError:
        fix = "Check the variables in it."
        raise BadInput("the URL is not an http or https address", fix, field=_FIELD) from None
