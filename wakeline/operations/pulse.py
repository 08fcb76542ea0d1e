"""The agent's `pulse` tool, which manages one chat's wakes. `grants.py` decides which it may change."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.fields import Fields, validated
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.runs import Outcome, Response
from wakeline.model.tools import Tool, typed_tool
from wakeline.operations import jobs, migrated_jobs, pauses, wakes
from wakeline.operations.cronjob import refuse_too_many, warnings_for_a_model
from wakeline.operations.grants import Grant, manages_jobs
from wakeline.schedules import describe


class PulseArguments(Fields):
    """Manage this chat's wakes. A wake gives you one more turn here later, with this conversation in view."""

    action: Literal["create", "list", "update", "pause", "resume", "cancel", "off", "respond"]
    id: str | None = Field(None, description="A wake's id, for update, pause, resume and cancel.")
    when: str | None = Field(
        None,
        description="'in 2h', 'every 30m', 'every day at 9am'; or a watcher: 'file PATH [matching REGEX]', "
        "'process PID', 'url URL', 'feed URL', 'command \"CMD\"', 'event NAME', 'silence 3d'.",
    )
    at: str | None = Field(None, description="Another word for `when`.")
    note: str | None = Field(None, description="What you are to do then.")
    until: str | dict[str, Any] | None = Field(
        None, description="'in 3d', 'never', or 'done' to end when you say so. For off and pause: '2h'."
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
        fields = given.model_dump(include=set(Response.model_fields), exclude_none=True)
        return respond(validated(Response, fields))

    return typed_tool("pulse", "pulse", PulseArguments, call)


def _act(grant: Grant, chat: str, given: PulseArguments) -> object:
    context = grant.context
    if given.action == "list":
        return [_shown(grant, stored) for stored in wakes.list_wakes(context, chat) if not stored.is_over]
    _check_may_act(grant, given)
    if given.action == "off":
        return _turn_off(grant, chat, given).public()
    if given.action == "create":
        return _saved(grant, _create(grant, chat, given))

    job = _wake_to_change(grant, chat, given)
    if given.action == "cancel":
        return {"cancelled": jobs.remove_job(context, job.id).job.id}
    if given.action == "update":
        return _saved(grant, _update(grant, job, given))
    if given.action == "pause":
        return _shown(grant, jobs.set_paused(context, job.id, True, _pause_end(grant, given)))
    return _shown(grant, jobs.set_paused(context, job.id, False))


def _pause_end(grant: Grant, given: PulseArguments) -> datetime | None:
    if given.until in (None, "", "never"):
        return None
    return pauses.read_pause_end(grant.context, str(given.until))


def _turn_off(grant: Grant, chat: str, given: PulseArguments) -> wakes.ChatState:
    """Only a person may turn wakes on, so the agent cannot bring the end of an earlier `off` nearer."""
    state, until = wakes.chat_state(grant.context, chat), _pause_end(grant, given)
    if state.off and until and (state.off_until is None or until < state.off_until):
        raise WakelineError("wakes are off for longer already", "Ask the user to change that with /pulse.")
    return wakes.set_off(grant.context, chat, True, until)


def _only_stops(grant: Grant, given: PulseArguments) -> bool:
    """Whether the call can only stop a wake. A pause with an end also resumes it, and so needs the right to do that."""
    if given.action == "pause":
        return _pause_end(grant, given) is None
    return given.action == "cancel"


def _means_itself(grant: Grant, given: PulseArguments) -> bool:
    """Whether the agent runs in a wake, and the call names that wake or none."""
    return grant.maker.traits.is_wake and given.id in (None, grant.maker.id)


def _check_may_act(grant: Grant, given: PulseArguments) -> None:
    """Any wake may stop itself. Everything else needs an agent that manages jobs."""
    if _only_stops(grant, given) and _means_itself(grant, given):
        return
    if not manages_jobs(grant.maker, grant.profile):
        raise WakelineError(
            "this wake may only pause or cancel itself", "Ask the user to make the change with /pulse."
        )


def _wake_to_change(grant: Grant, chat: str, given: PulseArguments) -> Job:
    """The wake that the call names. Raises if the agent may not do this to it."""
    means_itself = _means_itself(grant, given)
    if given.id is None and not means_itself:
        raise BadInput("it is missing", "`list` shows the ids.", field="id")
    stored = wakes.find_wake(grant.context, given.id or grant.maker.id, chat)
    job = stored.job
    if not _only_stops(grant, given):
        migrated_jobs.refuse_unless_activated(stored)
    # An agent that is answering the user may stop any of the chat's wakes for them.
    if _only_stops(grant, given) and (means_itself or grant.maker.traits.answers_person):
        return job
    if not grant.covers(job):
        raise WakelineError(
            f"the agent cannot change wake {job.id}, because that wake has rights that this run lacks",
            "Only its owner can change it.",
        )
    return job


def _create(grant: Grant, chat: str, given: PulseArguments) -> StoredJob:
    refuse_too_many(grant.context)
    entry = wakes.wake_entry(chat, given.when or given.at, given.note, given.until, given.max_fires)
    return wakes.add_wake(grant.context, grant.inherit(entry, "wake"), grant.check)


def _update(grant: Grant, job: Job, given: PulseArguments) -> StoredJob:
    asked = {
        "schedule": given.when or given.at,
        "note": given.note,
        "until": wakes.until_entry(given.until, given.max_fires),
    }
    changes: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    return jobs.update_job(grant.context, job.id, grant.edit(job, changes), check=grant.check)


def _saved(grant: Grant, stored: StoredJob) -> dict[str, Any]:
    return _shown(grant, stored) | warnings_for_a_model(grant.context, stored.job)


def _shown(grant: Grant, stored: StoredJob) -> dict[str, Any]:
    facts = stored.public()
    shown = {name: facts[name] for name in ("id", "name", "state", "next_run_at", "until")}
    if not grant.covers(stored.job):
        # A wake's name is the start of its private note. The agent sees it only while it answers the user,
        # who may ask for the wake by that name.
        if not grant.maker.traits.answers_person:
            shown["name"] = None
        return shown | {"owner_only": True}
    return shown | {"note": stored.job.note, "when": describe(stored.job.schedule)}
