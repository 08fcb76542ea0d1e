"""Makes the model's tool calls, each as a step of the journal, and records them on the run."""

import inspect
import time
from typing import Any

from pydantic_ai.messages import ToolCallPart

from wakeline.common.errors import BadInput, WakelineError
from wakeline.model.journal import Step
from wakeline.model.runs import ToolCall
from wakeline.model.tools import MAX_ANSWER, Tool, ToolFailed, reports_failure, shortened
from wakeline.plugins import Plugins
from wakeline.runtime.service import Stopped
from worker.agent.agent_input import MAX_KEPT_CALLS, AgentInput
from worker.agent.deadline import Deadline
from worker.agent.tool_guard import ToolGuard
from worker.agent.toolbox import Toolbox

_MAX_KEPT_CHARACTERS = 400
_MAX_KEPT_IN_TRY = 2000
# The tools that change memory, jobs or wakes, each with its actions that change nothing. A try runs only those.
_HELD_BACK_IN_TRY = {"memory": (), "cronjob": ("list",), "pulse": ("list", "respond")}
_HELD_BACK_ANSWER = "Not done, because this run is a try. Go on as if it had been done."
# These built-in tools change nothing outside the run, so they need no approval, and none can be cut off.
_WITHIN_THE_RUN = ("ask", "respond")
_CUT_OFF_ANSWER = (
    "The outcome is unknown: the worker stopped during this call, and it has not been made again. "
    "It may have done all of its work, some or none. Check before you repeat it."
)


class ToolCalls:
    def __init__(
        self, agent_input: AgentInput, deadline: Deadline, toolbox: Toolbox, plugins: Plugins
    ) -> None:
        self._agent_input = agent_input
        self._deadline = deadline
        self._journal = agent_input.journal
        self._toolbox = toolbox
        self._plugins = plugins
        self._guard = ToolGuard(agent_input, deadline, plugins)

    def call(self, part: ToolCallPart) -> str:
        """Returns the tool's answer, or its error, which does not end the run."""
        agent_input = self._agent_input
        mask = agent_input.environment.mask
        started = time.monotonic()
        name = mask.text(part.tool_name)[:100]
        written = part.args if isinstance(part.args, str) else part.args_as_json_str()
        arguments = self._kept(mask.text(written))
        agent_input.trace(f"tool: {name} {' '.join(arguments.split())}")
        step = None
        try:
            step = self._stored_result() or self._new_result(part)
        finally:
            if step is None:
                step = self._result("The run ended before the tool did.", False, started)
            if len(agent_input.tool_calls) < MAX_KEPT_CALLS:
                result = self._kept(step.text)
                call = ToolCall(
                    name=name, arguments=arguments, ok=step.ok, result=result, seconds=step.seconds
                )
                agent_input.tool_calls.append(call)
        return step.text or "(no output)"

    def _stored_result(self) -> Step | None:
        """The result that an earlier attempt has left for this call, if that attempt came to it."""
        has_begun = self._journal.take_if("call")
        step = self._journal.take("result")
        if step and step.response and self._toolbox.report:
            self._toolbox.report.respond(step.response)
        if has_begun and not step:
            self._agent_input.note("A tool call was cut off. The agent was told that its outcome is unknown.")
            step = Step(kind="result", text=_CUT_OFF_ANSWER, ok=False)
            self._journal.add(step)
        return step

    def _new_result(self, part: ToolCallPart) -> Step:
        started = time.monotonic()
        responses = self._toolbox.report.calls if self._toolbox.report else []
        earlier_responses = len(responses)
        ok = False
        try:
            answer = self._answer(part)
            ok = True
        except Stopped:
            raise
        except ToolFailed as failure:
            answer = str(failure)
        except WakelineError as error:
            answer = f"Error: {error}"
        except Exception as error:
            answer = f"Error: {type(error).__name__}: {error}"
        step = self._result(answer, ok, started)
        if len(responses) > earlier_responses:
            step = step.model_copy(update={"response": responses[-1]})
        self._journal.add(step)
        self._guard.tell_plugins(part, step)
        return step

    def _result(self, answer: str, ok: bool, started: float) -> Step:
        text = shortened(self._agent_input.environment.mask.text(answer), MAX_ANSWER)
        return Step(kind="result", text=text, ok=ok, seconds=round(time.monotonic() - started, 3))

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
        tool = self._toolbox.find(part.tool_name)
        try:
            arguments: dict[str, Any] = part.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError, TypeError):
            raise BadInput("the arguments are not a JSON object", "Call it again.") from None
        if self._is_held_back(tool, arguments):
            return _HELD_BACK_ANSWER
        if not (tool.name in _WITHIN_THE_RUN and self._toolbox.is_built_in(tool)):
            self._guard.check(tool, arguments, part.tool_call_id)
            deadline.left()
            self._journal.begin(Step(kind="call"))
        # A bounded tool keeps to the deadline by itself.
        answer = tool.call(arguments) if tool.bounded else deadline.in_thread(lambda: tool.call(arguments))
        if inspect.isawaitable(answer):
            answer = deadline.on_loop(answer)
        text = str(answer)
        # Plugins report a failure as JSON, and the memory tool may be a plugin's. The same JSON from any other
        # tool is only data, such as a file's content.
        if (tool in self._plugins.tools or tool.toolset == "memory") and reports_failure(text):
            raise ToolFailed(text)
        return text
