"""Migrates another program's MCP servers. A server that Wakeline cannot use is reported and left behind."""

from console.moving_in.importers.values import fields_of, mapping_of
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.common.errors import BadInput
from wakeline.common.fields import validated
from wakeline.config.mcp_settings import McpServer

_KNOWN_FIELDS = {*McpServer.model_fields, "type"}


def take_servers(source_profile: SourceProfile, servers: object) -> None:
    taken = {}
    for name, given in mapping_of(servers).items():
        fields = fields_of(given)
        what = f"MCP server {str(name)[:60]}"
        ours = {key: value for key, value in fields.items() if key in _KNOWN_FIELDS}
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
