"""Migrates another program's MCP servers. A server that Wakeline cannot use is reported and left behind."""

from fnmatch import fnmatchcase
from typing import Any

from console.moving_in.importers.values import fields_of, mapping_of, words
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.common.errors import BadInput
from wakeline.common.fields import validated
from wakeline.config.mcp_settings import McpServer

_KNOWN_FIELDS = {*McpServer.model_fields, "type", "toolfilter"}


def take_servers(source_profile: SourceProfile, servers: object) -> None:
    taken = {}
    for name, given in mapping_of(servers).items():
        fields = fields_of(given)
        what = f"MCP server {str(name)[:60]}"
        ours = {key: value for key, value in fields.items() if key in _KNOWN_FIELDS - {"toolfilter"}}
        why_disabled = _take_filter(fields, ours)
        if why_disabled:
            ours["enabled"] = False
            source_profile.leave(
                f"the tools of {what}", f"{why_disabled}, so the server is disabled.", matters=True
            )
        try:
            validated(McpServer, ours)
        except BadInput as error:
            source_profile.leave(
                what, f"Wakeline cannot use its `{error.field}`. It takes stdio and streamable HTTP."
            )
            continue
        if str(fields.get("auth")).lower() == "oauth":
            source_profile.leave(what, "It logs in with OAuth. Wakeline takes a key in `headers`.")
            continue
        source_profile.leave_settings(what, fields, _KNOWN_FIELDS)
        taken[str(name)] = ours
    if taken:
        source_profile.settings["mcp_servers"] = taken


def _take_filter(fields: dict[str, Any], ours: dict[str, Any]) -> str | None:
    """Gives `ours` the server's filter on tools. Returns why the server must be disabled, if it must."""
    tool_filter = fields_of(fields.get("toolfilter") or fields.get("tools"))
    include, exclude = words(tool_filter.get("include")), words(tool_filter.get("exclude"))
    # OpenClaw applies both lists. Hermes and Wakeline read `exclude` only if there is no `include`.
    if fields.get("toolfilter"):
        include = [name for name in include if not any(fnmatchcase(name, pattern) for pattern in exclude)]
        ours["tools"] = {"include": include, "exclude": exclude}
        if exclude and any("*" in name for name in include):
            return "Wakeline cannot take `exclude` out of the patterns in `include`"
    if "include" in tool_filter and not include:  # here an empty list would offer all tools
        return "Its `include` lists no tool"
    return None
