"""Turns an entry into a `Job`. An entry is a job as users write it: a dict from flags, a form, a request or a file.

This is the one place where a job's input is normalised.
"""

import json
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.common.fields import Fields, Flag, named_fields, validated
from wakeline.model.jobs import MAX_JOB_BYTES, Job
from wakeline.model.kinds import USER_KINDS
from wakeline.model.messages import digest
from wakeline.schedules import parse_moment, parse_zone, read_schedule
from wakeline.schedules.inbound.reading import inbound_kind
from wakeline.schedules.watch.parts import with_checked

Entry = dict[str, Any]

# Printed with a job, here or by Hermes, but not part of its definition.
STATE_FIELDS = frozenset(
    "enabled state fires failures profile source created_at updated_at next_run_at last_run_id last_run_at "  # noqa: SIM905
    "last_success_at last_status last_error last_delivery_error paused_at paused_reason schedule_display "
    "trouble chat paused_until paused_by_all own_pause_until muted_until applied_from".split()
)
# An update of one of these fields changes only the parts that it names.
_MERGED_PART_BY_PART = ("env", "until", "budget")
_MAX_DEFAULT_NAME = 40


def read_entry(value: object) -> Entry:
    """A mapping as an entry: its keys are spelt as the fields are, and its nulls are dropped."""
    if not isinstance(value, Mapping):
        raise BadInput(f"{quoted(value)} is not a job", "Write a job as a group of `name: value` fields.")
    return {name: item for name, item in named_fields(value).items() if item is not None}


def build_job(entry: Entry, zone: ZoneInfo, now: datetime, default_id: str | None = None) -> Job:
    """The job that an entry describes. `zone` is for an entry that names none."""
    fields = {name: item for name, item in entry.items() if name not in STATE_FIELDS}
    checked = fields.pop("checked", None)  # it belongs to the watcher, but may stand beside it
    _check_field_names(fields)
    zone = _zone(fields, zone)
    kind = kind_of(fields)
    reading = read_schedule(fields["schedule"], zone, now)
    zone = reading.zone or zone
    origin = _origin(fields.get("origin"))
    default_target = "origin" if origin else "local"
    fields |= {
        "id": str(fields.get("id", "")).strip() or default_id or secrets.token_hex(6),
        "kind": kind,
        "name": _name(fields, kind),
        "tz": zone.key,
        "schedule": reading.schedule,
        "until": _until(fields.get("until"), zone, now),
        "repeat": _repeat(fields.get("repeat")),
        "origin": origin,
        "deliver": fields.get("deliver") or default_target,
    }
    if checked is not None:
        fields["schedule"] = with_checked(reading.schedule, checked)
    defaults = _kind_defaults(kind)
    if _always_sends(fields):
        defaults |= {"silent": False, "dedup": "off"}
    job = validated(Job, defaults | fields)
    if len(job.stored().encode()) > MAX_JOB_BYTES:
        raise BadInput(f"the job is over {MAX_JOB_BYTES // 1024} KiB", "Move its long parts into a script.")
    return job


def id_of(entry: Entry) -> str:
    """The entry's id. Without one, it gets a hash of its name or its fields, which is the same at each reading."""
    if entry.get("id") not in (None, ""):
        return str(entry["id"]).strip()
    identity = entry.get("name") or json.dumps(
        {k: v for k, v in entry.items() if k != "enabled"}, sort_keys=True
    )
    return digest(str(identity).strip())[:12]


def merged_entry(job: Job, changes: Entry) -> Entry:
    """The entry for a job with some fields changed. None puts a field back to its default, or removes a variable."""
    entry = job.as_entry()
    given = read_entry(changes)
    kind = _kind_after(job, given)
    if kind != job.kind:
        entry = _with_other_kind(entry, job.kind, kind)
    if _always_sends(given):
        # `always_send` has other defaults for these two, which apply unless the owner chose a value.
        for name in ("silent", "dedup"):
            if entry.get(name) == _kind_defaults(kind)[name]:
                del entry[name]
    changes = dict(changes)
    for name in _MERGED_PART_BY_PART:
        if isinstance(changes.get(name), Mapping):
            parts = entry.get(name, {}) | changes[name]
            changes[name] = {part: value for part, value in parts.items() if value is not None}
    return read_entry(entry | changes)


def kind_of(fields: Entry) -> str:
    """The entry's `kind`, or else the kind that its other fields imply."""
    if "kind" in fields:
        kind = str(fields["kind"]).strip().lower()
        if kind not in USER_KINDS:
            fix = suggestion(kind, USER_KINDS) or f"Use one of {', '.join(USER_KINDS)}."
            raise BadInput(f"{quoted(fields['kind'])} is not a kind of job", fix, field="kind")
        return kind
    if fields.get("note") and not any(fields.get(name) for name in ("prompt", "command", "text")):
        return "wake"
    if fields.get("prompt") or fields.get("skills"):
        return "prompt"
    for kind, traits in USER_KINDS.items():
        if not traits.uses_model and fields.keys() & traits.fields[:1]:
            return kind
    if inbound_kind(fields.get("schedule")) == "ping":
        return "ping"
    raise BadInput(
        "the job has nothing to run", "Give `prompt`, `command`, `script` or `text`.", field="command"
    )


def _check_field_names(fields: Entry) -> None:
    unknown = fields.keys() - Job.model_fields.keys()
    if unknown:
        name = min(unknown)
        fix = suggestion(name, [*Job.model_fields, "enabled"]) or "docs/reference/fields.md lists the fields."
        if name in ("timezone", "time_zone", "zone"):
            fix = "Did you mean 'tz'?"
        if fields.keys() & {"no_agent", "payload"}:
            fix = "This is a job of Hermes or OpenClaw. Keep its file elsewhere, and use `wakeline cron import`."
        raise BadInput("there is no such field", fix, field=name[:80])
    if "schedule" not in fields:
        raise BadInput("it is missing", "Add one, such as `every 1h` or `0 9 * * *`.", field="schedule")


def _kind_defaults(kind: str) -> Entry:
    """The defaults that depend on the kind. They are written into the job."""
    traits = USER_KINDS[kind]
    return {
        "silent": traits.silent,
        "timeout": traits.timeout,
        "format": traits.format,
        "dedup": traits.dedup,
    }


def _kind_after(job: Job, changes: Entry) -> str:
    """An update changes a job's kind if it names a kind, or gives the action of another kind."""
    all_actions = {traits.fields[0] for traits in USER_KINDS.values() if traits.fields}
    other_actions = all_actions - set(USER_KINDS[job.kind].fields)
    if "kind" in changes or changes.keys() & other_actions:
        return kind_of(changes)
    return job.kind


def _with_other_kind(entry: Entry, old_kind: str, new_kind: str) -> Entry:
    """Drops the fields that only the old kind has, and the values that were only its defaults."""
    dropped = set(USER_KINDS[old_kind].fields) - set(USER_KINDS[new_kind].fields)
    dropped.update(name for name, default in _kind_defaults(old_kind).items() if entry[name] == default)
    kept = {name: value for name, value in entry.items() if name not in dropped}
    return kept | {"kind": new_kind}


class _AlwaysSend(Fields):
    """Reads this one field before the rest of the job, because it changes the defaults of others."""

    always_send: Flag = False


def _always_sends(fields: Entry) -> bool:
    return validated(_AlwaysSend, {"always_send": fields.get("always_send")}).always_send


def _zone(fields: Entry, default: ZoneInfo) -> ZoneInfo:
    name = fields.get("tz")
    if not name and isinstance(fields["schedule"], Mapping):
        name = fields["schedule"].get("tz")
    if name:
        return parse_zone(name)
    return default


def _name(fields: Entry, kind: str) -> object:
    """The given name, else the id, else the start of the action on one line."""
    name = fields.get("name") or fields.get("id")
    if name and isinstance(name, str):
        return name.strip()
    if name:
        return name
    if not USER_KINDS[kind].fields:
        return kind
    action = fields.get(USER_KINDS[kind].fields[0]) or fields.get("skills", "")
    if isinstance(action, list | tuple):
        action = " ".join(map(str, action))
    start = "".join(character if character.isprintable() else " " for character in str(action)[:200])
    one_line = " ".join(start.split())
    return one_line[:_MAX_DEFAULT_NAME].strip() or kind


def _origin(value: object) -> object:
    """An origin that names no chat counts as none. A bare word, such as "cli", is one of those."""
    if isinstance(value, str):
        platform, _, chat = value.partition(":")
        return {"platform": platform, "chat_id": chat} if chat else None
    if not isinstance(value, Mapping):
        return value
    if not value.get("chat_id"):
        return None
    return {name: value.get(name) or None for name in ("platform", "chat_id", "thread_id")}


def _repeat(value: object) -> object:
    """Also reads Hermes's forms: `{times: N, completed: M}` and `forever`."""
    if isinstance(value, Mapping) and value.keys() <= {"times", "completed"}:
        return value.get("times")
    if str(value).strip().lower() == "forever":
        return None
    return value


def _until(value: object, zone: ZoneInfo, now: datetime) -> Entry | None:
    """`until` as a mapping, with its time resolved. A value that is no mapping stands for `expires`."""
    if value is None:
        return None
    if not isinstance(value, Mapping):
        value = {"expires": value}
    until = named_fields(value)
    expires = until.get("expires")
    if expires is None:
        return until
    word = str(expires).strip().lower()
    if word == "done":
        return until | {"expires": None, "done": True}
    if word == "never":
        return until | {"expires": word}
    try:
        return until | {"expires": parse_moment(expires, zone, now)}
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field="until.expires") from None
