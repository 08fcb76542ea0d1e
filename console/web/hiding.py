"""Hides from a scoped token the parts of a job that may hold a secret, such as its variables and its command."""

from dataclasses import replace
from typing import Any, TypeVar, cast

from starlette.requests import Request

from console.web.guards import scoped_token_of
from wakeline.common.masking import MASK, shown_url
from wakeline.model.jobs import JOB_FIELDS, Job, StoredJob
from wakeline.model.runs import Run
from wakeline.model.targets import shown_targets
from wakeline.schedules import Watch, describe

T = TypeVar("T")

# Numbers, switches and choices are shown too. Any other field is hidden, and so is each new one until it is listed.
_SHOWN = {
    *("id", "name", "description", "tags", "schedule", "tz", "active_hours", "quiet_hours", "until", "dedup"),
    *(
        "model",
        "toolsets",
        "skills",
        "context_from",
        "budget",
        "made_by",
        "require_approval",
        "env_allowlist",
    ),
    *("cwd", "image", "network", "queue", "shell", "script", "interpreter", "container", "user", "lock"),
}
_TARGETS = ("deliver", "alert_to", "chat")


def shown_to(request: Request, value: T) -> T:
    """The value as the request's sender may see it. Jobs are found in stored jobs, runs and lists too."""
    if scoped_token_of(request) is None:
        return value
    return cast(T, _hidden(value))


def _hidden(value: object) -> object:
    match value:
        case Job():
            return _hidden_job(value)
        case StoredJob():
            return replace(value, job=_hidden_job(value.job), entry=None)
        case Run():
            return value.model_copy(update={"job": _hidden_job(value.job), "try_prompt": None})
        case list():
            return [_hidden(item) for item in value]
    return value


def _hidden_job(job: Job) -> Job:
    changes: dict[str, Any] = {}
    for name, field in JOB_FIELDS.items():
        value = getattr(job, name)
        if name in _SHOWN or field.choices or isinstance(value, int | float) or not value:
            continue
        if name in _TARGETS:
            changes[name] = shown_targets(value)
        elif name == "env":
            changes[name] = dict.fromkeys(value, MASK)
        elif isinstance(value, str):
            changes[name] = MASK
        elif isinstance(value, tuple):
            changes[name] = (MASK,)
        else:
            changes[name] = field.default
    if isinstance(job.schedule, Watch):
        changes["schedule"] = _hidden_watch(job.schedule)
    return job.model_copy(update=changes)


def _hidden_watch(watch: Watch) -> Watch:
    subject = watch.subject
    if watch.kind not in ("process", "event", "silence") and not watch.reads_file:
        subject = MASK if watch.kind == "command" else " ".join(map(shown_url, watch.sources))
    hidden = watch.model_copy(update={"subject": subject, "headers": None, "user": None})
    return hidden.model_copy(update={"display": describe(hidden)})
