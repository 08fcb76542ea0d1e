"""One profile's link to one MCP server: decides when to connect, when to replace a connection, and how long to wait."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from mcp import types

from wakeline.common.errors import WakelineError
from wakeline.config.home import Profile
from worker.agent.mcp.connection import McpConnection, McpStartFailure, SessionLost
from worker.agent.mcp.launch import McpLaunch, server_title

# How long a failed start is remembered. It is longer than the gap between a run's model requests, so that they do
# not each wait for a broken server. It is short enough that the next run waits for a slow start again.
_REMEMBERED_SECONDS = 120
# After a start that ended in an error, listing the tools waits only this long for the next start. After one that
# hung, it does not wait at all. The new start goes on in the background either way, and serves a later request.
_SECOND_CHANCE_SECONDS = 5


class McpLink:
    def __init__(self, profile: Profile, launch: McpLaunch) -> None:
        self.profile = profile
        self.launch = launch
        self._current: McpConnection | None = None
        self._open: set[McpConnection] = set()
        self._earlier_failure: McpStartFailure | None = None
        self._users = 0
        self._last_used = time.monotonic()
        self._closed = False

    @property
    def idle_seconds(self) -> float:
        if self._users:
            return 0
        return time.monotonic() - self._last_used

    @property
    def empty(self) -> bool:
        return not (self._users or self._open or self._current)

    def use_settings(self, launch: McpLaunch) -> None:
        """If the settings have changed, releases the connection, so that the next use starts the server with them."""
        if launch != self.launch:
            self.launch = launch
            self.release()

    def release(self) -> None:
        """Lets the connection end, after the calls that it has in flight."""
        if self._current:
            self._current.retire()
        self._current = self._earlier_failure = None

    async def close(self) -> None:
        self._closed = True
        for connection in self._open:
            connection.stop()
        if self._open:
            await asyncio.wait([connection.task for connection in self._open])

    async def tools(self) -> list[types.Tool]:
        with self._in_use():
            connection = self._current
            if connection and connection.ready:
                if await connection.refresh():
                    return connection.tools
                connection.retire()
            async with self._connected(wait_for_start=False) as connection:
                return connection.tools

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        with self._in_use():
            try:
                async with self._connected(wait_for_start=True) as connection:
                    return await connection.call(tool, arguments)
            except SessionLost:
                async with self._connected(wait_for_start=True) as connection:
                    return await connection.call(tool, arguments)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            self._last_used = time.monotonic()

    @asynccontextmanager
    async def _connected(self, wait_for_start: bool) -> AsyncIterator[McpConnection]:
        """Yields a started connection. Without `wait_for_start`, it gives up early on a server that just failed."""
        connection = self._current
        if connection is None or connection.retired:
            connection = self._connect()
        earlier = self._earlier_failure
        with connection.in_use():
            if earlier and not wait_for_start and not connection.settled.is_set():
                chance = 0 if earlier.hung else _SECOND_CHANCE_SECONDS
                try:
                    async with asyncio.timeout(connection.began + chance - time.monotonic()):
                        await connection.settled.wait()
                except TimeoutError:
                    raise WakelineError(earlier.error.cause, earlier.error.fix) from None
            await connection.settled.wait()
            if connection.failure:
                raise WakelineError(connection.failure.error.cause, connection.failure.error.fix)
            yield connection

    def _connect(self) -> McpConnection:
        if self._closed:
            raise WakelineError(f"{server_title(self.launch.name)} is not available: the worker is stopping")
        failure = self._current.failure if self._current else None
        self._earlier_failure = None
        if failure and time.monotonic() - failure.at < _REMEMBERED_SECONDS:
            self._earlier_failure = failure
        connection = McpConnection(self.launch)
        self._current = connection
        self._open.add(connection)
        connection.task.add_done_callback(lambda _: self._open.discard(connection))
        return connection
