"""Opens the streams to an MCP server, over stdio or HTTP.

It also keeps what the SDK's errors leave out: the end of the server's stderr, and the last HTTP status.
"""

import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from wakeline import __version__
from worker.agent.mcp.launch import McpLaunch
from worker.agent.mcp.stderr_tail import StderrTail

Streams = tuple[Any, Any]

# The SDK adds HOME, LOGNAME, PATH, SHELL, TERM and USER.
_INHERITED = ("LANG", "LC_ALL", "TMPDIR", "TZ")
# The SDK's 1 MB would fail a call that returns a screenshot.
_MAX_EVENT_BYTES = 32 * 2**20

# These log URLs, session ids and a server's stray output, none of it masked.
logging.getLogger("httpx2").setLevel(logging.WARNING)
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


class McpTransport:
    def __init__(self, launch: McpLaunch) -> None:
        self._launch = launch
        self.stderr = StderrTail()
        self.status: int | None = None  # of the last POST, if that was refused

    @asynccontextmanager
    async def open(self, on_end: Callable[[], None]) -> AsyncIterator[Streams]:
        """Yields the streams. Messages are relayed so that `on_end` is called when the server hangs up.

        The SDK itself would tell only those who are waiting for an answer.
        """
        transport = self._stdio if self._launch.server.transport == "stdio" else self._http
        async with transport() as (incoming, outgoing), anyio.create_task_group() as tasks:
            sink, source = anyio.create_memory_object_stream[Any]()

            async def relay() -> None:
                with sink, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    try:
                        async for message in incoming:
                            await sink.send(message)
                    finally:
                        on_end()

            tasks.start_soon(relay)
            with source:
                try:
                    yield source, outgoing
                finally:
                    tasks.cancel_scope.cancel()

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Streams]:
        server = self._launch.server
        parameters = StdioServerParameters(
            command=server.command or "",
            args=list(server.args),
            env={name: os.environ[name] for name in _INHERITED if name in os.environ} | server.env,
            cwd=self._launch.folder,
        )
        with self.stderr.pipe() as errors:
            async with stdio_client(parameters, errors) as streams:
                yield streams

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Streams]:
        server = self._launch.server
        headers = httpx2.Headers({"User-Agent": f"Wakeline/{__version__}"})
        headers.update(server.headers)
        async with (
            # No timeout here, because `McpConnection` limits each request as a whole.
            httpx2.AsyncClient(
                headers=headers, timeout=None, event_hooks={"response": [self._note_status]}
            ) as http,
            streamable_http_client(
                server.url or "",
                http_client=http,
                max_sse_event_size=_MAX_EVENT_BYTES,
                # One request's network error must not end the others that are in flight.
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.status = response.status_code if response.is_error else None
