"""The tools of one run: the built-in ones, and those of MCP servers and plugins."""

from collections.abc import Callable, Set

from wakeline.common.errors import BadInput, suggestion
from wakeline.model.approvals import covers
from wakeline.model.job_changes import author_in_run
from wakeline.model.tools import BUILT_IN, BUILT_IN_TOOLS, Tool
from wakeline.operations.cronjob import cronjob_tool
from wakeline.operations.grants import Grant, built_in_toolsets, toolsets_of
from wakeline.operations.pulse import pulse_tool
from wakeline.plugins import Plugins
from wakeline.runtime.relayed_memory import built_in_memory
from worker.agent.agent_input import AgentInput
from worker.agent.deadline import Deadline
from worker.agent.endings import WakeReport
from worker.agent.mcp.servers import McpServers
from worker.agent.toolsets.ask import ask_tool
from worker.agent.toolsets.attach import attach_tool
from worker.agent.toolsets.file import file_tools
from worker.agent.toolsets.memory import memory_tools
from worker.agent.toolsets.search import search_tools
from worker.agent.toolsets.skills import skill_tools
from worker.agent.toolsets.terminal import terminal_tools
from worker.agent.toolsets.web import web_tools


class Toolbox:
    def __init__(
        self,
        agent_input: AgentInput,
        deadline: Deadline,
        plugins: Plugins,
        mcp: Callable[[], McpServers],
        report: WakeReport | None,
    ) -> None:
        job, profile = agent_input.run.job, agent_input.context.profile
        self._agent_input = agent_input
        self._deadline = deadline
        self.report = report
        self._mcp = mcp
        self._chosen = toolsets_of(job, profile)  # None if the job may use all
        self.built_in = built_in_toolsets(job, profile)
        maker = job
        if job.traits.answers_person:
            # A turn typed in the terminal is answered there, but the jobs that it makes deliver to its chat.
            maker = job.model_copy(update={"deliver": job.chat})
        grant = Grant(agent_input.context.by(author_in_run("agent", agent_input.run)), maker)
        toolsets: dict[str, Callable[[], list[Tool]]] = {
            "terminal": lambda: terminal_tools(agent_input.environment, deadline),
            "file": lambda: file_tools(agent_input.environment, deadline),
            "web": lambda: [
                *web_tools(profile.settings.agent.private_addresses),
                *search_tools(profile, agent_input.note),
            ],
            "skills": lambda: skill_tools(profile),
            "memory": lambda: memory_tools(plugins.memory(built_in_memory(profile))),
            "cronjob": lambda: [cronjob_tool(grant)],
            "pulse": lambda: [pulse_tool(grant, job.chat or "", report.respond if report else None)],
        }
        self._built_in_tools = [tool for name in self.built_in for tool in toolsets[name]()]
        if "file" in self.built_in or "terminal" in self.built_in:
            self._built_in_tools.append(attach_tool(agent_input.environment))
        if job.may_ask:
            self._built_in_tools.append(ask_tool(agent_input))
        if report:
            self._built_in_tools.append(report.tool())
        self._plugin_tools = plugins.tools
        self._tools: dict[str, Tool] = {}
        self.unavailable: list[str] = []  # a line for each MCP server that cannot be used
        if self._chosen:
            self._note_missing_toolsets(self._chosen)

    def _note_missing_toolsets(self, chosen: Set[str]) -> None:
        agent_input = self._agent_input
        known = {
            *BUILT_IN,
            *(tool.toolset for tool in self._plugin_tools),
            *(f"mcp-{name}" for name in agent_input.context.profile.settings.mcp_servers),
        }
        for name in sorted(chosen - known):
            agent_input.note(f"There is no toolset {name!r}. {suggestion(name, known)}".strip())
        if "cronjob" in chosen and "cronjob" not in self.built_in:
            agent_input.note("The run has no cronjob tool, since its job does not have `manage_jobs: true`.")

    def offer(self) -> list[Tool]:
        """The tools for the next request. MCP servers are asked each time, so their new tools show at once."""
        tools = {tool.name: tool for tool in self._built_in_tools}
        if self._agent_input.context.profile.settings.mcp_servers:
            offer = self._deadline.on_loop(self._mcp().offer(self._agent_input.context.profile, self._chosen))
            tools |= {tool.name: tool for tool in offer.tools}
            self.unavailable = list(offer.unavailable)
            for problem in offer.unavailable:
                self._agent_input.note(problem)
        # A plugin's tool replaces one of the same name, even if the job has not chosen the plugin's toolset.
        for tool in self._plugin_tools:
            if tool.name in tools or self._chosen is None or tool.toolset in self._chosen:
                tools[tool.name] = tool
        self._tools = tools
        self._note_unknown_approval_rules()
        return list(tools.values())

    def find(self, name: str) -> Tool:
        if not self._tools:  # the run goes on from a stored reply, so nothing has been offered yet
            self.offer()
        if name not in self._tools:
            raise BadInput(f"there is no tool {name!r}", suggestion(name, self._tools))
        return self._tools[name]

    def is_built_in(self, tool: Tool) -> bool:
        return tool in self._built_in_tools

    def _note_unknown_approval_rules(self) -> None:
        """A mistyped name in `require_approval` would guard nothing."""
        job, settings = self._agent_input.run.job, self._agent_input.context.profile.settings
        patterns = list(job.require_approval)
        if self._chosen is None:  # otherwise a rule of the settings may be meant for other jobs' tools
            patterns += settings.agent.require_approval
        known = [*BUILT_IN_TOOLS, *((tool.name, tool.toolset) for tool in self._tools.values())]
        for pattern in patterns:
            if not any(covers([pattern], name, toolset) for name, toolset in known):
                hint = suggestion(pattern, self._tools)
                self._agent_input.note(
                    f"`require_approval` has {pattern!r}, which names no tool. {hint}".strip()
                )
