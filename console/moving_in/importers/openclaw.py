"""Turns OpenClaw's jobs into drafts of Wakeline's jobs.

OpenClaw writes field names in camel case. They are lower-cased when they are read, so `jobId` is `jobid` here.
"""

import re
import shlex
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.moving_in.importers.drafts import Draft, Drafts, drafts_of, is_set
from console.moving_in.importers.openclaw_targets import OpenClawTargets
from console.moving_in.importers.openclaw_timing import fill_timing, fill_trigger
from console.moving_in.importers.openclaw_tools import fill_tools
from console.moving_in.importers.values import fields_of, flag, job_id, job_name, number, reasoning_of, text
from wakeline.access.programs import SESSION_VARIABLES
from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import field_name
from wakeline.model.entries import Entry
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem

HEARTBEAT_NOTE = (
    "Go through your checklist, which the script has printed. If nothing needs attention, reply HEARTBEAT_OK."
)
INTERNAL = "OpenClaw made it for its own upkeep, and only OpenClaw can run it."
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
    "configrevision",
    "declarationkey",
    "effectiveagentid",
    "owner",
    "createdactor",
    "scheduledtoolpolicy",
    "toolsallowprovenance",
    "timezone",
    "tz",
    "activehours",
    "idleonly",
    "trigger",
    "failurealert",
    "isolation",
}
_PAYLOAD_FIELDS = ("kind", "timeoutseconds", "deliver", "channel", "provider", "to", "besteffortdeliver")
_COMMAND_FIELDS = ("argv", "cwd", "env", "input")
_TURN_FIELDS = (
    "message",
    "text",
    "model",
    "thinking",
    "toolsallow",
    "toolsallowisdefault",
    "skipifscratchempty",
)
# These change nothing about when a job runs, what it may do or who hears it.
_HARMLESS_IN_PAYLOAD = (
    "lightcontext",
    "includereasoning",
    "fallbacks",
    "allowunsafeexternalcontent",
    "nooutputtimeoutseconds",
    "outputmaxbytes",
)
_MAX_TIMEOUT = 30 * 86400
_ACK_MAX_CHARS = 300


def is_openclaw_entry(value: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    fields = {field_name(name): item for name, item in value.items()}
    if fields.keys() & {"payload", "sessiontarget", "exec"}:
        return True
    schedule = fields.get("schedule")
    return isinstance(schedule, Mapping) and text(schedule.get("kind")).lower() in ("at", "every")


def internal_name(value: object) -> str | None:
    """The name of one of OpenClaw's own jobs, such as dreaming. None for a user's job."""
    with suppress(BadInput):
        fields = fields_of(value)
        payload = fields_of(fields.get("payload"))
        if (
            text(fields.get("declarationkey")).startswith(("memory-core:", "skill-collection-review:"))
            or text(payload.get("message") or payload.get("text")).startswith("__openclaw_")
            or "[managed-by=memory-core" in text(fields.get("description"))
            or _payload_kind(payload) == "skillcollectionreview"
        ):
            return (job_name(fields.get("name") or fields.get("id")) or "with no name")[:80]
    return None


def is_heartbeat(fields: Entry) -> bool:
    """Whether a job is a heartbeat, or the ordinary job into which a newer OpenClaw has turned one."""
    payload = fields_of(fields.get("payload"))
    declared = text(fields.get("declarationkey")).startswith("heartbeat:")
    return declared or _payload_kind(payload) == "heartbeat" or is_set(payload.get("skipifscratchempty"))


def agent_of(fields: Entry) -> str:
    return text(fields.get("agentid") or fields.get("agent")).lower()


@dataclass(frozen=True)
class OpenClawJobs:
    """Reads an OpenClaw job file for one profile."""

    context: Context
    workspace: Path | None = None  # where the agent's commands ran
    # Only a migration sets the fields below, since a plain import does not read the home's settings.
    migrating: bool = False
    sandbox: Entry | None = None  # the agent's `sandbox` settings, if its tools ran in one
    variables: tuple[str, ...] = ()
    model_name: Callable[[str, Draft], str] = lambda name, _: name
    user_zone: str = ""
    tool_policies: tuple[Entry, ...] = ()  # the `tools` sections of the home and of the agent
    targets: OpenClawTargets | None = None
    # Gives a job the checklist that OpenClaw keeps for it, if it has one.
    add_checklist: Callable[[Entry, Draft], None] | None = None

    def read(self, values: list[object], where: str, skip: Container[int] = ()) -> Drafts:
        """`skip` has the indexes of jobs to pass over."""
        internal = {index: internal_name(value) for index, value in enumerate(values) if index not in skip}
        own = {index for index, name in internal.items() if not name}
        drafts = drafts_of(values, where, self._fill, skip=set(range(len(values))) - own)
        for name in filter(None, internal.values()):
            drafts.problems.append(
                ImportProblem(where, f"Job {quoted(name)} is left out. {INTERNAL}", "warning")
            )
        return drafts

    def _fill(self, fields: Entry, draft: Draft) -> None:
        payload = fields_of(fields.get("payload"))
        if not payload and "exec" in fields:
            payload = {"kind": "command", "argv": ["sh", "-lc", fields["exec"]]}
        draft.entry = {
            "id": job_id(fields.get("id") or fields.get("jobid")),
            "name": job_name(fields.get("name")),
            "description": text(fields.get("description")) or None,
            "enabled": flag(fields.get("enabled", True), "enabled"),
        }
        fill_timing(fields, draft, self.user_zone)
        if draft.before:
            draft.before |= self._on_the_host(draft.before["cwd"])
        self._fill_action(fields, payload, draft)
        if "timeoutseconds" in payload:
            seconds = number(payload["timeoutseconds"], "payload.timeoutSeconds")
            draft.entry["timeout"] = min(seconds or _MAX_TIMEOUT, _MAX_TIMEOUT)  # 0 stands for no limit
        targets = self.targets or OpenClawTargets(self.context.platforms.names())
        targets.fill(fields, payload, draft, always_speaks=_payload_kind(payload) == "systemevent")
        if "command" in draft.entry and draft.entry["deliver"] != "local":
            _send_stderr_too(draft.entry)
        if fields.get("trigger"):
            self._fill_trigger(fields["trigger"], draft)
        agent = agent_of(fields)
        if agent not in ("", "main") and not self.migrating:
            draft.warnings.append(
                f"agentId: not honoured, so the job of agent {quoted(agent)} joins this profile. "
                "`wakeline migrate openclaw` gives each agent a profile of its own."
            )
        if text(fields_of(fields.get("scheduledtoolpolicy")).get("mode")) not in ("", "trusted"):
            draft.hold(
                "scheduledToolPolicy: it had only the rights of the chat that made it, and would get yours."
            )
        draft.warn_of_dropped(fields, ("isolation",))
        draft.hold_for_unknown(fields, _KNOWN_FIELDS)

    def _fill_trigger(self, trigger: object, draft: Draft) -> None:
        entry = draft.entry
        has_terminal = "terminal" in entry.get("toolsets", ["terminal"])
        asks_first = "terminal" in entry.get("require_approval", ())
        fill_trigger(trigger, draft, may_run_commands=has_terminal and not asks_first and not draft.before)

    def _fill_action(self, fields: Entry, payload: Entry, draft: Draft) -> None:
        kind = _payload_kind(payload)
        if kind == "command":
            self._fill_command(payload, draft)
        elif kind in ("systemevent", "agentturn", "heartbeat"):
            self._fill_turn(fields, payload, draft)
        else:
            cause = "the job has nothing to run"
            if kind:
                cause = f"Wakeline cannot run a {quoted(payload['kind'])} job"
            raise BadInput(cause, "It takes agentTurn, systemEvent, heartbeat and command.", field="payload")
        own_fields = _COMMAND_FIELDS if kind == "command" else _TURN_FIELDS
        draft.warn_of_dropped(payload, _HARMLESS_IN_PAYLOAD, "payload.")
        draft.hold_for_unknown(payload, (*_PAYLOAD_FIELDS, *own_fields, *_HARMLESS_IN_PAYLOAD), "payload.")

    def _fill_turn(self, fields: Entry, payload: Entry, draft: Draft) -> None:
        """Makes a wake of what ran in a conversation or waited for a pause in it, and a prompt job of the rest."""
        entry, kind = draft.entry, _payload_kind(payload)
        said = payload.get("message") or payload.get("text")
        if kind == "heartbeat":
            said = said or HEARTBEAT_NOTE
        session_target = text(fields.get("sessiontarget")).lower()
        waits_in_chat = is_set(fields.get("idleonly")) and session_target != "isolated"
        is_webhook = fields_of(fields.get("delivery")).get("mode") == "webhook"
        if kind != "agentturn" or (waits_in_chat and not is_webhook):
            entry |= {"kind": "wake", "note": said, "session": _session(fields)}
            if fields_of(entry["schedule"]).get("kind") != "once":
                entry["until"] = "never"
        else:
            entry |= {"kind": "prompt", "prompt": said}
            if session_target not in ("", "isolated"):
                draft.warnings.append("sessionTarget: not honoured, so each run starts with a fresh context.")
        if text(payload.get("model")):
            entry["model"] = self.model_name(text(payload["model"]), draft)
        entry["reasoning"] = reasoning_of(payload.get("thinking"))
        self._fill_tools(payload, draft)
        if is_heartbeat(fields):
            entry["ack_max_chars"] = _ACK_MAX_CHARS
        if self.add_checklist:
            self.add_checklist(fields, draft)
        elif is_heartbeat(fields):
            draft.hold("Its checklist is not in this file. `wakeline migrate openclaw` brings that along.")

    def _fill_tools(self, payload: Entry, draft: Draft) -> None:
        """Sets the agent's toolsets. If it ran commands or touched files on the host, the job goes there too."""
        # A list that OpenClaw has filled in by itself does not bind the job.
        allowed = None if is_set(payload.get("toolsallowisdefault")) else payload.get("toolsallow")
        fill_tools(draft, allowed, self.tool_policies, self.context.profile)
        if not {"terminal", "file"} & set(draft.entry.get("toolsets", ["terminal"])):
            return
        if self.sandbox:
            network = text(fields_of(self.sandbox.get("docker")).get("network")) or "none"
            draft.entry |= {"runtime": "container", "network": network}
        else:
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


def _send_stderr_too(entry: Entry) -> None:
    """OpenClaw sends what a command prints on either stream, and Wakeline sends stdout."""
    command = entry["command"]
    if isinstance(command, list):
        command = shlex.join(command)
    entry["command"] = f"{command} 2>&1"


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
