"""The route /mcp, which serves Wakeline's tools to MCP clients over streamable HTTP."""

from importlib import import_module

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from console.web.scope import site_of
from wakeline.operations.guest import Guest, StartLimit


class McpEndpoint:
    def __init__(self) -> None:
        self._starts = StartLimit()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)

        def make_guest() -> Guest:
            # This import takes a second. In this thread it does not block the event loop.
            import_module("console.mcp_server")
            context = site_of(request).context(request.query_params.get("profile"))
            return Guest(context, request.query_params.get("chat") or "origin", self._starts)

        guest = await run_in_threadpool(make_guest)
        from console.mcp_server import answer_http

        await answer_http(guest, scope, receive, send)
