"""The MCP servers of every profile that this worker runs jobs for: offers their tools, and closes idle ones."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wakeline.common.errors import WakelineError
from wakeline.config.home import Profile
from wakeline.model.tools import Tool
from worker.agent.mcp.launch import launch_for, server_title
from worker.agent.mcp.names import tool_names

if TYPE_CHECKING:
    from mcp import types

    from worker.agent.mcp.link import McpLink

TOOLSET_PREFIX = "mcp-"
IDLE_SECONDS = 30 * 60


@dataclass(frozen=True)
class Offer:
    tools: tuple[Tool, ...] = ()
    unavailable: tuple[str, ...] = ()  # a line for each server that was wanted and cannot be used


def _wanted_servers(profile: Profile, toolsets: Collection[str] | None) -> set[str]:
    if toolsets is None:
        return {name for name, server in profile.settings.mcp_servers.items() if server.enabled}
    return {name.removeprefix(TOOLSET_PREFIX) for name in toolsets if name.startswith(TOOLSET_PREFIX)}


class McpServers:
    """Every coroutine must run on the same event loop. Any of them may be cancelled."""

    def __init__(self, idle_seconds: float = IDLE_SECONDS) -> None:
        self._idle_seconds = idle_seconds
        self._links: dict[tuple[Path, str], McpLink] = {}
        self._closed = False

    async def offer(self, profile: Profile, toolsets: Collection[str] | None) -> Offer:
        """The tools that the servers have now. With `toolsets`, only the servers named there are asked."""
        # A fixed order keeps the start of the model's input the same, which providers cache.
        servers = sorted(_wanted_servers(profile, toolsets))
        answers = await asyncio.gather(*(self._tools_or_problem(profile, server) for server in servers))
        listed: dict[tuple[str, str], types.Tool] = {}
        unavailable = []
        for server, answer in zip(servers, answers, strict=True):
            if isinstance(answer, str):
                unavailable.append(answer)
            else:
                listed |= {(server, tool.name): tool for tool in answer}
        names = tool_names(listed)
        tools = tuple(
            Tool(
                name=names[server, name],
                toolset=TOOLSET_PREFIX + server,
                description=tool.description or tool.title or name,
                # Some model APIs refuse an object with no `properties`.
                schema={"type": "object", "properties": {}} | tool.input_schema,
                call=partial(self._call, profile, server, name),
            )
            for (server, name), tool in listed.items()
        )
        return Offer(tools, tuple(unavailable))

    async def tidy(self) -> None:
        """Releases the servers that have long been idle, or whose settings have changed or gone."""
        for key, link in list(self._links.items()):
            try:
                link.use_settings(launch_for(link.profile, link.launch.name))
            except WakelineError:
                link.release()
            if link.idle_seconds > self._idle_seconds:
                link.release()
            if link.empty:
                del self._links[key]

    async def close(self) -> None:
        """Ends every server for good. Calls in flight fail."""
        self._closed = True
        await asyncio.shield(asyncio.gather(*(link.close() for link in self._links.values())))

    def _link(self, profile: Profile, server: str) -> "McpLink":
        if self._closed:
            raise WakelineError(f"{server_title(server)} is not available: the worker is stopping")
        launch = launch_for(profile, server)
        # Imported here, because the SDK takes 50 MB that a worker without servers does not need.
        from worker.agent.mcp.link import McpLink

        link = self._links.setdefault((profile.root, server), McpLink(profile, launch))
        link.use_settings(launch)
        return link

    async def _tools_or_problem(self, profile: Profile, server: str) -> "list[types.Tool] | str":
        """The server's tools, or why there are none."""
        try:
            link = self._link(profile, server)
            return [tool for tool in await link.tools() if link.launch.server.tools.admits(tool.name)]
        except WakelineError as error:
            return str(error)

    async def _call(self, profile: Profile, server: str, tool: str, arguments: dict[str, Any]) -> str:
        from worker.agent.mcp.results import result_text

        link = self._link(profile, server)
        launch = link.launch
        if not launch.server.tools.admits(tool):
            raise WakelineError(f"{launch.setting}.tools now leaves out {tool!r}")
        result = await link.call(tool, arguments)
        text = launch.mask.text(result_text(result))
        if result.is_error:
            raise WakelineError(text or "The tool failed, and did not say why.")
        return text or "(no output)"
