"""Packs an OpenClaw home: one profile for each of its agents."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from console.moving_in.importers.drafts import Drafts
from console.moving_in.importers.openclaw import OpenClawJobs, agent_of
from console.moving_in.importers.values import group, text
from console.moving_in.migrate.mcp_servers import take_servers
from console.moving_in.migrate.openclaw_chats import take_chats
from console.moving_in.migrate.openclaw_home import CONFIG_NAMES, read_config, read_jobs
from console.moving_in.migrate.openclaw_models import Models
from console.moving_in.migrate.source_profile import SourceProfile, profile_name
from wakeline.common.documents import read_env
from wakeline.common.documents.files import read_text
from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem

_SETTINGS = ("agents", "channels", "env", "models", "mcp", "bindings", "meta", "wizard", "$schema")
_OF_AN_AGENT = (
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
_IN_A_WORKSPACE = ("SOUL.md", "IDENTITY.md", "MEMORY.md", "USER.md", "skills", "scripts")
_HEARTBEAT = "Follow the instructions in {path}. If nothing needs attention, reply HEARTBEAT_OK."


def pack_openclaw(root: Path, into: str | None) -> list[SourceProfile]:
    """`into` is the profile for the default agent."""
    if not any((root / name).exists() for name in (*CONFIG_NAMES, "cron", "workspace")):
        raise BadInput(f"{root} is not an OpenClaw home", "Give the folder that has openclaw.json.")
    config, trouble = read_config(root), []
    try:
        place, jobs = read_jobs(root, config)
    except BadInput as error:
        place, jobs, trouble = root, [], [ImportProblem(str(root), str(error))]
    agents = _agents(config)
    first = next((name for name, own in agents.items() if own.get("default")), next(iter(agents), "main"))
    owners = [_owner(job) or first for job in jobs]
    source_profiles = []
    for agent in dict.fromkeys([first, *agents, *owners]):
        source_profile = SourceProfile((into or "default") if agent == first else profile_name(agent), root)
        own = {index for index, owner in enumerate(owners) if owner == agent}
        _pack(source_profile, config, agent, agent == first, (str(place), jobs, own))
        source_profiles.append(source_profile)

    main = source_profiles[0]
    main.problems += trouble
    main.leave_settings("openclaw.json", config, _SETTINGS)
    main.leave_files(root / "extensions", (), "OpenClaw's plugins are JavaScript, and Wakeline's are Python.")
    read = (*CONFIG_NAMES, ".env", "skills", "extensions", *(path.name for path in root.glob("workspace*")))
    main.leave_files(root, read, "Conversations, logins and history stay with OpenClaw.")
    return source_profiles


def _owner(job: object) -> str:
    with suppress(BadInput):
        return agent_of(group(job))
    return ""


def _agents(config: dict[str, Any]) -> dict[str, dict[str, Any]]:
    section = group(config.get("agents"))
    listed, named = section.get("list"), section.get("entries")
    found = {text(group(item).get("id")): item for item in (listed if isinstance(listed, list) else ())}
    found |= named if isinstance(named, Mapping) else {}
    return {name.lower(): group(item) for name, item in found.items() if name}


def _pack(
    source_profile: SourceProfile,
    config: dict[str, Any],
    agent: str,
    first: bool,
    jobs: tuple[str, list[object], set[int]],
) -> None:
    root, agents = source_profile.source, _agents(config)
    defaults, own = group(group(config.get("agents")).get("defaults")), agents.get(agent, {})
    settings = defaults | own
    workspace = _workspace(
        root, text(own.get("workspace") or (first and defaults.get("workspace"))), agent, first
    )
    source_profile.env = _variables(root, config)
    variables = tuple(sorted(name for name in source_profile.env if not name.startswith("WAKELINE_")))
    _take_files(source_profile, root, workspace)
    take_chats(source_profile, root, config, agent)
    take_servers(source_profile, group(config.get("mcp")).get("servers"))
    models = Models(config, settings, root / "agents" / agent / "agent")
    models.take(source_profile)
    # Jobs ran in the machine's zone, whichever the agent was told that its user lives in.
    machine = source_profile.zone
    source_profile.take_zone(text(settings.get("usertimezone")))
    source_profile.zone = machine
    source_profile.leave_settings(f"agent {agent[:60]}", settings, _OF_AN_AGENT)

    # Once one agent has a heartbeat of its own, only such agents have one.
    has_beat = "heartbeat" in own or (first and not any("heartbeat" in each for each in agents.values()))
    beat = group(defaults.get("heartbeat")) | group(own.get("heartbeat"))
    heartbeat = _heartbeat(source_profile, beat, workspace) if has_beat else []
    sandboxed = text(group(settings.get("sandbox")).get("mode")) in ("all", "non-main")

    def read(context: Context) -> Drafts:
        where, values, mine = jobs
        folder = workspace if workspace.is_dir() else None
        reader = OpenClawJobs(context, folder, True, sandboxed, variables, models.name_for_job)
        found = [draft for index, draft in enumerate(reader.read(values, where).jobs) if index in mine]
        if group(config.get("cron")).get("enabled") is False:
            for draft in found:
                draft.entry |= {"enabled": False, "paused_reason": "OpenClaw's scheduler was switched off"}
        beats = reader.read(heartbeat, "heartbeat").jobs
        if beats and beat.get("target") == "none":
            beats[0].entry["deliver"], beats[0].warnings = "local", []
        return Drafts([*found, *beats])

    source_profile.read_jobs = read


def _workspace(root: Path, given: str, agent: str, first: bool) -> Path:
    # A home that was copied here still names its old place.
    if (inside := re.search(r"/\.openclaw/(.+)", given)) and (root / inside[1]).is_dir():
        return root / inside[1]
    return root / os.path.expanduser(given or ("workspace" if first else f"workspace-{agent}"))


def _variables(root: Path, config: dict[str, Any]) -> dict[str, str]:
    given = config.get("env")
    section = dict(given) if isinstance(given, Mapping) else {}
    section |= section["vars"] if isinstance(section.get("vars"), Mapping) else {}
    return {name: value for name, value in section.items() if isinstance(value, str)} | read_env(
        root / ".env"
    )


def _take_files(source_profile: SourceProfile, root: Path, workspace: Path) -> None:
    parts = (read_text(workspace / name) for name in ("SOUL.md", "IDENTITY.md"))
    if persona := "\n\n".join(part.strip() for part in parts if part and part.strip()):
        source_profile.files.append(("SOUL.md", f"{persona}\n"))
    for name in ("MEMORY.md", "USER.md"):
        source_profile.take(f"memories/{name}", workspace / name)
    source_profile.take("scripts", workspace / "scripts")
    source_profile.take("skills", workspace / "skills")
    source_profile.take("skills", root / "skills")
    source_profile.leave_files(workspace, _IN_A_WORKSPACE, "The jobs still run in this folder, so keep it.")


def _heartbeat(source_profile: SourceProfile, beat: dict[str, Any], workspace: Path) -> list[object]:
    """As a job in OpenClaw's own form. With only headings in its file, OpenClaw skips a heartbeat."""
    path = workspace / "HEARTBEAT.md"
    tasks = [line for line in (read_text(path) or "").splitlines() if line.strip()[:1] not in ("", "#", "`")]
    try:
        every = text(beat.get("every")) or "30m"
        seconds = (
            0
            if re.fullmatch(r"0[smh]?", every)
            else parse_duration(f"{every}m" if every.isdigit() else every)
        )
    except BadInput:
        source_profile.leave("the heartbeat", "Its `every` is not a length of time.")
        return []
    if not seconds or not (tasks or text(beat.get("prompt"))):
        return []
    source_profile.leave_settings("heartbeat", beat, ("every", "prompt", "target", "to", "model"))
    target = text(beat.get("target")) or ("last" if beat.get("to") else "")
    note = text(beat.get("prompt")) or _HEARTBEAT.format(path=path)
    return [
        {
            "id": "heartbeat",
            "schedule": {"kind": "every", "everyMs": seconds * 1000},
            "payload": {"kind": "systemEvent", "text": note, "model": beat.get("model")},
            "delivery": {"channel": "" if target == "none" else target, "to": beat.get("to")},
        }
    ]
