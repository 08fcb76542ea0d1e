"""Reads a job as users write it, in flags or in a file. This is the one place where it is normalised."""

import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.common.fields import Fields, Flag, named_fields, validated
from wakeline.model.jobs import MAX_JOB_BYTES, Job
from wakeline.model.kinds import USER_KINDS
from wakeline.schedules import parse_moment, parse_schedule, parse_zone

Entry = dict[str, Any]

# Printed with a job, here or by Hermes, but not part of its definition.
STATE_FIELDS = frozenset(
    "enabled state fires failures profile source created_at updated_at next_run_at last_run_id last_run_at "  # noqa: SIM905
    "last_success_at last_status last_error last_delivery_error paused_at paused_reason schedule_display "
    "trouble chat".split()
)
_ACTIONS = "Give `prompt`, `command`, `script` or `text`."


def _defaults(kind: str) -> Entry:
    """Those that depend on the kind. They are written into the job."""
    traits = USER_KINDS[kind]
    return {
        "silent": traits.silent,
        "timeout": traits.timeout,
        "format": traits.format,
        "dedup": traits.dedup,
    }


def read_entry(value: object) -> Entry:
    if not isinstance(value, Mapping):
        raise BadInput(f"{quoted(value)} is not a job", "Write a job as a group of `name: value` fields.")
    return {name: item for name, item in named_fields(value).items() if item is not None}


def build_job(entry: Entry, zone: ZoneInfo, now: datetime, default_id: str | None = None) -> Job:
    """The job that an entry describes. `zone` is for an entry that names none."""
    fields = {name: item for name, item in entry.items() if name not in STATE_FIELDS}
    for name in sorted(fields.keys() - Job.model_fields.keys()):
        fix = suggestion(name, [*Job.model_fields, "enabled"]) or "docs/jobs.md lists the fields."
        if fields.keys() & {"no_agent", "payload"}:
            fix = "This is a job of Hermes or OpenClaw. Keep its file elsewhere, and use `wakeline cron import`."
        raise BadInput("there is no such field", fix, field=name[:80])
    if "schedule" not in fields:
        raise BadInput("it is missing", "Add one, such as `every 1h` or `0 9 * * *`.", field="schedule")

    schedule = fields["schedule"]
    named_zone = fields.get("tz") or (schedule.get("tz") if isinstance(schedule, Mapping) else None)
    zone = parse_zone(named_zone) if named_zone else zone
    kind = kind_of(fields)
    origin = _origin(fields.get("origin"))
    fields |= {
        "id": str(fields.get("id", "")).strip() or default_id or secrets.token_hex(6),
        "kind": kind,
        "name": _name(fields, kind),
        "tz": zone.key,
        "schedule": parse_schedule(schedule, zone, now),
        "until": _until(fields.get("until"), zone, now),
        "repeat": _repeat(fields.get("repeat")),
        "origin": origin,
        "deliver": fields.get("deliver") or ("origin" if origin else "local"),
    }
    defaults = _defaults(kind)
    if _always_sends(fields):
        defaults |= {"silent": False, "dedup": "off"}
    job = validated(Job, defaults | fields)
    if len(job.stored().encode()) > MAX_JOB_BYTES:
        raise BadInput(f"the job is over {MAX_JOB_BYTES // 1024} KiB", "Move its long parts into a script.")
    return job


def merged(job: Job, changes: Entry) -> Entry:
    """The entry for a job with some fields changed. None puts a field back to its default, or removes a variable."""
    entry = job.as_entry()
    actions = {traits.fields[0] for traits in USER_KINDS.values()} - set(USER_KINDS[job.kind].fields)
    given = read_entry(changes)
    kind = kind_of(given) if given.keys() & {"kind", *actions} else job.kind
    if kind != job.kind:
        stale = {
            *USER_KINDS[job.kind].fields,
            *(n for n, usual in _defaults(job.kind).items() if entry[n] == usual),
        }
        entry = {n: v for n, v in entry.items() if n not in stale or n in USER_KINDS[kind].fields} | {
            "kind": kind
        }
    if _always_sends(given):
        # Where these two are only the kind's defaults, they give way as they do in a new job.
        for name in ("silent", "dedup"):
            if entry.get(name) == _defaults(kind)[name]:
                del entry[name]
    for name in ("env", "until", "budget"):
        if isinstance(changes.get(name), Mapping):
            group = entry.get(name, {}) | changes[name]
            changes = changes | {name: {part: value for part, value in group.items() if value is not None}}
    return read_entry(entry | changes)


def kind_of(fields: Entry) -> str:
    if "kind" in fields:
        kind = str(fields["kind"]).strip().lower()
        if kind not in USER_KINDS:
            fix = suggestion(kind, USER_KINDS) or "Use prompt, wake, shell, script or message."
            raise BadInput(f"{quoted(fields['kind'])} is not a kind of job", fix, field="kind")
        return kind
    if fields.get("note") and not any(fields.get(name) for name in ("prompt", "command", "text")):
        return "wake"
    if fields.get("prompt") or fields.get("skills"):
        return "prompt"
    for kind in ("shell", "script", "message"):
        if USER_KINDS[kind].fields[0] in fields:
            return kind
    raise BadInput("the job has nothing to run", _ACTIONS, field="command")


class _AlwaysSend(Fields):
    always_send: Flag = False


def _always_sends(fields: Entry) -> bool:
    return validated(_AlwaysSend, {"always_send": fields.get("always_send")}).always_send


def _name(fields: Entry, kind: str) -> object:
    name = fields.get("name") or fields.get("id")
    if name:
        return name.strip() if isinstance(name, str) else name
    action = fields.get(USER_KINDS[kind].fields[0]) or fields.get("skills", "")
    text = " ".join(map(str, action)) if isinstance(action, list | tuple) else str(action)
    return " ".join("".join(c if c.isprintable() else " " for c in text[:200]).split())[:40].strip() or kind


def _origin(value: object) -> object:
    if isinstance(value, str):
        # A bare word, such as "cli", says where the job was made but names no chat.
        platform, _, chat = value.partition(":")
        return {"platform": platform, "chat_id": chat} if chat else None
    if isinstance(value, Mapping):
        chat_fields = {name: value.get(name) or None for name in ("platform", "chat_id", "thread_id")}
        return chat_fields if chat_fields["chat_id"] else None
    return value


def _repeat(value: object) -> object:
    if isinstance(value, Mapping) and value.keys() <= {"times", "completed"}:
        return value.get("times")
    return None if str(value).strip().lower() == "forever" else value


def _until(value: object, zone: ZoneInfo, now: datetime) -> Entry | None:
    if value is None:
        return None
    until = named_fields(value) if isinstance(value, Mapping) else {"expires": value}
    expires = until.get("expires")
    word = str(expires).strip().lower()
    if word == "done":
        return until | {"expires": None, "done": True}
    if expires is None or word == "never":
        return until | {"expires": expires and word}
    try:
        return until | {"expires": parse_moment(expires, zone, now)}
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field="until.expires") from None
