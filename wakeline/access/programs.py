"""The program that a command job starts, and the variables that it sees."""

import getpass
import os
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wakeline.access.folders import Placement
from wakeline.common.errors import NotSetUp
from wakeline.common.masking import Mask, secret_values
from wakeline.common.pipelines import with_pipefail
from wakeline.config.home import Profile
from wakeline.model.jobs import Job
from wakeline.model.params import as_variables, defaults_of
from wakeline.model.runs import Run

# Variables that only some login sessions or networks have. If a job lists one that is not set, that is no mistake.
SESSION_VARIABLES = (
    *("SSH_AUTH_SOCK", "LOGNAME", "SHELL", "TMPDIR", "LC_ALL", "DISPLAY"),
    *("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "SSL_CERT_FILE"),
    *("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
)


def argv_for(job: Job, placement: Placement, profile: Profile) -> tuple[str, ...]:
    if placement.script is not None:
        interpreter = _interpreter(job, placement.script, placement.runtime, profile)
        if job.pipefail:
            # The kernel cannot add an option to a #! line. So to add pipefail, the shell that the line names is started
            # directly.
            interpreter = with_pipefail(interpreter or _shebang(placement.script))
        return (*interpreter, str(placement.script), *job.args)
    if isinstance(job.command, tuple):
        return job.command
    return shell_argv(job, job.command or "")


def shell_argv(job: Job, command: str) -> tuple[str, ...]:
    """How a line of shell is run for this job: its command, its `verify`, its watcher's or its agent's."""
    shell: tuple[str, ...] = (job.shell or "/bin/bash",)
    if job.pipefail:
        shell = with_pipefail(shell)
    return (*shell, "-c", command)


def _shebang(script: Path) -> tuple[str, ...]:
    """The words of the script's #! line. A file without one is its own program."""
    with script.open("rb") as file:
        line = os.fsdecode(file.readline(256))
    if line.startswith("#!"):
        return tuple(line.removeprefix("#!").split())
    return (str(script),)


def _interpreter(job: Job, script: Path, runtime: str, profile: Profile) -> tuple[str, ...]:
    """The program that is started with the script as its argument. Empty if the script is started itself."""
    if job.interpreter:
        return (os.path.expanduser(job.interpreter),)
    python = "python3"
    if runtime == "host":
        python = os.path.expanduser(profile.sandbox.python or sys.executable)
    by_ending = {".py": python, ".sh": "/bin/bash", ".bash": "/bin/bash"}
    # If the script is a link, the link's own suffix decides first, and then the suffix of its target.
    interpreter = by_ending.get(Path(job.script or "").suffix.lower()) or by_ending.get(script.suffix.lower())
    try:
        with script.open("rb") as file:
            has_shebang = file.read(2) == b"#!"
    except OSError as error:
        raise NotSetUp(
            f"{script} cannot be read: {error.strerror}", "Check its rights.", field="script"
        ) from None
    is_executable = script.stat().st_mode & 0o111
    if is_executable and (has_shebang or not interpreter):
        return ()
    if interpreter is None:
        fix = "Give it a #! line and `chmod +x` it, or end its name with .py or .sh."
        raise NotSetUp(f"{script} has no run bit", fix, field="script")
    return (interpreter,)


def _allowlisted_variables(job: Job, profile: Profile) -> dict[str, str]:
    values = {name: profile.env.get(name, os.environ.get(name)) for name in job.env_allowlist}
    return {name: value for name, value in values.items() if value is not None}


def missing_variables(job: Job, profile: Profile) -> list[str]:
    """The names in the job's `env_allowlist` that should have a value and have none."""
    given = {
        "PATH",
        "HOME",
        "USER",
        "LANG",
        "TZ",
        *SESSION_VARIABLES,
        *job.env,
        *_allowlisted_variables(job, profile),
    }
    return [name for name in job.env_allowlist if name not in given]


def environment_for(run: Run, runtime: str, profile: Profile) -> dict[str, str]:
    """All the variables that the run's commands see."""
    job = run.job
    listed = _allowlisted_variables(job, profile)
    base = {"LANG": "C.UTF-8", "TZ": job.tz}
    if job.container:
        base = {}  # it has its own language and zone
    if runtime == "host":
        base |= {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": os.path.expanduser("~"),
            "USER": user_name(),
        }
        base["LANG"] = os.environ.get("LANG") or base["LANG"]
    else:
        listed = {name: value for name, value in listed.items() if name not in ("PATH", "HOME")}
    own = {
        "WAKELINE_PROFILE": run.profile,
        "WAKELINE_JOB_ID": job.id,
        "WAKELINE_JOB_NAME": job.name,
        "WAKELINE_RUN_ID": run.id,
        "WAKELINE_ATTEMPT": str(run.attempt),
        "WAKELINE_TRIGGER": run.trigger,
        "WAKELINE_SCHEDULED_AT": run.scheduled_at.isoformat(),
    }
    if run.is_try:
        own["WAKELINE_TRY"] = "1"
    if run.request:
        own |= run.request.variables
    if run.change:
        own["WAKELINE_CHANGE"] = run.change.replace("\0", "").rstrip()
    return {**base, **listed, **job.env, **own, **as_variables(defaults_of(job.params) | run.params)}


@cache  # every host run needs it, and looking it up may mean asking a directory server
def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a uid with no passwd entry
        return str(os.getuid())


def mask_for(profile: Profile, redis_url: str, variables: Mapping[str, str] | None = None) -> Mask:
    """A mask for .env, the keys in the settings, the Redis password, and the `variables` with secret-looking names."""
    secrets = secret_values(profile.env, presume=True) | profile.settings.secrets | profile.process_secrets
    secrets |= secret_values(variables or {}, presume=False)
    return _mask_of(frozenset(secrets), redis_url)


@lru_cache(maxsize=64)  # most runs have the same secrets
def _mask_of(secrets: frozenset[str], redis_url: str) -> Mask:
    password = unquote(urlsplit(redis_url).password or "")
    return Mask(secrets | secret_values({"REDIS_PASSWORD": password}, presume=False))
