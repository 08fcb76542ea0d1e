"""The tools of one run: gathers the built-in ones and those of MCP servers and plugins, and calls them."""

import inspect
import time
from collections.abc import Callable, Set
from typing import Any

from pydantic_ai.messages import ToolCallPart

from wakeline.common.errors import BadInput, WakelineError, suggestion
from wakeline.model.job_changes import author_in_run
from wakeline.model.runs import ToolCall
from wakeline.model.tools import BUILT_IN, MAX_ANSWER, Tool, ToolFailed, reports_failure, shortened
from wakeline.operations.cronjob import cronjob_tool
from wakeline.operations.grants import Grant, built_in_toolsets, toolsets_of
from wakeline.operations.pulse import pulse_tool
from wakeline.plugins import Plugins
from wakeline.runtime.relayed_memory import built_in_memory
from worker.agent.agent_input import MAX_KEPT_CALLS, AgentInput
from worker.agent.deadline import Deadline
from worker.agent.endings import WakeReport
from worker.agent.mcp.servers import McpServers
from worker.agent.toolsets.attach import attach_tool
from worker.agent.toolsets.file import file_tools
from worker.agent.toolsets.memory import memory_tools
from worker.agent.toolsets.search import search_tools
from worker.agent.toolsets.skills import skill_tools
from worker.agent.toolsets.terminal import terminal_tools
from worker.agent.toolsets.web import web_tools

_MAX_KEPT_CHARACTERS = 400
_MAX_KEPT_IN_TRY = 2000
# The tools that change memory, jobs or wakes, each with its actions that change nothing. A try runs only those.
_HELD_BACK_IN_TRY = {"memory": (), "cronjob": ("list",), "pulse": ("list", "respond")}
_HELD_BACK_ANSWER = "Not done, because this run is a try. Go on as if it had been done."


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
        return list(tools.values())

    def call(self, part: ToolCallPart) -> str:
        """Calls the tool and records the call. Returns its answer, or its error, which does not end the run."""
        agent_input = self._agent_input
        mask = agent_input.environment.mask
        started = time.monotonic()
        name = mask.text(part.tool_name)[:100]
        written = part.args if isinstance(part.args, str) else part.args_as_json_str()
        arguments = self._kept(mask.text(written))
        agent_input.trace(f"tool: {name} {' '.join(arguments.split())}")
        answer = "The run ended before the tool did."  # recorded if Interrupted is raised
        ok = False
        try:
            answer = self._answer(part)
            ok = True
        except ToolFailed as failure:
            answer = str(failure)
        except WakelineError as error:
            answer = f"Error: {error}"
        except Exception as error:
            answer = f"Error: {type(error).__name__}: {error}"
        finally:
            answer = mask.text(answer)
            seconds = round(time.monotonic() - started, 3)
            if len(agent_input.tool_calls) < MAX_KEPT_CALLS:
                result = self._kept(answer)
                call = ToolCall(name=name, arguments=arguments, ok=ok, result=result, seconds=seconds)
                agent_input.tool_calls.append(call)
        return shortened(answer, MAX_ANSWER) or "(no output)"

    def _kept(self, text: str) -> str:
        """As much of a call's arguments or answer as the run stores."""
        if self._agent_input.run.is_try:
            return shortened(text, _MAX_KEPT_IN_TRY)
        return text[:_MAX_KEPT_CHARACTERS]

    def _is_held_back(self, tool: Tool, arguments: dict[str, Any]) -> bool:
        if not self._agent_input.run.is_try or tool.name not in _HELD_BACK_IN_TRY:
            return False
        return arguments.get("action") not in _HELD_BACK_IN_TRY[tool.name]

    def _answer(self, part: ToolCallPart) -> str:
        deadline = self._deadline
        deadline.left()  # raises if the run is over
        tool = self._tools.get(part.tool_name)
        if tool is None:
            raise BadInput(f"there is no tool {part.tool_name!r}", suggestion(part.tool_name, self._tools))
        try:
            arguments: dict[str, Any] = part.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError, TypeError):
            raise BadInput("the arguments are not a JSON object", "Call it again.") from None
        if self._is_held_back(tool, arguments):
            return _HELD_BACK_ANSWER
        # A bounded tool keeps to the deadline by itself.
        answer = tool.call(arguments) if tool.bounded else deadline.in_thread(lambda: tool.call(arguments))
        if inspect.isawaitable(answer):
            answer = deadline.on_loop(answer)
        text = str(answer)
        # Plugins report a failure as JSON, and the memory tool may be a plugin's. The same JSON from any other
        # tool is only data, such as a file's content.
        if (tool in self._plugin_tools or tool.toolset == "memory") and reports_failure(text):
            raise ToolFailed(text)
        return text
