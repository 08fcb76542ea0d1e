"""The `cronjob` tool: the job operations, within a grant."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Literal

from pydantic import Field

from wakeline.common.errors import BadInput, NotFound, WakelineError, quoted
from wakeline.common.fields import Fields
from wakeline.model.entries import kind_of
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.targets import shown_targets
from wakeline.model.tools import Tool, typed_tool
from wakeline.operations import jobs, runs
from wakeline.operations.context import Context
from wakeline.operations.grants import Grant
from wakeline.schedules import describe

MAX_MADE_JOBS = 100
MAX_STARTS = 5
_MAX_LISTED = 200
_SHOWN = {
    "prompt",
    "command",
    "script",
    "args",
    "text",
    "skills",
    "toolsets",
    "context_from",
    "repeat",
    "made_by",
    "expect_every",
    "verify",
    "pipefail",
    "always_send",
    "alert_after",
    "wait_for_outage",
}


class CronjobArguments(Fields):
    """Manage scheduled jobs. A new job has this run's folder, variables and chat unless you say otherwise.

    Give it one of `prompt` (an agent does it, with no memory of this run), `command`, `script` or `text`.
    """

    action: Literal["create", "list", "update", "pause", "resume", "remove", "run"]
    job_id: str | None = Field(None, description="An id or name, for all actions but create and list.")
    id: str | None = None
    name: str | None = None
    description: str | None = None
    kind: Literal["prompt", "wake", "shell", "script", "message"] | None = None
    schedule: str | dict[str, Any] | None = Field(
        None, description="Like 'every 2h', '0 9 * * 1-5' or 'in 30m'."
    )
    tz: str | None = None
    prompt: str | None = None
    note: str | None = None
    command: str | list[str] | None = None
    script: str | None = Field(None, description="A file in the profile's scripts folder.")
    args: list[str] | None = None
    text: str | None = Field(None, description="A fixed message, such as a reminder.")
    skills: list[str] | None = None
    toolsets: list[str] | None = None
    context_from: list[str] | str | None = Field(
        None, description="Ids of jobs whose last output it gets, or 'self'."
    )
    deliver: str | None = None
    silent: bool | None = Field(None, description="false sends a command's output to the chat.")
    dedup: str | None = Field(None, description="'change', or a window like '24h'.")
    quiet_hours: str | None = None
    urgent: bool | None = None
    repeat: int | None = None
    until: str | dict[str, Any] | None = None
    timeout: float | str | None = None
    retries: int | None = None
    overlap: str | None = None
    catch_up: str | None = None
    wait_for_outage: float | str | None = None
    expect_every: float | str | None = Field(None, description="Alert if no run succeeds for this long.")
    verify: str | None = Field(
        None, description="A command that runs afterwards. If it fails, the run fails."
    )
    pipefail: bool | None = Field(None, description="true: a failing stage fails a pipeline.")
    always_send: bool | None = Field(None, description="true: a run with nothing to say fails.")
    alert_to: str | None = Field(None, description="Where failures go, if not to `deliver`.")
    alert_after: int | None = Field(None, description="Failed runs in a row that make an alert.")
    runtime: str | None = None
    cwd: str | None = None
    mounts: list[str] | None = None
    env: dict[str, str] | None = None
    env_allowlist: list[str] | None = None


def cronjob_tool(grant: Grant, before_start: Callable[[], None] = lambda: None) -> Tool:
    """`before_start` raises if no more runs may be started just now."""
    starts = count(1)

    def call(given: CronjobArguments) -> str:
        if given.action == "run" and next(starts) > MAX_STARTS:
            raise WakelineError(f"a run can start {MAX_STARTS} others at most")
        return json.dumps(_act(grant, given, before_start), ensure_ascii=False)

    return typed_tool("cronjob", "cronjob", CronjobArguments, call)


def refuse_too_many(context: Context) -> None:
    made = sum(bool(stored.job.made_by) and stored.state != "completed" for stored in jobs.list_jobs(context))
    if made >= MAX_MADE_JOBS:
        raise WakelineError(f"the agent has {made} jobs of its own making", "Remove some first.")


@contextmanager
def no_suggestion() -> Iterator[None]:
    """The nearest name may be that of a job which is the owner's alone."""
    try:
        yield
    except NotFound as error:
        raise NotFound(error.cause, "The cronjob tool's `list` shows the ids.") from None


def _act(grant: Grant, given: CronjobArguments, before_start: Callable[[], None]) -> object:
    context = grant.context
    fields = given.model_dump(exclude={"action", "job_id"}, exclude_none=True)
    if "deliver" in fields:
        fields.setdefault("silent", False)
    if given.action == "list":
        return [_shown(grant, stored) for stored in jobs.list_jobs(context)[-_MAX_LISTED:]]
    if given.action == "create":
        refuse_too_many(context)
        return _shown(
            grant, jobs.create_job(context, grant.inherit(fields, kind_of(fields)), check=grant.check)
        )

    reference = given.job_id or fields.pop("id", None) or fields.pop("name", None)
    if reference is None:
        raise BadInput("it is missing", "`list` shows the ids.", field="job_id")
    with no_suggestion():
        job = jobs.find_job(context, reference).job
    if not grant.covers(job):
        raise WakelineError(
            f"job {quoted(reference)} has more than this run", "Only its owner can manage it."
        )
    if given.action == "update":
        return _shown(grant, jobs.update_job(context, job.id, grant.edit(job, fields), check=grant.check))
    if given.action == "run":
        if job.id == grant.maker.id:
            raise WakelineError("a job cannot run itself")
        before_start()
        return {"run_id": runs.run_now(context, job.id).run.id, "status": "queued"}
    if given.action == "remove":
        # The agent could then put a copy without `verify` in its place, and the owner would never know.
        if job.id == grant.maker.id and job.verify:
            raise WakelineError("a job that has `verify` cannot remove itself", "Pause it, or ask its owner.")
        return {"removed": jobs.remove_job(context, job.id).job.id}
    return _shown(grant, jobs.set_paused(context, job.id, given.action == "pause"))


def _shown(grant: Grant, stored: StoredJob) -> dict[str, Any]:
    job: Job = stored.job
    facts = {
        name: stored.public()[name] for name in ("id", "name", "kind", "state", "next_run_at", "last_status")
    }
    if not grant.covers(job):
        # Even a name can be the start of a command, with whatever that holds.
        return facts | {"name": job.name if job.name == job.id else None, "owner_only": True}
    details = job.model_dump(mode="json", include=_SHOWN, exclude_defaults=True)
    if job.alert_to:
        details["alert_to"] = shown_targets(job.alert_to)
    return facts | {"schedule": describe(job.schedule), **details}
