"""Wakes: a view of the jobs whose kind is `wake`. With a chat, only that chat's are seen."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from wakeline.common.errors import BadInput, NotFound, quoted
from wakeline.model.entries import Entry
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.runs import Run
from wakeline.model.targets import Target, parse_targets, shown_target
from wakeline.operations import jobs
from wakeline.operations.completion import lifetime_end
from wakeline.operations.context import Context

MAX_WAKES = 500  # of one chat that are not completed


@dataclass(frozen=True)
class ChatState:
    chat: str
    off: bool
    wakes: int
    wakes_today: int
    max_wakes_per_day: int


def one_chat(context: Context, text: str) -> Target:
    targets = context.routes.resolve_all(parse_targets(text))
    if len(targets) > 1:
        raise BadInput(f"this names {len(targets)} chats", "Name one.", field="chat")
    return targets[0]


def wake_entry(
    chat: str, when: object, note: object, until: object = None, max_fires: object = None
) -> Entry:
    entry = {
        "kind": "wake",
        "schedule": when,
        "note": note,
        "deliver": chat,
        "until": until_entry(until, max_fires),
    }
    return {name: value for name, value in entry.items() if value is not None}


def until_entry(until: object, max_fires: object) -> Entry | None:
    ends = until if isinstance(until, dict) else {} if until is None else {"expires": until}
    if str(until).strip().lower() == "done":
        ends = {"done": True}
    return (ends | ({} if max_fires is None else {"max_fires": max_fires})) or None


def add_wake(
    context: Context, entry: Entry, check: jobs.Check | None = None, default_id: str | None = None
) -> StoredJob:
    chat = str(one_chat(context, entry["deliver"]))
    if sum(stored.state != "completed" for stored in list_wakes(context, chat)) >= MAX_WAKES:
        raise BadInput(f"this chat has {MAX_WAKES} wakes", "Cancel some first.")
    return jobs.create_job(context, entry, check=check, default_id=default_id)


def list_wakes(context: Context, chat: str | None) -> list[StoredJob]:
    if chat is None:
        return [stored for stored in jobs.list_jobs(context) if stored.job.traits.is_wake]
    return context.store.jobs.wakes(context.profile.name, chat)


def find_wake(context: Context, reference: str, chat: str | None) -> StoredJob:
    """By id, by name, or by the start of an id, which is easier to type on a phone."""
    wakes = list_wakes(context, chat)
    found = (
        [stored for stored in wakes if stored.job.id == reference]
        or [stored for stored in wakes if stored.job.name == reference]
        or [stored for stored in wakes if len(reference) >= 3 and stored.job.id.startswith(reference)]
    )
    if len(found) > 1:
        raise BadInput(f"{quoted(reference)} fits {len(found)} wakes", "Use a whole id.")
    if not found:
        raise NotFound(
            f"there is no wake {quoted(reference)}{' in this chat' * bool(chat)}", "`list` shows them."
        )
    return found[0]


def renew_wake(context: Context, stored: StoredJob, until: str | None = None) -> StoredJob:
    """Gives it a new lifetime from now, also if it has expired, and as many firings again if they are spent."""
    if stored.job.schedule.kind == "once":
        raise BadInput("a one-time wake has no lifetime", "Add a new wake.")
    expires = until or _no_sooner(stored.job, lifetime_end(context, context.store.now()))
    limit = stored.job.until.max_fires
    more = {"max_fires": stored.fires + limit} if limit and stored.fires >= limit else {}
    renewed = jobs.update_job(context, stored.job.id, {"until": {"expires": expires, **more}})
    if renewed.state == "completed":
        raise BadInput("this wake has nothing left to wait for", "Add a new wake.")
    return renewed


def _no_sooner(job: Job, end: datetime) -> str:
    """A renewal that names no time must not cut a longer life short."""
    return "never" if job.until.expires == "never" else max(end, job.expires or end).isoformat()


def set_off(context: Context, chat: str, off: bool) -> ChatState:
    context.store.chats.set_off(context.profile.name, chat, off)
    return chat_state(context, chat)


def chat_state(context: Context, chat: str) -> ChatState:
    settings = context.profile.settings
    talk = context.store.chats.conversation(
        context.profile.name, chat, context.store.now().astimezone(settings.zone).date()
    )
    wakes = sum(stored.state != "paused" and not stored.over for stored in list_wakes(context, chat))
    return ChatState(shown_target(chat), talk.off, wakes, talk.wakes_today, settings.pulse.max_wakes_per_day)


def ledger(context: Context, chat: str | None, limit: int, job_id: str | None = None) -> list[dict[str, Any]]:
    """Every firing of a wake and what became of it, newest first."""
    runs, profile = context.store.runs, context.profile.name
    found = runs.newest(profile, job_id, limit) if job_id else runs.of_wakes(profile, chat, limit)
    return [ledger_entry(run) for run in found]


def ledger_entry(run: Run) -> dict[str, Any]:
    delivery = run.deliveries[-1] if run.deliveries else None
    waits = "waiting for a gap in the chat" if run.status == "queued" else None
    return {
        "run_id": run.id,
        **run.model_dump(mode="json", include={"job_id", "job_name", "scheduled_at", "status", "deliveries"}),
        "chat": shown_target(run.job.chat or ""),
        **(run.response.model_dump() if run.response else dict.fromkeys(("outcome", "notify", "summary"))),
        "delivery": delivery and delivery.status,
        "reason": run.reason or (delivery and delivery.reason) or waits,
    }
