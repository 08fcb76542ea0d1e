"""Fits migrated jobs to a kept agent: which model they name, how they reach their chats, and which stay paused."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from console.moving_in.importers.drafts import Draft, Drafts, is_set
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import fields_of, job_id, mapping_of, text, words
from console.moving_in.migrate import hermes_webhooks, openclaw_home
from gateway_bridge.public import Catalog
from wakeline.common.documents import read_document
from wakeline.common.errors import BadInput
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.remote.fit import model_for
from wakeline.model.agent_chats import AgentChat
from wakeline.model.entries import Entry
from wakeline.model.kinds import USER_KINDS
from wakeline.model.targets import split_targets
from wakeline.operations.context import Context
from wakeline.operations.imports import entries_of

# The importers' warnings that are about Wakeline's own agent.
_OBSOLETE_WARNINGS = ("model:", "tools:")
# The same for their holds. The kept agent goes on applying these settings itself, and has the tools that ours lacks.
_OBSOLETE_HOLDS = (
    "approvals",
    "security.",
    "terminal.",
    "tools.",
    "model:",
    "enabled_toolsets:",
    "platform_toolsets.",
    "payload.toolsAllow:",
)
_HOME = "_HOME_CHANNEL"


def own_platforms() -> list[str]:
    return [name for name in Catalog().names() if name not in AGENTS]


def platforms_with_home(env: Mapping[str, str]) -> list[str]:
    names = {
        name.removesuffix(_HOME).lower() for name, value in env.items() if name.endswith(_HOME) and value
    }
    return sorted(names - AGENTS.keys())


class _WithChannels(Catalog):
    """Has OpenClaw's channels too, so that its importer does not send their wakes to the home channel instead."""

    def __init__(self, channels: Sequence[str]) -> None:
        self._channels = channels

    def names(self) -> Sequence[str]:
        return [*super().names(), *self._channels]


def kept_jobs(program: str, root: Path, context: Context, read_jobs: Callable[[Context], Drafts]) -> Drafts:
    reading = context
    if program == "openclaw":
        channels = list(fields_of(openclaw_home.read_config(root).get("channels")))
        reading = Context(context.profile, _WithChannels(channels))
    drafts = read_jobs(reading)
    # Hermes goes on serving its own webhooks.
    drafts.jobs = [draft for draft in drafts.jobs if not draft.where.startswith(hermes_webhooks.WHERE)]
    originals, home = _originals(program, root), HermesHome(root)
    for draft in drafts.jobs:
        if draft.error or not draft.lenient:
            continue
        original = originals.get(draft.entry.get("id"), {})
        _reroute(draft.entry, original, program, context)
        if not USER_KINDS[draft.entry["kind"]].uses_model:
            continue
        draft.warnings = [each for each in draft.warnings if not each.startswith(_OBSOLETE_WARNINGS)]
        _set_model(draft, original, program, context)
        draft.holds[:] = [each for each in draft.holds if not each.startswith(_OBSOLETE_HOLDS)]
        if _would_get_more_tools(draft, original, program, home):
            draft.hold(
                f"{AGENTS[program].name} cannot be held to this job's toolsets, and would give it all of its tools."
            )
        for name in ("toolsets", "require_approval"):
            draft.entry.pop(name, None)
    return drafts


def _originals(program: str, root: Path) -> dict[object, Entry]:
    """The jobs as the program wrote them, by id. The importer has already reported those that cannot be read."""
    values: list[object] = []
    with suppress(BadInput):
        if program == "hermes":
            values = entries_of(read_document(root / "cron" / "jobs.json"), str(root))
        else:
            _, values = openclaw_home.read_jobs(
                root, openclaw_home.read_config(root), openclaw_home.read_state(root)
            )
    found: dict[object, Entry] = {}
    for value in values:
        with suppress(BadInput):
            fields = fields_of(value)
            found[job_id(fields.get("id") or fields.get("jobid"))] = fields
    # Jobs with no id cannot be told apart.
    found.pop(None, None)
    return found


# Tools and models.


def _would_get_more_tools(draft: Draft, original: Entry, program: str, home: HermesHome) -> bool:
    if program == "hermes":
        # Only the wake that stands for bot-chat is a wake, and that was a turn with a chat's tools.
        return draft.entry["kind"] != "wake" and _hermes_would_offer_more(original, home)
    # OpenClaw applies the limits in its settings by itself, but not those of a job.
    if not original:
        return "toolsets" in draft.entry and draft.entry["id"] != "heartbeat"
    payload = fields_of(original.get("payload"))
    allowed = payload.get("toolsallow")
    return (
        allowed is not None and "*" not in words(allowed) and not is_set(payload.get("toolsallowisdefault"))
    )


def _hermes_would_offer_more(job: Entry, home: HermesHome) -> bool:
    """Whether a turn through Hermes's API has a toolset that the job lacked in Hermes's scheduler."""
    by_platform = fields_of(home.config.get("platform_toolsets"))
    if not job:
        return True  # its limits are not known
    named = words(job.get("enabled_toolsets")) or words(by_platform.get("cron"))
    if not named:
        return False
    servers = set(mapping_of(home.config.get("mcp_servers")))
    had = _with_servers(named, servers)
    offered = _with_servers(words(by_platform.get("api_server")) or ["hermes-api-server"], servers)
    if had & {"hermes-cron", "hermes-cli", "hermes-api-server", "all", "*"}:
        offered &= servers
    return not offered <= had


def _with_servers(named: list[str], servers: set[str]) -> set[str]:
    """In Hermes, a list of toolsets that names no MCP server has them all, unless it says `no_mcp`."""
    if "no_mcp" in named:
        return set(named) - servers - {"no_mcp"}
    if servers & set(named):
        return set(named)
    return set(named) | servers


def _set_model(draft: Draft, original: Entry, program: str, context: Context) -> None:
    entry, name = draft.entry, AGENTS[program].name
    if entry.pop("reasoning", None):
        draft.warnings.append(f"reasoning: {name} chooses how hard its model thinks.")
    own = text(fields_of(original.get("payload")).get("model")) or entry.get("model")
    agents_name = model_for(program, context.profile)
    entry["model"] = agents_name or own
    if own and agents_name:
        draft.warnings.append(f"model: not honoured, so {name} uses its own model, and not {own}.")
    elif own and program == "hermes":
        draft.warnings.append(f"model: Hermes uses {own} only if its API's `model_routes` has that name.")


# Chats.


def _reroute(entry: Entry, original: Entry, program: str, context: Context) -> None:
    """Sends through the agent whatever Wakeline cannot send itself."""
    origin = entry.get("origin")
    if origin:
        chat = AgentChat(origin["platform"], origin["chat_id"], origin.get("thread_id") or "")
        if not _is_reached(":".join(filter(None, chat)), context):
            entry["origin"] = {"platform": program, "chat_id": str(chat)}
    for field in ("deliver", "alert_to"):
        given = entry.get(field)
        if isinstance(given, str):
            given = split_targets(given)
        if isinstance(given, list):
            rerouted = [
                each for target in given for each in _targets(str(target), original, program, context)
            ]
            if rerouted != given:
                entry[field] = rerouted


def _targets(target: str, original: Entry, program: str, context: Context) -> list[str]:
    platform, _, address = target.partition(":")
    platform = platform.lower()
    if platform == "all":
        homes = platforms_with_home(context.profile.env)
        return ["all", *(f"{program}:{name}" for name in homes if not _is_reached(name, context))]
    if platform in ("local", "origin", "webhook") or "://" in target or _is_reached(target, context):
        return [target]
    if not address:
        return [f"{program}:{platform}"]
    return [f"{program}:{_agents_chat(platform, address, original)}"]


def _agents_chat(platform: str, address: str, original: Entry) -> AgentChat:
    # OpenClaw's importer has respelled the address for Wakeline, but OpenClaw needs its own spelling.
    delivery = fields_of(original.get("delivery"))
    if text(delivery.get("channel")).lower() == platform and text(delivery.get("to")):
        return AgentChat(platform, text(delivery["to"]), text(delivery.get("threadid")))
    if platform in ("telegram", "discord", "slack"):  # these have no colon in a chat's id
        chat, _, thread = address.partition(":")
        return AgentChat(platform, chat, thread)
    return AgentChat(platform, address)


def _is_reached(target: str, context: Context) -> bool:
    try:
        context.routes.resolve(target)
    except BadInput:
        return False
    return True
