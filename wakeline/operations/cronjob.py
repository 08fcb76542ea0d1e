"""The `cronjob` tool, with which an agent manages jobs. Its `Grant` limits which jobs, and what they may have."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Literal

from pydantic import Field, create_model

from wakeline.common.errors import BadInput, NotFound, WakelineError, quoted
from wakeline.common.fields import Fields
from wakeline.model.entries import kind_of
from wakeline.model.jobs import JOB_FIELDS, Job, StoredJob
from wakeline.model.reach_rules import Sets
from wakeline.model.targets import shown_targets
from wakeline.model.tools import Tool, typed_tool
from wakeline.operations import jobs, migrated_jobs, runs
from wakeline.operations.checks import time_warnings
from wakeline.operations.context import Context
from wakeline.operations.grants import Grant
from wakeline.operations.pauses import read_pause_end
from wakeline.schedules import describe

MAX_MADE_JOBS = 100
MAX_STARTS = 5
_MAX_LISTED = 200
# What an answer shows of every job.
_FACTS = ("id", "name", "kind", "state", "next_run_at", "last_status")
_DESCRIPTION = """\
Manage scheduled jobs. A new job has this run's folder, variables and chat unless you say otherwise.

Give it one of `prompt` (an agent does it, with no memory of this run), `command`, `script` or `text`.
To send a command's output to the chat, set `silent` to false.
For a pause that ends by itself, give `pause` an `until`, such as `2h` or `06:00`."""
# The fields that an answer shows of a job within the agent's reach, if they are set.
_SHOWN = {
    "prompt",
    "model",
    "command",
    "shell",
    "container",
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
    "active_hours",
    "jitter",
}


class _CronjobAction(Fields):
    action: Literal["create", "list", "update", "pause", "resume", "remove", "run"]
    job_id: str | None = Field(None, description="An id or name, for all actions but create and list.")


def _job_arguments() -> dict[str, Any]:
    """An optional argument for each job field that the agent may set."""
    arguments = {}
    for name, field in JOB_FIELDS.items():
        reach = field.spec.reach
        if isinstance(reach, Sets) and reach.in_tool:
            arguments[name] = (field.input_type | None, Field(None, description=field.description))
    return arguments


CronjobArguments = create_model(
    "CronjobArguments", __base__=_CronjobAction, __doc__=_DESCRIPTION, **_job_arguments()
)


def cronjob_tool(grant: Grant, before_start: Callable[[], None] = lambda: None) -> Tool:
    """The tool for one run. It calls `before_start` before it starts a job, and that may raise to refuse."""
    starts = count(1)

    def call(given: _CronjobAction) -> str:
        if given.action == "run" and next(starts) > MAX_STARTS:
            raise WakelineError(f"a run can start {MAX_STARTS} others at most")
        return json.dumps(_act(grant, given, before_start), ensure_ascii=False)

    tool = typed_tool("cronjob", "cronjob", CronjobArguments, call)
    choices = ", ".join(grant.models()) or "none is set up"
    tool.schema["properties"]["model"]["description"] = f"The model of a prompt job, if not yours: {choices}."
    return tool


def warnings_for_a_model(context: Context, job: Job) -> dict[str, list[str]]:
    """What a tool adds to its answer if the job's time is probably not the one that was meant."""
    warnings = time_warnings(job, context.store.now())
    return {"warnings": warnings} if warnings else {}


def refuse_too_many(context: Context) -> None:
    """Raises if agents have made as many unfinished jobs as they may."""
    made = [
        stored for stored in jobs.list_jobs(context) if stored.job.made_by and stored.state != "completed"
    ]
    if len(made) >= MAX_MADE_JOBS:
        raise WakelineError(f"the agent has {len(made)} jobs of its own making", "Remove some first.")


@contextmanager
def no_suggestion() -> Iterator[None]:
    """Takes "Did you mean ...?" out of a NotFound, since it could name a job that the agent may not see."""
    try:
        yield
    except NotFound as error:
        raise NotFound(error.cause, "The cronjob tool's `list` shows the ids.") from None


def _act(grant: Grant, given: _CronjobAction, before_start: Callable[[], None]) -> object:
    context = grant.context
    fields = given.model_dump(exclude={"action", "job_id"}, exclude_none=True)
    if "deliver" in fields:
        fields.setdefault("silent", False)
    if given.action == "list":
        return [_shown(grant, stored) for stored in jobs.list_jobs(context)[-_MAX_LISTED:]]
    if given.action == "create":
        refuse_too_many(context)
        entry = grant.inherit(fields, kind_of(fields))
        return _saved(grant, jobs.create_job(context, entry, check=grant.check))

    # A model often names the job with `id` or `name` instead of `job_id`.
    reference = given.job_id or fields.pop("id", None) or fields.pop("name", None)
    stored = _job_within_reach(grant, reference, given.action)
    job = stored.job
    _check_may_start(stored, given.action, fields)
    if given.action == "update":
        return _saved(grant, _update(grant, job, fields))
    if given.action == "run":
        if job.id == grant.maker.id:
            raise WakelineError("a job cannot run itself")
        before_start()
        return {"run_id": runs.run_now(context, job.id).run.id, "status": "queued"}
    if given.action == "remove":
        # If an agent could remove its own job, it could put a copy without `verify` in its place, and the owner would
        # never know.
        if job.id == grant.maker.id and job.verify:
            raise WakelineError("a job that has `verify` cannot remove itself", "Pause it, or ask its owner.")
        return {"removed": jobs.remove_job(context, job.id).job.id}
    until = None
    if given.action == "pause" and "until" in fields:
        until = read_pause_end(context, str(fields["until"]), job.zone)
    return _shown(grant, jobs.set_paused(context, job.id, given.action == "pause", until))


def _update(grant: Grant, job: Job, fields: dict[str, Any]) -> StoredJob:
    if not grant.covers(job):
        return migrated_jobs.reschedule(grant, job, fields)
    return jobs.update_job(grant.context, job.id, grant.edit(job, fields), check=grant.check)


def _check_may_start(stored: StoredJob, action: str, fields: dict[str, Any]) -> None:
    """A pause with an end also starts a job, and so does a new schedule for a completed one."""
    ends_by_itself = action == "pause" and "until" in fields
    revives = action == "update" and stored.state == "completed"
    if action in ("run", "resume") or ends_by_itself or revives:
        migrated_jobs.refuse_unless_activated(stored)


def _job_within_reach(grant: Grant, reference: str | None, action: str) -> StoredJob:
    if reference is None:
        raise BadInput("it is missing", "`list` shows the ids.", field="job_id")
    with no_suggestion():
        stored = jobs.find_job(grant.context, reference)
    if action != "remove" and migrated_jobs.may_schedule(grant, stored.job):
        return stored
    if not grant.covers(stored.job):
        raise WakelineError(
            f"the agent cannot manage job {quoted(reference)}, because that job has rights that this run lacks",
            "Only its owner can manage it, with `/cron`, `wakeline cron` or the dashboard.",
        )
    return stored


def _saved(grant: Grant, stored: StoredJob) -> dict[str, Any]:
    return _shown(grant, stored) | warnings_for_a_model(grant.context, stored.job)


def _shown(grant: Grant, stored: StoredJob) -> dict[str, Any]:
    job, public = stored.job, stored.public()
    facts = {name: public[name] for name in _FACTS}
    if stored.paused_until:
        facts["paused_until"] = public["paused_until"]
    if migrated_jobs.awaits_activation(stored):
        facts["awaits_activation"] = True
    if not grant.covers(job):
        if migrated_jobs.may_schedule(grant, job):
            return facts | {"schedule": migrated_jobs.shown_schedule(job), "schedule_only": True}
        # A job's default name is the start of its command, which may hold a secret.
        if job.name != job.id:
            facts["name"] = None
        return facts | {"owner_only": True}
    details = job.model_dump(mode="json", include=_SHOWN, exclude_defaults=True)
    if job.alert_to:
        details["alert_to"] = shown_targets(job.alert_to)
    if job.zone != grant.profile.settings.zone:
        details["tz"] = job.tz
    return facts | {"schedule": describe(job.schedule), **details}
