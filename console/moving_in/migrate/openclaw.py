"""Reads an OpenClaw home for a migration. Each of its agents becomes a profile."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from console.moving_in.importers.drafts import Drafts, is_set
from console.moving_in.importers.openclaw import INTERNAL, OpenClawJobs, agent_of, internal_name, is_heartbeat
from console.moving_in.importers.openclaw_targets import OpenClawTargets
from console.moving_in.importers.values import fields_of, list_of, mapping_of, text
from console.moving_in.migrate.mcp_servers import take_servers
from console.moving_in.migrate.openclaw_chats import owner_target, take_chats
from console.moving_in.migrate.openclaw_heartbeat import Heartbeat
from console.moving_in.migrate.openclaw_home import (
    CONFIG_NAMES,
    Database,
    optional_file,
    read_config,
    read_jobs,
    read_state,
    secret,
)
from console.moving_in.migrate.openclaw_models import OpenClawModels
from console.moving_in.migrate.search import take_search
from console.moving_in.migrate.source_profile import SourceProfile, profile_name
from wakeline.common.documents import read_env
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem

_SETTINGS = (
    "agents",
    "channels",
    "env",
    "models",
    "mcp",
    "bindings",
    "meta",
    "wizard",
    "$schema",
    "cron",
    "tools",
    "hooks",
)
_CARRIED_CRON_SETTINGS = (
    "enabled",
    "store",
    "delivery",
    "agents",
    "failurealert",
    "failuredestination",
    "triggers",
)
# These tune OpenClaw's scheduler. Any other setting under `cron` holds the jobs.
_HARMLESS_CRON_SETTINGS = ("maxconcurrentruns", "sessionretention", "runlog", "retry", "webhookssrfpolicy")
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
    "tools",
    "thinkingdefault",
)
_WORKSPACE_FILES = ("SOUL.md", "IDENTITY.md", "MEMORY.md", "USER.md", "skills", "scripts")


@dataclass(frozen=True)
class _AgentJobs:
    """One agent's jobs. They are read with all the others, so that a message gives a job's place in the file."""

    where: str
    all_jobs: list[object]
    own: set[int]  # indexes into `all_jobs`
    database: Database


def read_openclaw_home(root: Path, into: str | None) -> list[SourceProfile]:
    """`into` is the profile for the default agent."""
    if not any((root / name).exists() for name in (*CONFIG_NAMES, "cron", "workspace")):
        raise BadInput(f"{root} is not an OpenClaw home", "Give the folder that has openclaw.json.")
    config = read_config(root)
    problems = []
    database = Database(root)
    try:
        database = read_state(root)
        jobs_file, jobs = read_jobs(root, config, database)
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
        own = {
            index for index, owner in enumerate(owners) if owner == agent and not internal_name(jobs[index])
        }
        _read_agent(
            source_profile, config, agent, is_default, _AgentJobs(str(jobs_file), jobs, own, database)
        )
        source_profiles.append(source_profile)

    main = source_profiles[0]
    main.problems += problems
    for name in filter(None, map(internal_name, jobs)):
        main.leave(f"job {name}", INTERNAL)
    if is_set(fields_of(config.get("hooks")).get("enabled")):
        why = "No request starts a job here until you make one with `schedule: hook`."
        main.leave("OpenClaw's webhooks, under `hooks`", why, matters=True)
    main.leave_settings("openclaw.json", config, _SETTINGS)
    main.leave_settings("openclaw.json, cron", fields_of(config.get("cron")), _CARRIED_CRON_SETTINGS)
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
    accounts = take_chats(source_profile, jobs.database, config, agent)
    take_servers(source_profile, fields_of(config.get("mcp")).get("servers"))
    models = OpenClawModels(config, settings, root / "agents" / agent / "agent")
    models.take(source_profile)
    _take_search(source_profile, config)
    # The user's zone becomes the profile's. It is not that of the jobs, which OpenClaw ran in the machine's zone.
    user_zone = source_profile.take_zone(text(settings.get("usertimezone")))
    source_profile.leave_settings(f"agent {agent[:60]}", settings, _AGENT_SETTINGS)

    policies = (
        _host_rule(root, jobs.database, agent),
        fields_of(config.get("tools")),
        fields_of(own.get("tools")),
    )
    if any(policy.get(name) for policy in policies for name in ("allow", "deny", "profile", "exec", "fs")):
        why = "The jobs keep them. Before Wakeline answers in chats, set `agent.toolsets` and `agent.require_approval`."
        source_profile.leave("OpenClaw's limits on tools, for chats", why, matters=True)
    sandbox = fields_of(defaults.get("sandbox")) | fields_of(own.get("sandbox"))
    cron = fields_of(config.get("cron"))
    owner = owner_target(config, source_profile.env)
    heartbeat_settings = fields_of(defaults.get("heartbeat")) | fields_of(own.get("heartbeat"))
    heartbeat = Heartbeat(heartbeat_settings, workspace, jobs.database, has_owner=bool(owner))
    # If any agent has its own heartbeat settings, the agents without such settings get no heartbeat.
    nobody_has_own = not any("heartbeat" in each for each in agents.values())
    has_heartbeat = "heartbeat" in own or (is_default and nobody_has_own)

    def read(context: Context) -> Drafts:
        homes = [source_profile.env.get(f"{name.upper()}_HOME_CHANNEL") for name in accounts]
        routes = cron | fields_of(mapping_of(cron.get("agents")).get(agent))
        targets = OpenClawTargets(
            context.platforms.names(),
            default=fields_of(routes.get("delivery")),
            failure_alert=fields_of(routes.get("failuredestination")) | fields_of(routes.get("failurealert")),
            owner=owner,
            accounts=accounts,
            lacks_home_channel=bool(config.get("channels"))
            and not any(homes)
            and not context.routes.home_texts(),
        )
        reader = OpenClawJobs(
            context,
            workspace=workspace if workspace.is_dir() else None,
            migrating=True,
            sandbox=sandbox if sandbox.get("mode") in ("all", "non-main") else None,
            variables=variables,
            model_name=models.name_for_job,
            user_zone=user_zone.key if user_zone else "",
            tool_policies=policies,
            targets=targets,
            add_checklist=heartbeat.add_checklist,
        )
        others = set(range(len(jobs.all_jobs))) - jobs.own
        drafts = reader.read([heartbeat.completed(job) for job in jobs.all_jobs], jobs.where, skip=others)
        _apply_cron_settings(drafts, cron)
        job = heartbeat.job()
        if job and has_heartbeat and not _has_heartbeat_as_job(jobs, heartbeat):
            drafts.jobs += reader.read([heartbeat.completed(job)], "heartbeat").jobs
        drafts.files = heartbeat.files
        return drafts

    source_profile.read_jobs = read


def _has_heartbeat_as_job(jobs: _AgentJobs, heartbeat: Heartbeat) -> bool:
    """Whether this OpenClaw keeps its heartbeat among its jobs. If it has none there, the user has removed it."""
    if "cron_job_scratch" in jobs.database.tables and not heartbeat.settings:
        return True
    with suppress(BadInput):
        return any(is_heartbeat(fields_of(jobs.all_jobs[index])) for index in jobs.own)
    return False


def _apply_cron_settings(drafts: Drafts, cron: dict[str, Any]) -> None:
    for draft in drafts.jobs:
        if cron.get("enabled") in (False, "false"):
            draft.entry |= {"enabled": False, "paused_reason": "OpenClaw's scheduler was switched off"}
        schedule = draft.entry.get("schedule")
        is_watcher = isinstance(schedule, dict) and schedule.get("kind") in ("command", "file")
        if is_watcher and not is_set(fields_of(cron.get("triggers")).get("enabled", True)):
            draft.hold(
                "cron.triggers: OpenClaw's conditions and streams were switched off, so it did not run."
            )
        draft.hold_for_unknown(
            cron, (*_CARRIED_CRON_SETTINGS, *_HARMLESS_CRON_SETTINGS), "openclaw.json's cron."
        )


def _host_rule(root: Path, database: Database, agent: str) -> dict[str, Any]:
    """The machine's own rule for the agent's commands, as a `tools` section. Older versions keep it in a file."""
    approvals = optional_file(root / "exec-approvals.json")
    for row in database.rows("exec_approvals_config"):
        with suppress(BadInput, ValueError):
            approvals = fields_of(json.loads(text(row.get("raw_json"))))
    own = fields_of(mapping_of(approvals.get("agents")).get(agent))
    return {"exec": fields_of(approvals.get("defaults")) | own}


def _take_search(source_profile: SourceProfile, config: dict[str, Any]) -> None:
    search = fields_of(fields_of(fields_of(config.get("tools")).get("web")).get("search"))
    if not is_set(search.get("enabled", True)):
        return
    named = text(search.get("provider"))
    if not named and search.get("apikey"):
        named = "brave"
    plugin = fields_of(fields_of(fields_of(config.get("plugins")).get("entries")).get(named))
    in_plugin = fields_of(fields_of(plugin.get("config")).get("websearch"))
    take_search(
        source_profile,
        named,
        secret(search.get("apikey") or in_plugin.get("apikey") or in_plugin.get("baseurl")),
    )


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
