"""The `pulse` tool: one chat's wakes, within a grant."""

import json
from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.fields import Fields, validated
from wakeline.model.jobs import StoredJob
from wakeline.model.runs import Outcome, Response
from wakeline.model.tools import Tool, typed_tool
from wakeline.operations import jobs, wakes
from wakeline.operations.cronjob import refuse_too_many
from wakeline.operations.grants import Grant, manages_jobs
from wakeline.schedules import describe


class PulseArguments(Fields):
    """Manage this chat's wakes. A wake gives you one more turn here later, with this conversation in view."""

    action: Literal["create", "list", "update", "pause", "resume", "cancel", "off", "respond"]
    id: str | None = Field(None, description="A wake's id, for update, pause, resume and cancel.")
    when: str | None = Field(
        None,
        description="'in 2h', 'every 30m', 'every day at 9am'; or a watcher: 'file PATH [matching REGEX]', "
        "'process PID', 'url URL', 'command \"CMD\"', 'event NAME', 'silence 3d'.",
    )
    at: str | None = Field(None, description="Another word for `when`.")
    note: str | None = Field(None, description="What you are to do then.")
    until: str | dict[str, Any] | None = Field(
        None, description="'in 3d', 'never', or 'done' to end when you say so."
    )
    max_fires: int | None = None
    outcome: Outcome | None = Field(None, description="For respond, with notify and summary.")
    notify: bool | None = None
    summary: str | None = None


def pulse_tool(grant: Grant, chat: str, respond: Callable[[Response], str] | None) -> Tool:
    def call(given: PulseArguments) -> str:
        if given.action != "respond":
            return json.dumps(_act(grant, chat, given), ensure_ascii=False)
        if respond is None:
            raise BadInput("only a wake responds", "Just write your reply.")
        return respond(
            validated(Response, given.model_dump(include=set(Response.model_fields), exclude_none=True))
        )

    return typed_tool("pulse", "pulse", PulseArguments, call)


def _act(grant: Grant, chat: str, given: PulseArguments) -> object:
    context, when, maker = grant.context, given.when or given.at, grant.maker
    if given.action == "list":
        return [_shown(grant, stored) for stored in wakes.list_wakes(context, chat) if not stored.over]
    stops = given.action in ("pause", "cancel")
    own = maker.traits.is_wake and given.id in (None, maker.id)
    if not (stops and own) and not manages_jobs(maker, context.profile):
        raise WakelineError("this wake may only pause or cancel itself", "Ask the user to, with /pulse.")
    if given.action == "off":
        return vars(wakes.set_off(context, chat, True))
    if given.action == "create":
        refuse_too_many(context)
        entry = wakes.wake_entry(chat, when, given.note, given.until, given.max_fires)
        return _shown(grant, wakes.add_wake(context, grant.inherit(entry, "wake"), grant.check))

    if given.id is None and not own:
        raise BadInput("it is missing", "`list` shows the ids.", field="id")
    job = wakes.find_wake(context, given.id or maker.id, chat).job
    # In a turn the user is there, and may have any of the chat's wakes stopped.
    if not (stops and (own or maker.traits.answers_person)) and not grant.covers(job):
        raise WakelineError(f"wake {job.id} has more than this run", "Only its owner can change it.")
    if given.action == "cancel":
        return {"cancelled": jobs.remove_job(context, job.id).job.id}
    if given.action != "update":
        return _shown(grant, jobs.set_paused(context, job.id, given.action == "pause"))
    asked = {"schedule": when, "note": given.note, "until": wakes.until_entry(given.until, given.max_fires)}
    changes: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    return _shown(grant, jobs.update_job(context, job.id, grant.edit(job, changes), check=grant.check))


def _shown(grant: Grant, stored: StoredJob) -> dict[str, Any]:
    facts = stored.public()
    shown = {name: facts[name] for name in ("id", "name", "state", "next_run_at", "until")}
    if not grant.covers(stored.job):
        # Its name is the start of its note. In a turn the user is there, and may ask for it by that.
        return shown | {
            "name": shown["name"] if grant.maker.traits.answers_person else None,
            "owner_only": True,
        }
    return shown | {"note": stored.job.note, "when": describe(stored.job.schedule)}
