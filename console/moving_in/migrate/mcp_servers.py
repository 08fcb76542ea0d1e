"""Another program's MCP servers, each taken on its own."""

from collections.abc import Mapping

from console.moving_in.importers.values import group
from console.moving_in.migrate.parcel import Parcel
from wakeline.common.errors import BadInput
from wakeline.common.fields import validated
from wakeline.config.mcp_settings import McpServer

_READ = {*McpServer.model_fields, "type"}


def take_servers(parcel: Parcel, servers: object) -> None:
    taken = {}
    for name, given in servers.items() if isinstance(servers, Mapping) else ():
        fields, what = group(given), f"MCP server {str(name)[:60]}"
        ours = {key: value for key, value in fields.items() if key in _READ}
        try:
            validated(McpServer, ours)
        except BadInput as error:
            parcel.leave(
                what, f"Wakeline cannot use its `{error.field}`. It takes stdio and streamable HTTP."
            )
            continue
        if str(fields.get("auth")).lower() == "oauth":
            parcel.leave(what, "It logs in with OAuth. Wakeline takes a key in `headers`.")
            continue
        parcel.leave_settings(what, fields, _READ)
        taken[str(name)] = ours
    if taken:
        parcel.settings["mcp_servers"] = taken
