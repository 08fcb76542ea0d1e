"""Adds, finds and renews wakes, and lists their firings. A wake is a job whose kind is `wake`.

A function that is given a chat sees only that chat's wakes. With `chat=None` it sees all of the profile's.
"""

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

MAX_WAKES = 500  # for each chat; completed ones do not count
MIN_ID_PREFIX = 3


@dataclass(frozen=True)
class ChatState:
    chat: str
    off: bool
    off_until: datetime | None  # when the wakes come on again by themselves
    wakes: int
    wakes_today: int
    max_wakes_per_day: int

    def public(self) -> dict[str, Any]:
        """The state as `--json` shows it."""
        return vars(self) | {"off_until": self.off_until.isoformat() if self.off_until else None}


def one_chat(context: Context, text: str) -> Target:
    """The chat that the text names, spelled as it is heard. Raises BadInput if it names several."""
    targets = context.routes.resolve_all(parse_targets(text))
    if len(targets) > 1:
        raise BadInput(f"this names {len(targets)} chats", "Name one.", field="chat")
    return context.routes.heard_as(targets[0])


def wake_entry(
    chat: str, when: object, note: object, until: object = None, max_fires: object = None
) -> Entry:
    """The job entry for a new wake in this chat."""
    entry = {
        "kind": "wake",
        "schedule": when,
        "note": note,
        "deliver": chat,
        "until": until_entry(until, max_fires),
    }
    return {name: value for name, value in entry.items() if value is not None}


def until_entry(until: object, max_fires: object) -> Entry | None:
    """A job's `until` field from a wake's two options. `until` is a time, `never`, `done` or a mapping."""
    ends: Entry = {}
    if isinstance(until, dict):
        ends.update(until)
    elif str(until).strip().lower() == "done":
        ends["done"] = True
    elif until is not None:
        ends["expires"] = until
    if max_fires is not None:
        ends["max_fires"] = max_fires
    return ends or None


def add_wake(
    context: Context, entry: Entry, check: jobs.Check | None = None, default_id: str | None = None
) -> StoredJob:
    chat = str(one_chat(context, entry["deliver"]))
    unfinished = [stored for stored in list_wakes(context, chat) if stored.state != "completed"]
    if len(unfinished) >= MAX_WAKES:
        raise BadInput(f"this chat has {MAX_WAKES} wakes", "Cancel some first.")
    return jobs.create_job(context, entry, check=check, default_id=default_id)


def list_wakes(context: Context, chat: str | None) -> list[StoredJob]:
    if chat is None:
        return [stored for stored in jobs.list_jobs(context) if stored.job.traits.is_wake]
    return context.store.jobs.wakes(context.profile.name, chat)


def find_wake(context: Context, reference: str, chat: str | None) -> StoredJob:
    """The wake with this id or name. The start of an id will do too, which is easier to type on a phone."""
    wakes = list_wakes(context, chat)
    found = [stored for stored in wakes if stored.job.id == reference]
    if not found:
        found = [stored for stored in wakes if stored.job.name == reference]
    if not found and len(reference) >= MIN_ID_PREFIX:
        found = [stored for stored in wakes if stored.job.id.startswith(reference)]
    if len(found) > 1:
        raise BadInput(f"{quoted(reference)} fits {len(found)} wakes", "Use a whole id.")
    if not found:
        cause = f"there is no wake {quoted(reference)}"
        if chat:
            cause += " in this chat"
        raise NotFound(cause, "`list` shows them.")
    return found[0]


def renew_wake(context: Context, stored: StoredJob, until: str | None = None) -> StoredJob:
    """Gives a wake a new lifetime from now, even if it has expired.

    If it has used up its `max_fires`, it gets as many firings again.
    """
    if stored.job.schedule.kind == "once":
        raise BadInput("a one-time wake has no lifetime", "Add a new wake.")
    ends: Entry = {"expires": until or _default_renewal(context, stored.job)}
    limit = stored.job.until.max_fires
    if limit and stored.fires >= limit:
        ends["max_fires"] = stored.fires + limit
    renewed = jobs.update_job(context, stored.job.id, {"until": ends})
    if renewed.state == "completed":
        raise BadInput("this wake has nothing left to wait for", "Add a new wake.")
    return renewed


def _default_renewal(context: Context, job: Job) -> str:
    """When a wake expires after a renewal that names no time. That is never sooner than before."""
    if job.until.expires == "never":
        return "never"
    end = lifetime_end(context, context.store.now())
    return max(end, job.expires or end).isoformat()


def set_off(context: Context, chat: str, off: bool, until: datetime | None = None) -> ChatState:
    """Turns a chat's wakes off or on. With `until`, they come on again by themselves."""
    context.store.chats.set_off(context.profile.name, chat, off, until)
    return chat_state(context, chat)


def chat_state(context: Context, chat: str) -> ChatState:
    """Whether the chat's wakes are off, how many it has, and how much of today's quota they have used."""
    settings = context.profile.settings
    today = context.store.now().astimezone(settings.zone).date()
    conversation = context.store.chats.conversation(context.profile.name, chat, today)
    active = [
        stored for stored in list_wakes(context, chat) if stored.state != "paused" and not stored.is_over
    ]
    return ChatState(
        chat=shown_target(chat),
        off=conversation.off,
        off_until=conversation.off_until.astimezone(settings.zone) if conversation.off_until else None,
        wakes=len(active),
        wakes_today=conversation.wakes_today,
        max_wakes_per_day=settings.pulse.max_wakes_per_day,
    )


def ledger(context: Context, chat: str | None, limit: int, job_id: str | None = None) -> list[dict[str, Any]]:
    """Every firing of a wake and what became of it, newest first."""
    runs, profile = context.store.runs, context.profile.name
    if job_id:
        return [ledger_entry(run) for run in runs.newest(profile, job_id, limit)]
    return [ledger_entry(run) for run in runs.of_wakes(profile, chat, limit)]


def ledger_entry(run: Run) -> dict[str, Any]:
    """One firing of a wake: what the agent responded, and what became of its message."""
    response: dict[str, Any] = {"outcome": None, "notify": None, "summary": None}
    if run.response:
        response = run.response.model_dump()
    delivery_status = None
    reason = run.reason
    if run.deliveries:
        delivery_status = run.deliveries[-1].status
        reason = reason or run.deliveries[-1].reason
    if not reason and run.status == "queued":
        reason = "waiting for a gap in the chat"
    return {
        "run_id": run.id,
        **run.model_dump(mode="json", include={"job_id", "job_name", "scheduled_at", "status", "deliveries"}),
        "chat": shown_target(run.job.chat or ""),
        **response,
        "delivery": delivery_status,
        "reason": reason or None,
    }
