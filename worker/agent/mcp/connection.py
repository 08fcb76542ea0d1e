"""One connection to an MCP server, from its start to its end. It is never opened again."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any

import anyio
from mcp import Client, types
from mcp.shared.exceptions import SessionNotFoundError

from wakeline import __version__
from wakeline.common.errors import WakelineError
from worker.agent.mcp import failures
from worker.agent.mcp.launch import McpLaunch, server_title
from worker.agent.mcp.transport import McpTransport

_MAX_PAGES = 200
# A server that does one thing at a time cannot list its tools during another run's call.
_BUSY_SECONDS = 3


class SessionLost(WakelineError):
    """The server turned a request away because it has forgotten the session, so no tool was started."""


@dataclass(frozen=True)
class McpStartFailure:
    error: WakelineError
    hung: bool = False
    at: float = field(default_factory=time.monotonic)


class McpConnection:
    """Each connection has its own task, which opens the SDK's client and holds it open. Callers only send requests.

    The SDK's contexts must be entered and left by one task, and a caller's task may be cancelled at any time.
    """

    def __init__(self, launch: McpLaunch) -> None:
        self.launch = launch
        self.began = time.monotonic()
        self.settled = asyncio.Event()  # set once the start has succeeded or failed
        self.failure: McpStartFailure | None = None
        self.tools: list[types.Tool] = []
        self.retired = False  # it takes no new users
        self._users = 0
        self._calls = 0
        self._transport = McpTransport(launch)
        self._scope = anyio.CancelScope()
        self._client = Client(
            self._transport.open(on_end=self.retire),
            client_info=types.Implementation(name="wakeline", version=__version__),
            # Under the 2026-07-28 protocol the SDK may cache the list of tools, and we would miss changes to it.
            cache=None,
            # A result that does not fit its schema still goes to the model, because the tool has run by then.
            validate_tool_results=False,
        )
        # The task outlives the run that starts it, so it gets none of that run's context variables.
        self.task = asyncio.create_task(self._hold_open(), name=f"mcp-{launch.name}", context=Context())

    @property
    def ready(self) -> bool:
        return self.settled.is_set() and not self.retired

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if self.retired:
                self.retire()

    def retire(self) -> None:
        """Takes no new users, and ends once the present ones are done. A start that is under way finishes first."""
        self.retired = True
        if not self._users and self.settled.is_set():
            self.stop()

    def stop(self) -> None:
        self.retired = True
        self._scope.cancel()

    async def refresh(self) -> bool:
        """Asks for the tools again. Returns false if the server is no longer fit for use."""
        timeout = self.launch.server.connect_timeout
        busy = self._calls > 0
        if busy:
            timeout = min(timeout, _BUSY_SECONDS)
        try:
            with self.in_use():
                async with asyncio.timeout(timeout):
                    self.tools = await self._list_tools()
        except TimeoutError:
            return busy or self._calls > 0  # a server that is busy with a call may be slow, and still fit
        except Exception:
            return False
        return True

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        self._calls += 1
        try:
            with self.in_use():
                async with asyncio.timeout(self.launch.server.timeout):
                    return await self._client.call_tool(tool, arguments)
        except SessionNotFoundError:
            self.retire()
            raise SessionLost(
                f"{server_title(self.launch.name)} dropped its session", "Check the server."
            ) from None
        except Exception as error:
            raise failures.call_failed(error, self.launch, self._transport) from None
        finally:
            self._calls -= 1

    async def _list_tools(self) -> list[types.Tool]:
        if self._client.server_capabilities.tools is None:
            return []
        tools: dict[str, types.Tool] = {}
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools}
            cursor = page.next_cursor
            if not cursor:
                return list(tools.values())
        raise WakelineError(f"its list of tools does not end after {_MAX_PAGES} pages")

    async def _hold_open(self) -> None:
        # If the start hangs, this timer tells the waiting callers at once. With `asyncio.timeout`, they would
        # hear of it only after the server had shut down.
        timer = asyncio.get_running_loop().call_later(self.launch.server.connect_timeout, self._give_up)
        try:
            with self._scope:
                async with self._client:
                    self.tools = await self._list_tools()
                    timer.cancel()
                    self.settled.set()
                    if self.retired:
                        self.retire()
                    await anyio.sleep_forever()
        except Exception as error:
            self._fail(McpStartFailure(failures.not_started(error, self.launch, self._transport)))
        finally:
            timer.cancel()
            self._fail(
                McpStartFailure(
                    WakelineError(f"{server_title(self.launch.name)} was stopped while it started")
                )
            )

    def _give_up(self) -> None:
        self._fail(McpStartFailure(failures.no_answer(self.launch, self._transport), hung=True))
        self.stop()

    def _fail(self, failure: McpStartFailure) -> None:
        """Retires the connection. The failure is recorded only if the start has not settled yet."""
        self.retired = True
        if not self.settled.is_set():
            self.failure = failure
            self.settled.set()
