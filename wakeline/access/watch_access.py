"""Decides what a watcher may look at, both when its job is saved and each time that the watcher is checked."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from wakeline.access.folders import is_private_data, placement_for, resolved, runtime_for
from wakeline.common.addresses import AddressRefused, AddressRule, literal_address
from wakeline.common.containment import check_shared, check_shared_processes
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.common.request_rule import RequestRule
from wakeline.common.variables import VARIABLE, expanded
from wakeline.config.home import Profile
from wakeline.model.jobs import Job
from wakeline.schedules import Watch
from wakeline.schedules.watch.reading_options import HEADER_VALUE

_FIELD = "schedule"
_EVERY_ADDRESS = ("0.0.0.0/0", "::/0")
_SECRET_HEADER = re.compile("auth|cookie|key|token|secret|password|session", re.I)
_DEFAULT_PORTS = {"http": 80, "https": 443}


def check_watch(job: Job, profile: Profile) -> None:
    """Raises if the job is a watcher that may not look at its subject, or cannot.

    What depends on the machine is checked only for the queue `default`, since that is this machine's.
    """
    watch = job.schedule
    if not isinstance(watch, Watch):
        return
    check_queue(job, watch)
    _check_may_send_headers(job, watch)
    if job.queue != "default":
        return
    _filled_headers(job, watch, profile)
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


def address_rule(job: Job, profile: Profile) -> RequestRule:
    """The rule for the watcher's requests, with its `headers` and `charset`.

    The owner's watchers may reach any address. The agent's reach only those that its `web_fetch` may.
    """
    watch = job.schedule
    assert isinstance(watch, Watch)
    allowed: Sequence[str] = _EVERY_ADDRESS
    if job.made_by:
        allowed = profile.settings.agent.private_addresses
    return RequestRule(allowed, _filled_headers(job, watch, profile), watch.charset)


def _check_may_send_headers(job: Job, watch: Watch) -> None:
    if job.made_by and watch.headers:
        raise BadInput(
            "the agent's watchers may not send headers", "The owner can make this watcher.", field=_FIELD
        )


def _filled_headers(job: Job, watch: Watch, profile: Profile) -> dict[str, str]:
    """The watcher's headers, with their variables filled in from .env."""
    _check_may_send_headers(job, watch)
    variables = {name: value for name, value in profile.env.items() if value.strip()}
    filled = {}
    for name, written in (watch.headers or {}).items():
        try:
            filled[name] = expanded(written, variables, f"the header {name}").strip()
        except NotSetUp as error:
            raise NotSetUp(error.cause, error.fix, field=_FIELD) from None
        # The HTTP library would refuse it too, but its error would quote the secret.
        if not HEADER_VALUE.fullmatch(filled[name]):
            cause = f"a variable in the header {name} has a line break or a control character, or is too long"
            raise NotSetUp(cause, "Correct it in the profile's .env.", field=_FIELD)
    return filled


def header_secrets(watch: Watch, profile: Profile) -> dict[str, str]:
    """The secrets in the watcher's headers, under names that `mask_for` takes for those of secrets."""
    values = []
    for name, written in (watch.headers or {}).items():
        values += [profile.env.get(variable, "") for variable in VARIABLE.findall(written)]
        if _is_written_secret(name, written):
            values += [written, written.split()[-1]]
    return {f"HEADER_{number}_SECRET": value for number, value in enumerate(values)}


def written_secret_warnings(job: Job) -> Iterator[str]:
    watch = job.schedule
    if not isinstance(watch, Watch):
        return
    for name, written in (watch.headers or {}).items():
        if _is_written_secret(name, written):
            yield (
                f"schedule: the value of the header {name} is stored in the job, so exports and its history show "
                "it. Put it into .env, and write ${NAME} in its place."
            )


def _is_written_secret(header: str, written: str) -> bool:
    return bool(_SECRET_HEADER.search(header)) and not VARIABLE.search(written)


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
