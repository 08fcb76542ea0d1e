"""The flags of `cron create` and `cron update`, which are a job's fields."""

import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

from wakeline.common.errors import BadInput, suggestion
from wakeline.common.fields import field_name
from wakeline.model.entries import Entry
from wakeline.model.jobs import Job

# Values stay text here: the job's own model reads them, and names the field and the fix.
_VALUES = {
    "name": ("TEXT", "What tables and alerts call the job."),
    "description": ("TEXT", "A note for yourself."),
    "kind": ("KIND", "prompt, wake, shell, script or message. Default: told by what you give."),
    "command": ("CMD", "A command for bash."),
    "shell": ("PATH", "Run --command with this shell instead."),
    "script": ("PATH", "A script: a name in scripts/, or a path."),
    "interpreter": ("PATH", "Run --script with this program, whatever its #! line says."),
    "text": ("TEXT", "A message to send as it is."),
    "note": ("TEXT", "A wake's instruction; --deliver is its chat."),
    "session": ("ID", "The conversation in Hermes or OpenClaw that a wake continues."),
    "model": ("NAME", "A prompt job's model. Default: the profile's."),
    "tz": ("ZONE", "An IANA zone. Default: the profile's."),
    "cwd": ("DIR", "The folder to run in. Default: workspace/."),
    "timeout": ("TIME", "Default: 300s; 600s for a prompt job."),
    "runtime": ("NAME", "container or host."),
    "image": ("IMAGE", "The container's image."),
    "memory": ("SIZE", "The container's memory, such as 1g."),
    "cpus": ("N", "The container's cores, such as 0.5."),
    "network": ("NAME", "bridge, none, host or a Docker network."),
    "queue": ("NAME", "Which workers run it. Default: this machine's."),
    "overlap": ("RULE", "skip (default), queue or allow."),
    "catch_up": ("RULE", "After downtime: once (default), skip or all."),
    "retries": ("N", "Further attempts after a failure. Default: 0."),
    "retry_delay": ("TIME", "Before the first retry; it doubles. Default: 5s."),
    "pause_after": ("N", "Pause after this many failed runs in a row. Default: 5 for a prompt job."),
    "wait_for_outage": ("TIME", "How long a run waits for a model or an engine that is down. Default: 1h."),
    "expect_every": ("TIME", "Alert if no run succeeds for this long, such as 26h."),
    "verify": ("CMD", "A command that runs after the action. If it fails, the run fails."),
    "alert_after": ("N", "Failed runs in a row that make an alert. Default: the profile's, or 1."),
    "repeat": ("N", "Complete after this many runs."),
    "until": ("WHEN", "Expire then, and say so: 'in 30d', a date, never, or (a wake) done."),
    "max_fires": ("N", "End after this many runs, and say so."),
    "format": ("FORMAT", "How chats show the output: text, or markdown (a prompt job's default)."),
    "dedup": ("RULE", "Hold back repeats: change, or a window such as 24h."),
    "quiet_hours": ("SPAN", "Hold messages then, such as 22:00-08:00; or off."),
}
_LISTS = {
    "deliver": (["--deliver"], "TARGETS", "Where it speaks. Implies --no-silent."),
    "alert_to": (["--alert-to"], "TARGETS", "Where failures go, if not where results go."),
    "args": (["--arg", "--args"], "TEXT", "An argument of --script. Repeatable."),
    "skills": (["--skill", "--skills"], "A,B", "Skills to load before the prompt."),
    "toolsets": (["--toolsets"], "A,B", "The only toolsets that the agent gets; '' for none."),
    "context_from": (["--context-from"], "JOB", "Give the agent this job's last output, or its own: self."),
    "budget": (["--budget"], "NAME=N", "run_tokens, run_cost, daily_tokens or daily_cost. Repeatable."),
    "env": (["--env"], "NAME=VALUE", "A variable. Repeatable."),
    "env_allowlist": (["--env-allowlist"], "A,B", "Variables to pass from .env or the worker."),
    "mounts": (["--mount", "--mounts"], "SRC[:DST][:rw]", "A folder or file for the container. Repeatable."),
}
_SWITCHES = {
    "silent": "Whether the output of a successful run stays unsent.",
    "always_send": "Fail a run that has nothing to say. Implies --no-silent.",
    "pipefail": "A failing stage fails a pipeline.",
    "urgent": "Speak at once, in quiet hours too.",
    "manage_jobs": "Give the agent the cronjob tool.",
    "fresh": "A new container for each run.",
    "keep_children": "On the host, let a daemon outlive the run.",
}


def _parameters() -> list[inspect.Parameter]:
    annotations: dict[str, Any] = {}
    for name, (metavar, about) in _VALUES.items():
        annotations[name] = Annotated[str | None, typer.Option(_flag(name), metavar=metavar, help=about)]
    for name, (flags, metavar, about) in _LISTS.items():
        annotations[name] = Annotated[list[str] | None, typer.Option(*flags, metavar=metavar, help=about)]
    for name, about in _SWITCHES.items():
        annotations[name] = Annotated[
            bool | None, typer.Option(f"{_flag(name)}/{_flag(f'no_{name}')}", help=about)
        ]
    kind = inspect.Parameter.KEYWORD_ONLY
    return [
        inspect.Parameter(name, kind, default=None, annotation=value) for name, value in annotations.items()
    ]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def with_job_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command all job flags, which reach it as `**flags`."""
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    command.__signature__ = signature.replace(parameters=[*own, *_parameters()])  # type: ignore[attr-defined]
    command.__annotations__.pop("flags")
    return command


def entry_from(flags: dict[str, Any], unset: list[str] | None = None) -> Entry:
    entry = {name: value for name, value in flags.items() if value is not None and value != []}
    if "deliver" in entry:
        entry.setdefault("silent", False)
    if "env" in entry:
        entry["env"] = dict(map(_variable, entry["env"]))
    for name in entry.keys() & {"env_allowlist", "skills", "toolsets", "context_from"}:
        entry[name] = [word.strip() for word in ",".join(entry[name]).split(",") if word.strip()]
    if "budget" in entry:
        limits = [part.partition("=") for part in ",".join(entry["budget"]).split(",")]
        entry["budget"] = {name: n for name, _, n in limits} if limits[0][1] else limits[0][0]
    ends = {"expires": entry.pop("until", None), "max_fires": entry.pop("max_fires", None)}
    if until := {name: value for name, value in ends.items() if value is not None}:
        entry["until"] = until

    # On a command line a relative path means what it means to the shell, and a bare script name is in scripts/.
    if entry.get("cwd"):
        entry["cwd"] = _from_here(entry["cwd"])
    if entry.get("script", "").startswith(("./", "../")):
        entry["script"] = _from_here(entry["script"])
    if "mounts" in entry:
        parts = (mount.partition(":") for mount in entry["mounts"])
        entry["mounts"] = [f"{source and _from_here(source)}{colon}{rest}" for source, colon, rest in parts]

    for name in map(field_name, unset or ()):
        if name not in Job.model_fields:
            raise BadInput(
                f"a job has no field {name!r}", suggestion(name, Job.model_fields), field="--unset"
            )
        entry.setdefault(name, None)
    return entry


def _from_here(path: str) -> str:
    return path if path.startswith(("/", "~")) else os.path.abspath(path)


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise BadInput(
            "a variable has no value", "Write NAME=VALUE, or use --env-allowlist NAME.", field="env"
        )
    return name, value
