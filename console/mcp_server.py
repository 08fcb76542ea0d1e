"""Serves Wakeline's tools to MCP clients, on stdio or over HTTP.

The MCP library takes a second to import, so this module is imported only when there is a client to serve.
"""

import logging
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from wakeline import __version__
from wakeline.operations.guest import Guest

# The library would log two lines for each request.
logging.getLogger("mcp").setLevel(logging.WARNING)

_INSTRUCTIONS = (
    "Wakeline runs jobs on a schedule or when something changes, also while you are away, and tells its owner in a "
    "chat. `cronjob` manages jobs, `pulse` manages wakes, and `runs` shows what happened."
)


def _server(guest: Guest) -> Server[Any]:
    async def list_tools(_ctx: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=dict(tool.schema),
                    annotations=types.ToolAnnotations(read_only_hint=tool.name == "runs"),
                )
                for tool in await anyio.to_thread.run_sync(guest.tools)
            ]
        )

    async def call_tool(_ctx: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        text, ok = await anyio.to_thread.run_sync(guest.call, params.name, params.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=not ok)

    return Server(
        "wakeline",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_stdio(guest: Guest) -> None:
    """Serves one client, until it closes standard input."""

    async def serve() -> None:
        server = _server(guest)
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())

    anyio.run(serve)


async def answer_http(guest: Guest, scope: Scope, receive: Receive, send: Send) -> None:
    """Answers one request. There are no sessions, so a restart of the server costs a client nothing."""
    sessions = StreamableHTTPSessionManager(_server(guest), stateless=True, json_response=True)
    async with sessions.run():
        await sessions.handle_request(scope, receive, send)
