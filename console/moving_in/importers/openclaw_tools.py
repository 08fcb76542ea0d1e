"""Translates OpenClaw's rules about tools into a job's toolsets, and into the tools that must ask first."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from console.moving_in.importers.drafts import Draft, is_set
from console.moving_in.importers.values import fields_of, text, words
from wakeline.config.home import Profile
from wakeline.model.tools import BUILT_IN

# For each of our toolsets: OpenClaw's group, and its tools.
_TOOLSETS = {
    "terminal": ("group:runtime", "exec", "bash"),
    "file": ("group:fs", "read", "write", "edit", "apply_patch"),
    "web": ("group:web", "web_fetch", "web_search"),
    "memory": ("group:memory", "memory_search", "memory_get"),
    "cronjob": ("group:automation", "cron", "automations"),
}
_WRITING = ("group:fs", "write", "edit", "apply_patch")
# The other settings under `tools` set up tools that Wakeline's agent lacks, or tune them.
_KNOWN_SETTINGS = [
    "profile",
    "allow",
    "alsoallow",
    "deny",
    "exec",
    "fs",
    "web",
    "media",
    "links",
    "message",
    "sessions",
    "sessions_spawn",
    "agenttoagent",
    "elevated",
    "subagents",
    "loopdetection",
    "codemode",
    "toolsearch",
    "experimental",
]


def fill_tools(draft: Draft, allowed: object, policies: Sequence[dict[str, Any]], profile: Profile) -> None:
    """`allowed` is the job's `toolsAllow`, and `policies` are the `tools` sections of its home and of its agent."""
    everything = [*BUILT_IN, *(f"mcp-{name}" for name in profile.settings.mcp_servers)]
    allow_lists, denied = _lists(policies)
    if allowed is not None:
        allow_lists.append(words(allowed))
        _hold_for_missing(draft, "payload.toolsAllow", words(allowed), everything)
    else:
        for policy in policies:
            _hold_for_missing(draft, "tools.allow", words(policy.get("allow")), everything)
            _hold_for_missing(draft, "tools.alsoAllow", words(policy.get("alsoallow")), everything)
    toolsets = [name for name in everything if all(_names(name, each) for each in allow_lists)]
    toolsets = [name for name in toolsets if not _is_denied(name, denied)]

    asking = []
    commands = _commands_rule(policies)
    if commands == "deny":
        toolsets = [name for name in toolsets if name != "terminal"]
    if commands == "ask" and "terminal" in toolsets:
        asking.append("terminal")
    may_write = all(_matches(_WRITING, each) for each in allow_lists) and not _matches(["write"], denied)
    if "file" in toolsets and not may_write:
        asking.append("write_file")
    if toolsets != everything:
        draft.entry["toolsets"] = toolsets
    if asking:
        draft.entry["require_approval"] = asking
        draft.warnings.append(
            f"tools: OpenClaw restricted {' and '.join(asking)}, so each such call asks you first."
        )
    _hold_for_finer_rules(draft, toolsets, allow_lists, policies)


def _hold_for_missing(draft: Draft, setting: str, named: list[str], toolsets: list[str]) -> None:
    missing = [name[:60] for name in named if not any(_names(own, [name]) for own in toolsets)]
    if missing:
        draft.hold(
            f"{setting}: Wakeline's agent has no {', '.join(missing[:20])}. "
            "With `wakeline migrate openclaw --keep-agent` the job runs in OpenClaw, with its tools."
        )


def _hold_for_finer_rules(
    draft: Draft, toolsets: list[str], allow_lists: list[list[str]], policies: Sequence[dict[str, Any]]
) -> None:
    for toolset in toolsets:
        whole_server = [f"{toolset.removeprefix('mcp-')}__any", "bundle-mcp", "group:plugins"]
        if toolset.startswith("mcp-") and not all(_matches(whole_server, each) for each in allow_lists):
            draft.hold(
                f"tools: it had only some tools of {toolset[:60]}. List them in that server's `tools`."
            )
    for policy in policies:
        if toolsets:
            draft.hold_for_unknown(policy, _KNOWN_SETTINGS, "tools.")
        if "file" in toolsets and is_set(fields_of(policy.get("fs")).get("workspaceonly")):
            draft.hold("tools.fs.workspaceOnly: not carried over, so its agent could reach other files too.")
        if "terminal" in toolsets and fields_of(policy.get("exec")).get("host") == "node":
            draft.hold(
                "tools.exec.host: its agent's commands ran on another machine, and would run on this one."
            )


def _lists(policies: Sequence[dict[str, Any]]) -> tuple[list[list[str]], list[str]]:
    """The lists that must each allow a tool, and the tools that are denied."""
    allow_lists, denied = [], []
    preset, also = "full", []
    for policy in policies:
        preset = text(policy.get("profile")) or preset
        also += words(policy.get("alsoallow"))
        denied += words(policy.get("deny"))
        if words(policy.get("allow")):
            allow_lists.append(words(policy["allow"]))
    if preset not in ("full", "coding"):  # the other presets have none of our tools
        allow_lists.append(also)
    return allow_lists, denied


def _commands_rule(policies: Sequence[dict[str, Any]]) -> str:
    """Whether the agent's commands were denied, needed approval, or ran freely: `deny`, `ask` or `allow`.

    The strictest of the policies counts.
    """
    rules = [fields_of(policy.get("exec")) for policy in policies]
    levels = {text(rule.get(name)) or "full" for rule in rules for name in ("security", "mode")}
    if "deny" in levels:
        return "deny"
    if levels - {"full"} or any(rule.get("ask") == "always" for rule in rules):
        return "ask"
    return "allow"


def _is_denied(toolset: str, denied: list[str]) -> bool:
    if toolset == "file":  # if only writing is denied, it asks first
        return _matches(["group:fs", "read"], denied)
    return _names(toolset, denied)


def _names(toolset: str, patterns: list[str]) -> bool:
    """Whether the patterns name any tool of one of our toolsets."""
    if toolset.startswith("mcp-"):
        prefix = f"{toolset.removeprefix('mcp-').lower()}__"
        named = any(pattern.lower().startswith(prefix) for pattern in patterns)
        return named or _matches([prefix, "bundle-mcp", "group:plugins"], patterns)
    return _matches(_TOOLSETS.get(toolset, [toolset]), patterns)


def _matches(tools: Iterable[str], patterns: list[str]) -> bool:
    return any(fnmatchcase(tool, pattern.lower()) for tool in tools for pattern in patterns)
