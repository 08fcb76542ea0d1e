"""Reads when an OpenClaw job runs: its schedule, its active hours, and the script that is its condition."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from console.moving_in.importers.drafts import Draft, is_set
from console.moving_in.importers.values import fields_of, list_of, number, text
from console.moving_in.importers.watching import watch_on_schedule
from wakeline.common.errors import BadInput, quoted
from wakeline.model.entries import Entry
from wakeline.schedules import machine_zone
from wakeline.schedules.cron.dialects import to_debian_cron

# If a schedule names no kind, the kind follows from which of these fields it has.
_SCHEDULE_KINDS = {
    "at": "at",
    "atms": "at",
    "everyms": "every",
    "ms": "every",
    "expr": "cron",
    "cron": "cron",
}
_KNOWN_FIELDS = (
    *_SCHEDULE_KINDS,
    *("kind", "tz", "anchorms", "staggerms", "command", "cwd", "mode", "match", "batchms", "maxbatchbytes"),
)
_EPOCH = datetime.fromtimestamp(0, UTC)
_MAX_JITTER = 12 * 3600
_MAX_SCRIPT = 4000
# The one condition that is a watcher: it runs a fixed command, and fires if the output differs from the last. A space
# in this pattern stands for any white space.
_FIRES_ON_CHANGE = re.compile(
    r"""const (?P<result>\w+) = await (?:exec\(|tools\.call\( ["']exec["'] ,) \{ command : """
    r"""(?P<quote>["'])(?P<command>(?:\\["'\\]|(?!(?P=quote))[^\\\n])*)(?P=quote) ,? \} \) ; """
    r"""const (?P<seen>\w+) = String\( (?P=result)(?:\??\.result\??\.details)?\??\.aggregated \?\? (?:''|"") \)"""
    r"""(?:\.trim\(\))? ; (?:json\(|return) \{ fire : (?P=seen) !== trigger\.state\?\.(?P=seen) , """
    r"""(?:message : (?:`[^`]*`|'[^']*'|"[^"]*"|\w+) , )?state : \{ (?P=seen) \} ,? \} \)? ;?""".replace(
        " ", r"\s*+"
    )
)


def fill_timing(fields: Entry, draft: Draft, user_zone: str) -> None:
    """Sets the entry's `schedule`, and what goes with it. `user_zone` is the agent's `userTimezone`, if known."""
    draft.entry |= _schedule(fields, draft)
    draft.entry["tz"] = draft.entry.get("tz") or text(fields.get("timezone") or fields.get("tz")) or None
    if "activehours" in fields:
        _fill_active_hours(fields_of(fields["activehours"]), draft, user_zone)


def fill_trigger(trigger: object, draft: Draft, *, may_run_commands: bool) -> None:
    """Makes a watcher of a job's condition, or holds the job."""
    fields = fields_of(trigger)
    script = text(fields.get("script"))
    found = _FIRES_ON_CHANGE.fullmatch(script) if len(script) <= _MAX_SCRIPT else None
    if not found or not may_run_commands:
        draft.hold(
            "trigger: it ran only when a condition held. Wakeline cannot run that JavaScript, so it would run every "
            'time. Give it a watcher in its place: `cron update JOB --schedule "command CMD"`.'
        )
        return
    command = re.sub(r"\\(.)", r"\1", found["command"])
    # The script saw both streams, whatever the exit code.
    watch_on_schedule(draft, {"kind": "command", "command": f"({command}\n) 2>&1 || true"}, "trigger")
    if is_set(fields.get("once")):
        draft.entry["repeat"] = 1
    draft.hold_for_unknown(fields, ("script", "once"), "trigger.")


def _fill_active_hours(hours: Entry, draft: Draft, user_zone: str) -> None:
    draft.hold_for_unknown(hours, ("start", "end", "timezone"), "activeHours.")
    start, end = text(hours.get("start")), text(hours.get("end"))
    if (start, end) == ("00:00", "24:00"):
        return
    if start == end or not all(re.fullmatch(r"\d\d?:\d\d", edge) for edge in (start, end)):
        draft.hold(
            "activeHours: they are no span of the day. Set one with `cron update JOB --active-hours SPAN`."
        )
        return
    zone = text(hours.get("timezone")) or "user"
    zone = {"user": user_zone, "local": ""}.get(zone, zone)
    entry = draft.entry
    entry["active_hours"] = f"{start}-{end}"
    if not isinstance(entry["schedule"], str):  # only a cron expression depends on the job's zone
        entry["tz"] = zone or None
        return
    own_zone = entry["tz"] or machine_zone().key
    if (zone or machine_zone().key).removeprefix("Etc/") != own_zone.removeprefix("Etc/"):
        draft.hold(
            "activeHours: they are in another zone than its schedule, and a job has only one. "
            "Give them in the schedule's zone: `cron update JOB --active-hours SPAN`."
        )


def _moment(value: object, name: str) -> str:
    """An ISO time, from milliseconds since 1970 or from an ISO time. One with no offset is taken as UTC."""
    try:
        if re.fullmatch(r"[0-9.]+", text(value)):
            return (_EPOCH + timedelta(milliseconds=number(value, name))).isoformat()
        moment = datetime.fromisoformat(text(value))
    except (ValueError, OverflowError):
        raise BadInput(
            f"{quoted(value)} is not a time", "Write it like 2027-07-01T09:00:00Z.", field=name
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()


def _schedule(fields: Entry, draft: Draft) -> Entry:
    """The entry's `schedule`, and the `tz` and `state` that follow from it."""
    given = fields.get("schedule")
    if isinstance(given, str):
        return {"schedule": to_debian_cron(given, "first", draft.warnings)}
    if not isinstance(given, Mapping):
        return {"schedule": given}
    schedule = fields_of(given)
    state = fields_of(fields.get("state"))
    draft.hold_for_unknown(schedule, _KNOWN_FIELDS, "schedule.")
    kind = text(schedule.get("kind")).lower()
    if not kind:
        kind = next((_SCHEDULE_KINDS[name] for name in schedule if name in _SCHEDULE_KINDS), "")
    entry: Entry = {"tz": text(schedule.get("tz")) or None}
    if kind == "cron":
        expr = text(schedule.get("expr") or schedule.get("cron"))
        entry["jitter"] = _jitter(schedule)
        return entry | {"schedule": to_debian_cron(expr, "first", draft.warnings)}
    if kind == "at":
        return entry | _one_shot(schedule, state)
    if kind == "every":
        return entry | {"schedule": _interval(schedule, fields, draft)}
    if kind == "on-exit":
        return entry | _on_exit(schedule, draft)
    if kind == "stream":
        return entry | {"schedule": _stream(schedule, draft)}
    if not kind:
        raise BadInput("it names no kind", "Give at, every or cron.", field="schedule")
    return entry | {
        "schedule": _only_by_hand(draft, f"schedule: the kind {quoted(kind)} is not carried over.")
    }


def _jitter(schedule: Entry) -> float | None:
    seconds = number(schedule.get("staggerms", 0), "schedule.staggerMs") // 1000
    if seconds < 2:  # a shorter jitter would delay nothing
        return None
    return min(seconds, _MAX_JITTER)


def _only_by_hand(draft: Draft, cause: str) -> str:
    draft.hold(
        f'{cause} It runs only by hand until you give it a schedule: `cron update JOB --schedule "command CMD"`.'
    )
    return "manual"


def _on_exit(schedule: Entry, draft: Draft) -> Entry:
    """OpenClaw starts a command, and runs the job once that has ended in any way. Here a second job runs it."""
    command = text(schedule.get("command"))
    if not command:
        raise BadInput("it is missing", "Give the command to wait for.", field="schedule.command")
    draft.before = {
        "kind": "shell",
        "name": f"{(draft.entry['name'] or 'A job')[:150]}: the command that it waits for",
        "schedule": "every 5s",  # a one-time job's time would pass while it waits for its activation
        "repeat": 1,
        "command": f'({command}\n) 2>&1; echo "Exit code $?"',
        "cwd": text(schedule.get("cwd")),
        "timeout": "30d",
    }
    draft.warnings.append(
        "schedule: for on-exit, a second job starts the command anew, and this one follows it."
    )
    return {"schedule": None, "repeat": 1}


def _stream(schedule: Entry, draft: Draft) -> object:
    """A stream that follows one file is a file watcher."""
    *program, path = [text(word) for word in list_of(schedule.get("command"))] or [""]
    if not re.fullmatch(r"tail( -n ?0)? -[Ff]( -n ?0)?", " ".join(program)) or not path.startswith("/"):
        return _only_by_hand(draft, "schedule: a command's stream of lines is not carried over.")
    matching = "."
    if schedule.get("mode") == "match":
        matching = text(schedule.get("match"))
    return {"kind": "file", "path": path, "matching": matching}


def _one_shot(schedule: Entry, state: Entry) -> Entry:
    run_at = _moment(schedule.get("at", schedule.get("atms")), "schedule.at")
    last_status = text(state.get("lastrunstatus") or state.get("laststatus"))
    has_run = last_status == "ok" and "nextrunatms" not in state
    return {"schedule": {"kind": "once", "run_at": run_at}, "state": "completed" if has_run else None}


def _interval(schedule: Entry, fields: Entry, draft: Draft) -> Entry:
    milliseconds = number(schedule.get("everyms", schedule.get("ms")), "schedule.everyMs")
    interval: Entry = {"kind": "interval", "seconds": round(milliseconds / 1000)}
    if milliseconds % 1000:
        draft.warnings.append(f"schedule: the interval is rounded to {interval['seconds']} s.")
    anchor = schedule.get("anchorms", fields.get("createdatms"))
    if anchor:
        interval["anchor"] = _moment(anchor, "schedule.anchorMs")
    return interval
