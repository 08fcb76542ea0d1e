"""OpenClaw's jobs as ours. Its field names are in camel case, and are lower case here."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from console.moving_in.importers.cron_dialects import in_debians_terms
from console.moving_in.importers.drafts import Draft, Drafts, drafts_of
from console.moving_in.importers.openclaw_targets import target_of
from console.moving_in.importers.values import flag, group, job_id, job_name, number, text, words
from wakeline.access.programs import SESSION_VARIABLES
from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import field_name
from wakeline.model.entries import Entry
from wakeline.operations.context import Context

# `wakemode` says whether a wake waits for the next heartbeat. Ours waits only for a pause in its chat.
_READ = {
    *(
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
    ),
    *("sessiontarget", "sessionkey", "wakemode", "agentid", "agent", "deleteafterrun", "state", "status"),
    *("createdatms", "updatedatms", "nextrunatms", "lastrunatms", "lastrunstatus", "configrevision"),
}
_READ_IN_PAYLOAD = ("kind", "timeoutseconds", "deliver", "channel", "provider", "to", "besteffortdeliver")
_TOOLSETS = {
    **dict.fromkeys(("exec", "bash", "process", "group:runtime"), "terminal"),
    **dict.fromkeys(("read", "write", "edit", "apply_patch", "group:fs"), "file"),
    **dict.fromkeys(("web_fetch", "web_search", "group:web"), "web"),
    **dict.fromkeys(("memory_search", "memory_get", "group:memory"), "memory"),
}
_EPOCH = datetime.fromtimestamp(0, UTC)


def is_openclaw_entry(value: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    fields = {field_name(name): item for name, item in value.items()}
    schedule = fields.get("schedule")
    kind = text(schedule.get("kind")).lower() if isinstance(schedule, Mapping) else ""
    return bool(fields.keys() & {"payload", "sessiontarget", "exec"}) or kind in ("at", "every")


def agent_of(fields: Entry) -> str:
    return text(fields.get("agentid") or fields.get("agent")).lower()


@dataclass(frozen=True)
class OpenClawJobs:
    context: Context
    workspace: Path | None = None  # where the agent's commands ran
    # The rest is known only to a migration, which has the home's settings.
    migrating: bool = False
    sandboxed: bool = False
    variables: tuple[str, ...] = ()
    model_name: Callable[[str, Draft], str] = lambda name, _: name

    def read(self, values: list[object], where: str) -> Drafts:
        return drafts_of(values, where, self._fill)

    def _fill(self, fields: Entry, draft: Draft) -> None:
        payload = group(fields.get("payload"))
        if not payload and "exec" in fields:
            payload = {"kind": "command", "argv": ["sh", "-lc", fields["exec"]]}
        draft.entry = {
            "id": job_id(fields.get("id") or fields.get("jobid")),
            "name": job_name(fields.get("name")),
            "description": text(fields.get("description")) or None,
            "enabled": flag(fields.get("enabled", True), "enabled"),
            **_schedule(fields, draft),
        }
        implied = "agentturn" if "message" in payload else "systemevent" if "text" in payload else ""
        kind = text(payload.get("kind")).lower() or implied
        if kind == "command":
            self._fill_command(payload, draft)
        elif kind in ("agentturn", "systemevent"):
            self._fill_turn(fields, payload, draft, wake=kind == "systemevent")
        else:
            cause = (
                f"Wakeline cannot run a {quoted(payload['kind'])} job"
                if kind
                else "the job has nothing to run"
            )
            raise BadInput(cause, "It takes agentTurn, systemEvent and command.", field="payload")
        if "timeoutseconds" in payload:
            # 0 stands for no limit.
            seconds = number(payload["timeoutseconds"], "payload.timeoutSeconds")
            draft.entry["timeout"] = min(seconds or 30 * 86400, 30 * 86400)
        draft.entry["deliver"] = target_of(fields, payload, draft, self.context.platforms.names())
        if (agent := agent_of(fields)) not in ("", "main") and not self.migrating:
            draft.warnings.append(
                f"agentId: not honoured, so the job of agent {quoted(agent)} joins this profile. "
                "`wakeline migrate openclaw` gives each agent a profile of its own."
            )
        draft.not_honoured(fields, _READ)

    def _fill_turn(self, fields: Entry, payload: Entry, draft: Draft, wake: bool) -> None:
        entry, said = draft.entry, payload.get("message") or payload.get("text")
        entry |= {"kind": "wake", "note": said} if wake else {"kind": "prompt", "prompt": said}
        if wake:  # it counts only with `provider: openclaw`
            key, agent = text(fields.get("sessionkey")), agent_of(fields)
            key = key or (f"agent:{agent}:main" if agent else "main")
            entry["session"] = key if re.fullmatch(r"[!-~]{1,256}", key) else None
        if wake and group(entry["schedule"]).get("kind") != "once":
            entry["until"] = "never"
        if model := text(payload.get("model")):
            entry["model"] = self.model_name(model, draft)
        if not wake and text(fields.get("sessiontarget")).lower() not in ("", "isolated"):
            draft.warnings.append("sessionTarget: not honoured, so each run starts with a fresh context.")
        tools = words(payload.get("toolsallow"))
        if tools and "*" not in tools:
            entry["toolsets"] = list(dict.fromkeys(_TOOLSETS[tool] for tool in tools if tool in _TOOLSETS))
            if left := [tool[:60] for tool in tools if tool not in _TOOLSETS]:
                draft.warnings.append(f"payload.toolsAllow: Wakeline's agent has no {', '.join(left[:20])}.")
        if not self.sandboxed and {"terminal", "file"} & set(entry.get("toolsets", ["file"])):
            entry |= self._on_the_host(None)
        draft.not_honoured(payload, (*_READ_IN_PAYLOAD, "message", "text", "model", "toolsallow"), "payload.")

    def _fill_command(self, payload: Entry, draft: Draft) -> None:
        command = payload.get("argv")
        if not isinstance(command, list) or not all(isinstance(word, str) for word in command):
            raise BadInput(
                "it is not a list of words", 'Write it like ["sh", "-lc", "date"].', field="payload.argv"
            )
        if given := payload.get("input"):
            command = f"printf %s {shlex.quote(str(given))} | {shlex.join(command)}"
        cwd = text(payload.get("cwd"))
        draft.check_path("cwd", cwd)
        draft.entry |= {"kind": "shell", "command": command, "silent": False, "timeout": 600}
        draft.entry |= {"env": payload.get("env"), **self._on_the_host(cwd)}
        draft.not_honoured(payload, (*_READ_IN_PAYLOAD, "argv", "cwd", "env", "input"), "payload.")

    def _on_the_host(self, cwd: str | None) -> Entry:
        return {
            "runtime": "host",
            "keep_children": True,
            "cwd": cwd or (self.workspace and str(self.workspace)),
            "env_allowlist": [*dict.fromkeys([*SESSION_VARIABLES, *self.variables])][:256],
        }


def _moment(value: object, name: str) -> str:
    """From milliseconds, or from a time in ISO form, which is in UTC unless it says otherwise."""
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
    given = fields.get("schedule")
    if not isinstance(given, Mapping):
        return {"schedule": in_debians_terms(given, "first", draft) if isinstance(given, str) else given}
    schedule, state = group(given), group(fields.get("state"))
    read = ("kind", "tz", "at", "atms", "everyms", "ms", "anchorms", "expr", "cron")
    draft.not_honoured(schedule, read, "schedule.")
    kinds = {"at": "at", "atms": "at", "everyms": "every", "ms": "every", "expr": "cron", "cron": "cron"}
    kind = text(schedule.get("kind")).lower() or next((kinds[key] for key in schedule if key in kinds), "")
    entry: Entry = {"tz": text(schedule.get("tz")) or None}
    if kind == "cron":
        expr = text(schedule.get("expr") or schedule.get("cron"))
        return entry | {"schedule": in_debians_terms(expr, "first", draft)}
    if kind == "at":
        run_at = _moment(schedule.get("at", schedule.get("atms")), "schedule.at")
        ran = (
            text(state.get("lastrunstatus") or state.get("laststatus")) == "ok" and "nextrunatms" not in state
        )
        return entry | {"schedule": {"kind": "once", "run_at": run_at}, "state": "completed" if ran else None}
    if kind == "every":
        every = number(schedule.get("everyms", schedule.get("ms")), "schedule.everyMs")
        interval: Entry = {"kind": "interval", "seconds": round(every / 1000)}
        if every % 1000:
            draft.warnings.append(f"schedule: the interval is rounded to {interval['seconds']} s.")
        if anchor := schedule.get("anchorms", fields.get("createdatms")):
            interval["anchor"] = _moment(anchor, "schedule.anchorMs")
        return entry | {"schedule": interval}
    fix = "It takes at, every and cron. For the end of a process or a command's output, use a watcher."
    raise BadInput(f"Wakeline has no schedule of kind {quoted(kind)}", fix, field="schedule")
