"""Translates the toolsets that a Hermes job names into Wakeline's."""

from console.moving_in.importers.drafts import Draft
from wakeline.config.home import Profile
from wakeline.model.tools import BUILT_IN

# Hermes's toolsets that stand for one or more of ours.
_EQUIVALENTS = {"search": ("web",), "safe": ("web",), "debugging": ("terminal", "file", "web")}
# Toolsets that are built into Hermes and that Wakeline lacks. Any other name may be a plugin's.
_MISSING = frozenset(
    "x_search vision video image_gen video_gen computer_use browser tts context_engine session_search "  # noqa: SIM905
    "project code_execution delegation homeassistant kanban discord discord_admin spotify moa "
    "feishu_doc feishu_drive".split()
)
# Names that a job loses nothing by. Hermes never gives its jobs the first two, and `todo` is a notepad for one run.
_NOT_NEEDED = ("clarify", "messaging", "todo", "no_mcp")


def our_toolsets(named: list[str], setting: str, profile: Profile, draft: Draft) -> list[str] | None:
    """Our toolsets for those that a `setting` has `named`, or None for all. One that Wakeline lacks holds the job."""
    if any(name.lower().startswith("hermes-") or name.lower() in ("all", "*", "coding") for name in named):
        return None
    ours: list[str] = []
    left = []
    for name in named:
        translated = _translate(name, profile)
        if translated:
            ours += translated
        elif name.lower() not in _NOT_NEEDED:
            left.append(name[:60])
    # A job that names no MCP server has them all.
    if "no_mcp" not in named and not any(name.startswith("mcp-") for name in ours):
        ours += [f"mcp-{name}" for name, server in profile.settings.mcp_servers.items() if server.enabled]
    if left:
        draft.hold(
            f"{setting}: Wakeline's agent has no {', '.join(left[:20])}. "
            "With `wakeline migrate hermes --keep-agent` the job runs in Hermes, with its tools."
        )
    return list(dict.fromkeys(ours))


def _translate(name: str, profile: Profile) -> tuple[str, ...]:
    """Our toolsets for one of Hermes's. Empty if we have none."""
    word = name.lower()
    if name in profile.settings.mcp_servers:
        return (f"mcp-{name}",)
    if word in _EQUIVALENTS:
        return _EQUIVALENTS[word]
    if word in BUILT_IN:
        return (word,)
    may_be_from_plugin = profile.settings.plugins.active and word not in _MISSING and word not in _NOT_NEEDED
    if word.startswith("mcp-") or may_be_from_plugin:
        return (name,)
    return ()


def without_disabled(disabled: list[str], toolsets: object, profile: Profile) -> object:
    """Takes Hermes's `agent.disabled_toolsets` out of a job's toolsets. In Hermes no job can have those.

    If the job would have none of them anyway, `toolsets` is returned as it is, so that a default stays a default.
    """
    if isinstance(toolsets, list):
        available = toolsets
    elif profile.settings.agent.toolsets is not None:
        available = list(profile.settings.agent.toolsets)
    else:
        available = [*BUILT_IN, *(f"mcp-{name}" for name in profile.settings.mcp_servers)]
    barred: set[str] = set()
    for name in disabled:
        barred.update(_EQUIVALENTS.get(name.lower(), [name.lower()]))
        barred.update([name, f"mcp-{name}"])
    kept = [name for name in available if str(name) not in barred]
    return toolsets if kept == available else kept
