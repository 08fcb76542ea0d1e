"""Reads an OpenClaw home for a migration. Each of its agents becomes a profile."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from console.moving_in.importers.drafts import Drafts
from console.moving_in.importers.openclaw import OpenClawJobs, agent_of
from console.moving_in.importers.values import fields_of, list_of, mapping_of, text
from console.moving_in.migrate.mcp_servers import take_servers
from console.moving_in.migrate.openclaw_chats import take_chats
from console.moving_in.migrate.openclaw_home import CONFIG_NAMES, read_config, read_jobs
from console.moving_in.migrate.openclaw_models import OpenClawModels
from console.moving_in.migrate.source_profile import SourceProfile, profile_name
from wakeline.common.documents import read_env
from wakeline.common.documents.files import read_text
from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem

_SETTINGS = ("agents", "channels", "env", "models", "mcp", "bindings", "meta", "wizard", "$schema")
_AGENT_SETTINGS = (
    "id",
    "default",
    "name",
    "workspace",
    "model",
    "models",
    "usertimezone",
    "heartbeat",
    "sandbox",
)
_WORKSPACE_FILES = ("SOUL.md", "IDENTITY.md", "MEMORY.md", "USER.md", "skills", "scripts")
_HEARTBEAT_NOTE = "Follow the instructions in {path}. If nothing needs attention, reply HEARTBEAT_OK."


@dataclass(frozen=True)
class _AgentJobs:
    """One agent's jobs. They are read with all the others, so that a message gives a job's place in the file."""

    where: str
    all_jobs: list[object]
    own: set[int]  # indexes into `all_jobs`


def read_openclaw_home(root: Path, into: str | None) -> list[SourceProfile]:
    """`into` is the profile for the default agent."""
    if not any((root / name).exists() for name in (*CONFIG_NAMES, "cron", "workspace")):
        raise BadInput(f"{root} is not an OpenClaw home", "Give the folder that has openclaw.json.")
    config = read_config(root)
    problems = []
    try:
        jobs_file, jobs = read_jobs(root, config)
    except BadInput as error:
        jobs_file, jobs = root, []
        problems.append(ImportProblem(str(root), str(error)))
    agents = _agents(config)
    default_agent = _default_agent(agents)
    owners = [_owner(job) or default_agent for job in jobs]
    source_profiles = []
    for agent in dict.fromkeys([default_agent, *agents, *owners]):
        is_default = agent == default_agent
        source_profile = SourceProfile(profile_name(agent), root)
        if is_default:
            source_profile.profile = into or "default"
        own = {index for index, owner in enumerate(owners) if owner == agent}
        _read_agent(source_profile, config, agent, is_default, _AgentJobs(str(jobs_file), jobs, own))
        source_profiles.append(source_profile)

    main = source_profiles[0]
    main.problems += problems
    main.leave_settings("openclaw.json", config, _SETTINGS)
    main.leave_files(root / "extensions", (), "OpenClaw's plugins are JavaScript, and Wakeline's are Python.")
    read = (*CONFIG_NAMES, ".env", "skills", "extensions", *(path.name for path in root.glob("workspace*")))
    main.leave_files(root, read, "Conversations, logins and history stay with OpenClaw.")
    return source_profiles


def _owner(job: object) -> str:
    """The agent that a job names, or "" if it names none."""
    with suppress(BadInput):
        return agent_of(fields_of(job))
    return ""


def _agents(config: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each agent's own settings, by its id. The file may have them as a list or as a mapping."""
    section = fields_of(config.get("agents"))
    found = {text(fields_of(item).get("id")): item for item in list_of(section.get("list"))}
    found |= mapping_of(section.get("entries"))
    return {name.lower(): fields_of(item) for name, item in found.items() if name}


def _default_agent(agents: dict[str, dict[str, Any]]) -> str:
    for name, settings in agents.items():
        if settings.get("default"):
            return name
    return next(iter(agents), "main")


def _read_agent(
    source_profile: SourceProfile, config: dict[str, Any], agent: str, is_default: bool, jobs: _AgentJobs
) -> None:
    root = source_profile.source
    agents = _agents(config)
    defaults = fields_of(fields_of(config.get("agents")).get("defaults"))
    own = agents.get(agent, {})
    settings = defaults | own
    # The workspace under `defaults` is only the default agent's.
    given_workspace = own.get("workspace")
    if is_default and not given_workspace:
        given_workspace = defaults.get("workspace")
    workspace = _workspace(root, text(given_workspace), agent, is_default)
    source_profile.env = _variables(root, config)
    variables = tuple(sorted(name for name in source_profile.env if not name.startswith("WAKELINE_")))
    _take_files(source_profile, root, workspace)
    take_chats(source_profile, root, config, agent)
    take_servers(source_profile, fields_of(config.get("mcp")).get("servers"))
    models = OpenClawModels(config, settings, root / "agents" / agent / "agent")
    models.take(source_profile)
    # The user's zone becomes the profile's. The jobs keep the machine's zone, in which OpenClaw ran them.
    machine_zone = source_profile.zone
    source_profile.take_zone(text(settings.get("usertimezone")))
    source_profile.zone = machine_zone
    source_profile.leave_settings(f"agent {agent[:60]}", settings, _AGENT_SETTINGS)

    # If any agent has its own heartbeat settings, the agents without such settings get no heartbeat.
    nobody_has_own = not any("heartbeat" in each for each in agents.values())
    heartbeat = fields_of(defaults.get("heartbeat")) | fields_of(own.get("heartbeat"))
    heartbeat_jobs = []
    if "heartbeat" in own or (is_default and nobody_has_own):
        heartbeat_jobs = _heartbeat_jobs(source_profile, heartbeat, workspace)
    sandboxed = text(fields_of(settings.get("sandbox")).get("mode")) in ("all", "non-main")

    def read(context: Context) -> Drafts:
        reader = OpenClawJobs(
            context,
            workspace=workspace if workspace.is_dir() else None,
            migrating=True,
            sandboxed=sandboxed,
            variables=variables,
            model_name=models.name_for_job,
        )
        drafts = reader.read(jobs.all_jobs, jobs.where).jobs
        found = [draft for index, draft in enumerate(drafts) if index in jobs.own]
        if fields_of(config.get("cron")).get("enabled") is False:
            for draft in found:
                draft.entry |= {"enabled": False, "paused_reason": "OpenClaw's scheduler was switched off"}
        for draft in reader.read(heartbeat_jobs, "heartbeat").jobs:
            if heartbeat.get("target") == "none":
                draft.entry["deliver"] = "local"
                draft.warnings = []
            found.append(draft)
        return Drafts(found)

    source_profile.read_jobs = read


def _workspace(root: Path, given: str, agent: str, is_default: bool) -> Path:
    if not given:
        given = "workspace" if is_default else f"workspace-{agent}"
        return root / given
    # A home that was copied here from another machine still names its old place.
    inside = re.search(r"/\.openclaw/(.+)", given)
    if inside and (root / inside[1]).is_dir():
        return root / inside[1]
    return root / os.path.expanduser(given)


def _variables(root: Path, config: dict[str, Any]) -> dict[str, str]:
    """The variables of `env` and `env.vars` in the settings, overruled by those of .env."""
    section = mapping_of(config.get("env"))
    section |= mapping_of(section.get("vars"))
    in_settings = {name: value for name, value in section.items() if isinstance(value, str)}
    return in_settings | read_env(root / ".env")


def _take_files(source_profile: SourceProfile, root: Path, workspace: Path) -> None:
    parts = (read_text(workspace / name) for name in ("SOUL.md", "IDENTITY.md"))
    persona = "\n\n".join(part.strip() for part in parts if part and part.strip())
    if persona:
        source_profile.files.append(("SOUL.md", f"{persona}\n"))
    for name in ("MEMORY.md", "USER.md"):
        source_profile.take(f"memories/{name}", workspace / name)
    source_profile.take("scripts", workspace / "scripts")
    source_profile.take("skills", workspace / "skills")
    source_profile.take("skills", root / "skills")
    source_profile.leave_files(workspace, _WORKSPACE_FILES, "The jobs still run in this folder, so keep it.")


def _has_tasks(path: Path) -> bool:
    """OpenClaw skips a heartbeat whose file has only headings and code fences."""
    lines = [line.strip() for line in (read_text(path) or "").splitlines()]
    return any(line and not line.startswith(("#", "`")) for line in lines)


def _heartbeat_seconds(every: str) -> float:
    """0 if the heartbeat is off. A bare number counts minutes."""
    if re.fullmatch(r"0[smh]?", every):
        return 0
    if every.isdigit():
        return parse_duration(f"{every}m")
    return parse_duration(every)


def _heartbeat_jobs(
    source_profile: SourceProfile, heartbeat: dict[str, Any], workspace: Path
) -> list[object]:
    """The agent's heartbeat as one job in OpenClaw's own format, or no job if it has nothing to do."""
    path = workspace / "HEARTBEAT.md"
    has_tasks = _has_tasks(path)
    prompt = text(heartbeat.get("prompt"))
    try:
        seconds = _heartbeat_seconds(text(heartbeat.get("every")) or "30m")
    except BadInput:
        source_profile.leave("the heartbeat", "Its `every` is not a length of time.")
        return []
    if not seconds or not (has_tasks or prompt):
        return []
    source_profile.leave_settings("heartbeat", heartbeat, ("every", "prompt", "target", "to", "model"))
    channel = text(heartbeat.get("target"))
    if channel == "none":
        channel = ""
    elif not channel and heartbeat.get("to"):
        channel = "last"
    note = prompt or _HEARTBEAT_NOTE.format(path=path)
    return [
        {
            "id": "heartbeat",
            "schedule": {"kind": "every", "everyMs": seconds * 1000},
            "payload": {"kind": "systemEvent", "text": note, "model": heartbeat.get("model")},
            "delivery": {"channel": channel, "to": heartbeat.get("to")},
        }
    ]
