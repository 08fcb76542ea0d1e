"""Turns OpenClaw's jobs into drafts of Wakeline's jobs.

OpenClaw writes field names in camel case. They are lower-cased when they are read, so `jobId` is `jobid` here.
"""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from console.moving_in.importers.drafts import Draft, Drafts, drafts_of
from console.moving_in.importers.openclaw_targets import target_of
from console.moving_in.importers.values import fields_of, flag, job_id, job_name, number, text, words
from wakeline.access.programs import SESSION_VARIABLES
from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import field_name
from wakeline.model.entries import Entry
from wakeline.operations.context import Context
from wakeline.schedules.cron.dialects import to_debian_cron

# Fields that cause no warning, because they are imported or can be dropped with no loss.
_KNOWN_FIELDS = {
    "id",
    "jobid",
    "name",
    "displayname",
    "description",
    "enabled",
    "schedule",
    "payload",
    "delivery",
    "exec",
    "sessiontarget",
    "sessionkey",
    "wakemode",  # whether a wake waits for the next heartbeat; ours waits only for a pause in its chat
    "agentid",
    "agent",
    "deleteafterrun",
    "state",
    "status",
    "createdatms",
    "updatedatms",
    "nextrunatms",
    "lastrunatms",
    "lastrunstatus",
    "configrevision",
}
_PAYLOAD_FIELDS = ("kind", "timeoutseconds", "deliver", "channel", "provider", "to", "besteffortdeliver")
_COMMAND_FIELDS = ("argv", "cwd", "env", "input")
_TURN_FIELDS = ("message", "text", "model", "toolsallow")
# Our toolset for each of OpenClaw's tools.
_TOOLSETS = {
    **dict.fromkeys(("exec", "bash", "process", "group:runtime"), "terminal"),
    **dict.fromkeys(("read", "write", "edit", "apply_patch", "group:fs"), "file"),
    **dict.fromkeys(("web_fetch", "web_search", "group:web"), "web"),
    **dict.fromkeys(("memory_search", "memory_get", "group:memory"), "memory"),
}
# If a schedule names no kind, the kind follows from which of these fields it has.
_SCHEDULE_KINDS = {
    "at": "at",
    "atms": "at",
    "everyms": "every",
    "ms": "every",
    "expr": "cron",
    "cron": "cron",
}
_MAX_TIMEOUT = 30 * 86400
_EPOCH = datetime.fromtimestamp(0, UTC)


def is_openclaw_entry(value: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    fields = {field_name(name): item for name, item in value.items()}
    if fields.keys() & {"payload", "sessiontarget", "exec"}:
        return True
    schedule = fields.get("schedule")
    return isinstance(schedule, Mapping) and text(schedule.get("kind")).lower() in ("at", "every")


def agent_of(fields: Entry) -> str:
    return text(fields.get("agentid") or fields.get("agent")).lower()


@dataclass(frozen=True)
class OpenClawJobs:
    """Reads an OpenClaw job file for one profile."""

    context: Context
    workspace: Path | None = None  # where the agent's commands ran
    # Only a migration sets the fields below, since a plain import does not read the home's settings.
    migrating: bool = False
    sandboxed: bool = False
    variables: tuple[str, ...] = ()
    model_name: Callable[[str, Draft], str] = lambda name, _: name

    def read(self, values: list[object], where: str) -> Drafts:
        return drafts_of(values, where, self._fill)

    def _fill(self, fields: Entry, draft: Draft) -> None:
        payload = fields_of(fields.get("payload"))
        if not payload and "exec" in fields:
            payload = {"kind": "command", "argv": ["sh", "-lc", fields["exec"]]}
        draft.entry = {
            "id": job_id(fields.get("id") or fields.get("jobid")),
            "name": job_name(fields.get("name")),
            "description": text(fields.get("description")) or None,
            "enabled": flag(fields.get("enabled", True), "enabled"),
            **_schedule(fields, draft),
        }
        self._fill_action(fields, payload, draft)
        if "timeoutseconds" in payload:
            seconds = number(payload["timeoutseconds"], "payload.timeoutSeconds")
            draft.entry["timeout"] = min(seconds or _MAX_TIMEOUT, _MAX_TIMEOUT)  # 0 stands for no limit
        draft.entry["deliver"] = target_of(fields, payload, draft, self.context.platforms.names())
        agent = agent_of(fields)
        if agent not in ("", "main") and not self.migrating:
            draft.warnings.append(
                f"agentId: not honoured, so the job of agent {quoted(agent)} joins this profile. "
                "`wakeline migrate openclaw` gives each agent a profile of its own."
            )
        draft.warn_of_ignored(fields, _KNOWN_FIELDS)

    def _fill_action(self, fields: Entry, payload: Entry, draft: Draft) -> None:
        kind = _payload_kind(payload)
        said = payload.get("message") or payload.get("text")
        if kind == "command":
            self._fill_command(payload, draft)
        elif kind == "systemevent":
            draft.entry |= {"kind": "wake", "note": said, "session": _session(fields)}
            if fields_of(draft.entry["schedule"]).get("kind") != "once":
                draft.entry["until"] = "never"
            self._fill_model(payload, draft)
            self._fill_tools(payload, draft)
        elif kind == "agentturn":
            draft.entry |= {"kind": "prompt", "prompt": said}
            self._fill_model(payload, draft)
            if text(fields.get("sessiontarget")).lower() not in ("", "isolated"):
                draft.warnings.append("sessionTarget: not honoured, so each run starts with a fresh context.")
            self._fill_tools(payload, draft)
        else:
            cause = "the job has nothing to run"
            if kind:
                cause = f"Wakeline cannot run a {quoted(payload['kind'])} job"
            raise BadInput(cause, "It takes agentTurn, systemEvent and command.", field="payload")
        own_fields = _COMMAND_FIELDS if kind == "command" else _TURN_FIELDS
        draft.warn_of_ignored(payload, (*_PAYLOAD_FIELDS, *own_fields), "payload.")

    def _fill_model(self, payload: Entry, draft: Draft) -> None:
        model = text(payload.get("model"))
        if model:
            draft.entry["model"] = self.model_name(model, draft)

    def _fill_tools(self, payload: Entry, draft: Draft) -> None:
        """Sets the agent's toolsets. If it ran commands or touched files on the host, the job goes there too."""
        has_shell = True
        tools = words(payload.get("toolsallow"))
        if tools and "*" not in tools:
            toolsets = list(dict.fromkeys(_TOOLSETS[tool] for tool in tools if tool in _TOOLSETS))
            draft.entry["toolsets"] = toolsets
            has_shell = "terminal" in toolsets or "file" in toolsets
            missing = [tool[:60] for tool in tools if tool not in _TOOLSETS]
            if missing:
                draft.warnings.append(
                    f"payload.toolsAllow: Wakeline's agent has no {', '.join(missing[:20])}."
                )
        if has_shell and not self.sandboxed:
            draft.entry |= self._on_the_host(None)

    def _fill_command(self, payload: Entry, draft: Draft) -> None:
        command = payload.get("argv")
        if not isinstance(command, list) or not all(isinstance(word, str) for word in command):
            raise BadInput(
                "it is not a list of words", 'Write it like ["sh", "-lc", "date"].', field="payload.argv"
            )
        stdin = payload.get("input")
        if stdin:
            command = f"printf %s {shlex.quote(str(stdin))} | {shlex.join(command)}"
        cwd = text(payload.get("cwd"))
        draft.warn_of_windows_path("cwd", cwd)
        draft.entry |= {"kind": "shell", "command": command, "silent": False, "timeout": 600}
        draft.entry |= {"env": payload.get("env"), **self._on_the_host(cwd)}

    def _on_the_host(self, cwd: str | None) -> Entry:
        """The fields that make a job run as it did under OpenClaw: on the host, by default in the workspace."""
        if not cwd and self.workspace:
            cwd = str(self.workspace)
        return {
            "runtime": "host",
            "keep_children": True,
            "cwd": cwd or None,
            "env_allowlist": list(dict.fromkeys([*SESSION_VARIABLES, *self.variables]))[:256],
        }


def _payload_kind(payload: Entry) -> str:
    kind = text(payload.get("kind")).lower()
    if kind:
        return kind
    if "message" in payload:
        return "agentturn"
    if "text" in payload:
        return "systemevent"
    return ""


def _session(fields: Entry) -> str | None:
    """The OpenClaw conversation that a wake continues. It matters only with `provider: openclaw`."""
    key = text(fields.get("sessionkey"))
    if not key:
        agent = agent_of(fields)
        key = f"agent:{agent}:main" if agent else "main"
    if not re.fullmatch(r"[!-~]{1,256}", key):
        return None
    return key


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
    draft.warn_of_ignored(schedule, ("kind", "tz", "anchorms", *_SCHEDULE_KINDS), "schedule.")
    kind = text(schedule.get("kind")).lower()
    if not kind:
        kind = next((_SCHEDULE_KINDS[name] for name in schedule if name in _SCHEDULE_KINDS), "")
    entry: Entry = {"tz": text(schedule.get("tz")) or None}
    if kind == "cron":
        expr = text(schedule.get("expr") or schedule.get("cron"))
        return entry | {"schedule": to_debian_cron(expr, "first", draft.warnings)}
    if kind == "at":
        return entry | _one_shot(schedule, state)
    if kind == "every":
        return entry | {"schedule": _interval(schedule, fields, draft)}
    fix = "It takes at, every and cron. For the end of a process or a command's output, use a watcher."
    raise BadInput(f"Wakeline has no schedule of kind {quoted(kind)}", fix, field="schedule")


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
