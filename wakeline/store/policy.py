"""Works out a job's policy: the few facts about it that the Lua scripts act on. hash_fields.py describes them."""

import json
import math

from wakeline.model.capabilities import needs_of
from wakeline.model.catch_up import MAX_LATE_RUNS
from wakeline.model.chats import conversation_id, turn_job_id
from wakeline.model.jobs import Job
from wakeline.model.messages import digest
from wakeline.schedules import Watch
from wakeline.schedules.calendars.as_rules import calendar_of_rules
from wakeline.schedules.watch.reading_options import READING_OPTIONS
from wakeline.store.keys import broker_queue

_MAX_REMINDERS_A_DAY = 6


def policy_of(job: Job) -> str:
    """The job's policy, in JSON."""
    policy: dict[str, object] = {
        # Format 1 called this `queue`. The new name keeps a service of 0.1.0 from publishing or claiming any run.
        "broker_queue": broker_queue(job.queue, job.pool),
        "kind": job.kind,
        "overlap": job.overlap,
        "most_late": MAX_LATE_RUNS if job.catch_up == "all" else False,
        "retries": job.retries,
        "retry_delay": round(job.retry_delay * 1000),
        "timeout": round(job.timeout * 1000),
        "limit": job.run_limit or 0,
        "asks_model": job.traits.uses_model,
        "pause_after": job.failure_limit,
    }
    needs = needs_of(job)
    if needs:
        policy["needs"] = needs
    if job.lock:
        policy["lock"] = job.lock
    if job.earlier_jobs:
        policy["after"] = job.earlier_jobs
    policy |= _conversation_fields(job)
    if isinstance(job.schedule, Watch):
        policy |= _watcher_fields(job, job.schedule)
    return json.dumps(policy)


def _conversation_fields(job: Job) -> dict[str, object]:
    chat = job.chat or ""
    if job.traits.is_wake:
        return {
            "wake": True,
            "talk": conversation_id(chat),
            "turns": turn_job_id(chat),
            "reminder": _is_reminder(job),
            "until_done": job.until.done,
        }
    if not job.traits.answers_person:
        return {}
    fields: dict[str, object] = {"transcript": conversation_id(chat)}
    # A slash command calls no model, so it need not wait until the conversation is free.
    if job.traits.uses_model:
        fields["talk"] = conversation_id(chat)
    return fields


def _watcher_fields(job: Job, watch: Watch) -> dict[str, object]:
    fields: dict[str, object] = {"trigger": _trigger_digest(job, watch)}
    if watch.kind == "event":
        fields["listens"] = f"event:{watch.subject}"
    elif watch.kind == "silence":
        fields["listens"] = f"silence:{conversation_id(job.chat or '')}"
        fields["silence"] = (watch.seconds or 0) * 1000
    else:
        fields["checked_by"] = job.queue
    return fields


def _trigger_digest(job: Job, watch: Watch) -> str:
    """A digest of what the watcher looks at. When it changes, the watcher's baseline is dropped."""
    if watch.has_items:
        return "items"  # each source has its own part of the baseline, so an edit need not drop the others'
    left_out = {
        "display",
        "every",
        "checked",
        "items",
        "before",
        "user",
        "password",
        "sender",
        "mail_subject",
    }
    # An option that came after 0.1.0 counts only when it is set, so that older watchers keep their digest.
    left_out.update(name for name in ("attribute", *READING_OPTIONS) if getattr(watch, name) is None)
    return digest(watch.model_dump_json(exclude=left_out), job.cwd, job.queue)


def _is_reminder(job: Job) -> bool:
    """Whether the user asked for this wake at given times. The daily quota never skips such a wake."""
    # A wake that the agent made in a turn of the chat was asked for there.
    asked_for = job.made_by in (None, turn_job_id(job.chat or ""))
    if not asked_for:
        return False
    if job.schedule.kind == "cron":
        return _lists_a_few_times(job.schedule.expr)
    if job.schedule.kind == "rrule":
        calendar = calendar_of_rules(job.schedule)
        return calendar is not None and len(calendar.times) <= _MAX_REMINDERS_A_DAY
    return job.schedule.kind == "once"


def _lists_a_few_times(cron: str) -> bool:
    """Whether the minute and the hour are plain lists of values, as in `0 9,17 * * *`, that give few times a day."""
    clock = cron.split()[:2]
    if any(sign in field for field in clock for sign in "*/-"):
        return False
    times_a_day = math.prod(len(field.split(",")) for field in clock)
    return times_a_day <= _MAX_REMINDERS_A_DAY
