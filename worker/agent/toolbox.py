"""The tools of one run: which it has at each request, and calling them."""

import inspect
import time
from collections.abc import Callable
from typing import Any

from pydantic_ai.messages import ToolCallPart

from wakeline.common.errors import BadInput, WakelineError, suggestion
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
from worker.agent.toolsets.file import file_tools
from worker.agent.toolsets.memory import memory_tools
from worker.agent.toolsets.skills import skill_tools
from worker.agent.toolsets.terminal import terminal_tools
from worker.agent.toolsets.web import web_tools

_MAX_KEPT = 400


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
        self._chosen = toolsets_of(job, profile)
        self.built_in = built_in_toolsets(job, profile)
        # A turn from the terminal is answered there, yet what it makes speaks in its chat.
        grant = Grant(
            agent_input.context,
            job.model_copy(update={"deliver": job.chat}) if job.traits.answers_person else job,
        )
        makers: dict[str, Callable[[], list[Tool]]] = {
            "terminal": lambda: terminal_tools(agent_input.environment, deadline),
            "file": lambda: file_tools(agent_input.environment, deadline),
            "web": lambda: web_tools(profile.settings.agent.private_addresses),
            "skills": lambda: skill_tools(profile),
            "memory": lambda: memory_tools(plugins.memory(built_in_memory(profile))),
            "cronjob": lambda: [cronjob_tool(grant)],
            "pulse": lambda: [pulse_tool(grant, job.chat or "", report.respond if report else None)],
        }
        self._own = [tool for name in self.built_in for tool in makers[name]()] + (
            [report.tool()] if report else []
        )
        self._of_plugins = plugins.tools
        self._tools: dict[str, Tool] = {}
        self.unavailable: list[str] = []

        known = {
            *BUILT_IN,
            *(t.toolset for t in plugins.tools),
            *(f"mcp-{n}" for n in profile.settings.mcp_servers),
        }
        for name in sorted((self._chosen or set()) - known):
            agent_input.note(f"There is no toolset {name!r}. {suggestion(name, known)}".strip())
        if "cronjob" in (self._chosen or ()) and "cronjob" not in self.built_in:
            agent_input.note("The run has no cronjob tool, since its job does not have `manage_jobs: true`.")

    def offer(self) -> list[Tool]:
        """Asked before each request, so that a server's new tools are there at once."""
        tools = {tool.name: tool for tool in self._own}
        if self._agent_input.context.profile.settings.mcp_servers:
            offer = self._deadline.on_loop(self._mcp().offer(self._agent_input.context.profile, self._chosen))
            tools |= {tool.name: tool for tool in offer.tools}
            self.unavailable = list(offer.unavailable)
            for problem in offer.unavailable:
                self._agent_input.note(problem)
        # A plugin's tool that overrides one stands in its place, whichever toolset it names.
        for tool in self._of_plugins:
            if tool.name in tools or self._chosen is None or tool.toolset in self._chosen:
                tools[tool.name] = tool
        self._tools = tools
        return list(tools.values())

    def call(self, part: ToolCallPart) -> str:
        """What the model is told. A tool's failure is the model's to deal with, and not the run's end."""
        agent_input, mask, started = self._agent_input, self._agent_input.environment.mask, time.monotonic()
        name = mask.text(part.tool_name)[:100]
        arguments = mask.text(part.args if isinstance(part.args, str) else part.args_as_json_str())[
            :_MAX_KEPT
        ]
        agent_input.trace(f"tool: {name} {' '.join(arguments.split())}")
        answer, ok = "The run ended before the tool did.", False
        try:
            answer, ok = self._answer(part), True
        except ToolFailed as failure:
            answer = str(failure)
        except WakelineError as error:
            answer = f"Error: {error}"
        except Exception as error:
            answer = f"Error: {type(error).__name__}: {error}"
        finally:
            answer, seconds = mask.text(answer), round(time.monotonic() - started, 3)
            if len(agent_input.tool_calls) < MAX_KEPT_CALLS:
                kept = ToolCall(
                    name=name, arguments=arguments, ok=ok, result=answer[:_MAX_KEPT], seconds=seconds
                )
                agent_input.tool_calls.append(kept)
        return shortened(answer, MAX_ANSWER) or "(no output)"

    def _answer(self, part: ToolCallPart) -> str:
        tool, deadline = self._tools.get(part.tool_name), self._deadline
        deadline.left()
        if tool is None:
            raise BadInput(f"there is no tool {part.tool_name!r}", suggestion(part.tool_name, self._tools))
        try:
            arguments: dict[str, Any] = part.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError, TypeError):
            raise BadInput("the arguments are not a JSON object", "Call it again.") from None
        answer = tool.call(arguments) if tool.bounded else deadline.in_thread(lambda: tool.call(arguments))
        text = str(deadline.on_loop(answer) if inspect.isawaitable(answer) else answer)
        # A plugin may also stand behind the memory tool. Other tools' JSON is data, such as a file's content.
        if (tool in self._of_plugins or tool.toolset == "memory") and reports_failure(text):
            raise ToolFailed(text)
        return text
