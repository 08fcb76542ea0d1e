"""The part of a job that the scripts act on."""

import json
import math

from wakeline.model.capabilities import needs_of
from wakeline.model.catch_up import MAX_LATE_RUNS
from wakeline.model.chats import conversation_id, turns_id
from wakeline.model.jobs import Job
from wakeline.model.messages import digest
from wakeline.schedules import Watch
from wakeline.store.keys import broker_queue

_MAX_REMINDERS_A_DAY = 6


def policy_of(job: Job) -> str:
    policy: dict[str, object] = {
        # Format 1 called this `queue`. Without that name, a service of 0.1.0 can publish and claim nothing.
        "broker_queue": broker_queue(job.queue, job.pool),
        "kind": job.kind,
        "overlap": job.overlap,
        "most_late": job.catch_up == "all" and MAX_LATE_RUNS,
        "retries": job.retries,
        "retry_delay": round(job.retry_delay * 1000),
        "timeout": round(job.timeout * 1000),
        "limit": job.run_limit or 0,
        "asks_model": job.asks_model,
        "pause_after": job.failure_limit,
    }
    if needs := needs_of(job):
        policy["needs"] = needs
    chat = job.chat or ""
    if job.traits.is_wake:
        policy |= {"wake": True, "talk": conversation_id(chat), "turns": turns_id(chat)}
        policy |= {"reminder": _is_reminder(job), "until_done": job.until.done}
    elif job.traits.answers_person:
        # A slash command calls no model, so it need not wait for the chat.
        policy |= {"transcript": conversation_id(chat)} | (
            {"talk": conversation_id(chat)} if job.asks_model else {}
        )

    if isinstance(watch := job.schedule, Watch):
        policy["trigger"] = _trigger_digest(job, watch)
        if watch.kind == "event":
            policy["listens"] = f"event:{watch.subject}"
        elif watch.kind == "silence":
            policy |= {"listens": f"silence:{conversation_id(chat)}", "silence": (watch.seconds or 0) * 1000}
        else:
            policy["checked_by"] = job.queue
    return json.dumps(policy)


def _trigger_digest(job: Job, watch: Watch) -> str:
    """When this changes, the watcher's baseline is dropped."""
    left_out = {"display", "every"}
    # An option that came after 0.1.0 counts only when it is set, so that older watchers keep their digest.
    if watch.attribute is None:
        left_out.add("attribute")
    return digest(watch.model_dump_json(exclude=left_out), job.cwd, job.queue)


def _is_reminder(job: Job) -> bool:
    """Set by the user for a given time, so no quota drops it."""
    schedule = job.schedule
    clock = schedule.expr.split()[:2] if schedule.kind == "cron" else ["*"]
    times = math.prod(field.count(",") + 1 for field in clock)
    at_set_times = times <= _MAX_REMINDERS_A_DAY and not set("*/-") & set("".join(clock))
    # One that the agent makes in a turn was asked for there.
    asked_for = job.made_by in (None, turns_id(job.chat or ""))
    return asked_for and (schedule.kind == "once" or at_set_times)
