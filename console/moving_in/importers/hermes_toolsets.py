"""The toolsets that a Hermes job names, as ours."""

from console.moving_in.importers.drafts import Draft
from wakeline.config.home import Profile
from wakeline.model.tools import BUILT_IN

_PARTS = {"search": ("web",), "safe": ("web",), "debugging": ("terminal", "file", "web")}
# Built into Hermes. Any other name may be a plugin's.
_MISSING = frozenset(
    "x_search vision video image_gen video_gen computer_use browser tts todo context_engine session_search "  # noqa: SIM905
    "project clarify code_execution delegation homeassistant kanban discord discord_admin spotify moa "
    "messaging feishu_doc feishu_drive".split()
)


def our_toolsets(named: list[str], profile: Profile, draft: Draft) -> list[str] | None:
    """None for all that there are."""
    if any(name.lower().startswith("hermes-") or name.lower() in ("all", "*", "coding") for name in named):
        return None
    settings = profile.settings
    servers = [name for name, server in settings.mcp_servers.items() if server.enabled]
    ours: list[str] = []
    left = []
    for name in named:
        word = name.lower()
        if name in settings.mcp_servers:
            ours.append(f"mcp-{name}")
        elif word in BUILT_IN or word in _PARTS:
            ours += _PARTS.get(word, (word,))
        elif word.startswith("mcp-") or (settings.plugins.active and word not in {*_MISSING, "no_mcp"}):
            ours.append(name)
        elif word != "no_mcp":
            left.append(name[:60])
    # A job that names no MCP server has them all.
    if "no_mcp" not in named and not any(name.startswith("mcp-") for name in ours):
        ours += [f"mcp-{name}" for name in servers]
    if left:
        draft.warnings.append(
            f"enabled_toolsets: Wakeline's agent has no {', '.join(left[:20])}. "
            "With `model.provider: hermes` the job runs in Hermes, with its tools."
        )
    return list(dict.fromkeys(ours))


def without(denied: list[str], toolsets: object, profile: Profile) -> object:
    """What `agent.disabled_toolsets` names, no job of Hermes has, whatever it asks for."""
    usual = profile.settings.agent.toolsets
    everything = [*BUILT_IN, *(f"mcp-{name}" for name in profile.settings.mcp_servers)]
    had = toolsets if isinstance(toolsets, list) else everything if usual is None else list(usual)
    barred = {
        part for name in denied for part in (*_PARTS.get(name.lower(), (name.lower(),)), name, f"mcp-{name}")
    }
    kept = [name for name in had if str(name) not in barred]
    return toolsets if kept == had else kept
