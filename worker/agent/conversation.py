"""One run's exchange with the model, from the briefing to the reply."""

from collections.abc import Callable
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from wakeline.common.errors import WakelineError
from wakeline.llm.models import Endpoint
from wakeline.model.chats import turns_id
from wakeline.model.markers import is_marker, is_wake_marker, without_markers
from wakeline.model.tools import Tool
from wakeline.plugins import load_plugins
from wakeline.runtime.relayed_memory import built_in_memory
from worker.agent import briefing
from worker.agent.agent_input import AgentInput
from worker.agent.deadline import Deadline
from worker.agent.endings import MAX_SUMMARY, Ending, Reply, WakeReport, raise_reported_failure, visible
from worker.agent.history import as_messages, newest_within
from worker.agent.mcp.servers import McpServers
from worker.agent.model_requests import ContextTooLong, ModelRequests
from worker.agent.repetition import STOP_AT, WARN_AT, WARNING, RepetitionCounter
from worker.agent.toolbox import Toolbox


class Conversation:
    def __init__(
        self,
        agent_input: AgentInput,
        deadline: Deadline,
        models: list[Endpoint],
        mcp: Callable[[], McpServers],
    ) -> None:
        self._agent_input = agent_input
        self._deadline = deadline
        self._requests = ModelRequests(agent_input, deadline, models)
        self._plugins = deadline.in_thread(lambda: load_plugins(agent_input.context.profile))
        for problem in self._plugins.problems:
            agent_input.note(problem)
        job, profile = agent_input.run.job, agent_input.context.profile
        report = WakeReport(job.name, job.always_send) if job.traits.is_wake else None
        self._ending: Ending = report or Reply(job.always_send)
        self._toolbox = Toolbox(agent_input, deadline, self._plugins, mcp, report)
        lines = []
        if job.traits.in_conversation:
            lines = agent_input.retry_until_available(
                lambda: agent_input.context.store.chats.transcript(profile.name, job.chat or "")
            )
        self._history = newest_within(lines, profile.settings.pulse.history)
        self._system = ""
        self._messages: list[ModelMessage] = []
        self._requests_made = 0

    def reply(self) -> str:
        """Raises WakelineError, BudgetSpent or Interrupted."""
        agent_input = self._agent_input
        return self._reply_to(
            self._deadline.in_thread(
                lambda: agent_input.retry_until_available(lambda: briefing.task(agent_input))
            )
        )

    def follow_up(self, text: str) -> str:
        self._ending.restart()
        return self._reply_to(text)

    def _reply_to(self, task: str) -> str:
        agent_input, plugins, in_thread = self._agent_input, self._plugins, self._deadline.in_thread
        chat = agent_input.run.job.chat if agent_input.run.job.traits.in_conversation else None
        facts: dict[str, Any] = {
            "session_id": turns_id(chat) if chat else agent_input.run.id,
            "user_message": task,
            "conversation_history": [
                {"role": "user" if line.role == "user" else "assistant", "content": line.text}
                for line in self._history
            ],
            "model": self._requests.model,
            "platform": chat.partition(":")[0] if chat else "cron",
        }
        added = in_thread(lambda: plugins.pre_llm_call(agent_input.note, **facts))
        mask = agent_input.environment.mask
        if not self._system:
            self._system = mask.text(
                in_thread(
                    lambda: briefing.system_prompt(agent_input, self._toolbox.built_in, self._memory(task))
                )
            )
        text = self._converse(mask.text("\n\n".join([task, *added])))

        raise_reported_failure(text)
        facts["model"] = self._requests.model
        if response := self._ending.response:
            agent_input.response = response.model_copy(
                update={"summary": mask.text(response.summary)[:MAX_SUMMARY]}
            )
        # A plugin's footer must not turn a silence into a message, nor its marker spoil an approved one.
        final = text
        if text and not (
            is_wake_marker if agent_input.run.job.traits.is_wake and not response else is_marker
        )(text):
            final = (
                in_thread(lambda: plugins.transform_llm_output(agent_input.note, response_text=text, **facts))
                or text
            )
            final = (without_markers(final) or text) if response else final
        in_thread(lambda: plugins.post_llm_call(agent_input.note, assistant_response=final, **facts))
        return final

    def _memory(self, task: str) -> str:
        if "memory" not in self._toolbox.built_in:
            return ""
        try:
            return self._plugins.memory(built_in_memory(self._agent_input.context.profile)).recall(task)
        except Exception as error:
            self._agent_input.note(f"The run has no memory: {error}")
            return ""

    def _converse(self, task: str) -> str:
        most, ending = self._agent_input.context.profile.settings.agent.max_requests, self._ending
        messages, repetition = self._messages, RepetitionCounter()
        messages.append(ModelRequest([UserPromptPart(task)]))
        while self._requests_made < most:
            tools = self._toolbox.offer()
            if self._requests_made == 0:
                self._system += "".join(
                    f"\nNot available in this run: {problem}" for problem in self._toolbox.unavailable
                )
            self._requests_made += 1
            response = self._ask(self._system, messages, tools)
            text = self._text_of(response)
            ending.add_text(text)
            messages += [response] if text or response.tool_calls else []
            if calls := response.tool_calls:
                if self._call_tools(calls, repetition) >= STOP_AT:
                    return self._stop_repeating(calls)
            elif nudge := ending.nudge():
                messages.append(ModelRequest([UserPromptPart(nudge)]))
            else:
                return ending.output()
            if ending.over:
                return ending.output()
        if ending.response:
            return ending.output()
        fix = "Narrow the job, or raise `agent.max_requests`."
        raise WakelineError(f"the agent was not done after {most} requests", fix)

    def _call_tools(self, calls: list[ToolCallPart], repetition: RepetitionCounter) -> int:
        """Adds their results to the messages. Returns how often the model has now made this same step."""
        answered = [(call, self._toolbox.call(call)) for call in calls]
        results = [ToolReturnPart(call.tool_name, answer, call.tool_call_id) for call, answer in answered]
        self._messages.append(ModelRequest(results))
        times = repetition.count([(call.tool_name, str(call.args), answer) for call, answer in answered])
        if times == WARN_AT:
            self._messages.append(ModelRequest([UserPromptPart(WARNING)]))
        return times

    def _stop_repeating(self, calls: list[ToolCallPart]) -> str:
        names = ", ".join(dict.fromkeys(call.tool_name[:100] for call in calls))
        cause = f"the agent was stopped for repeating itself: it called {names} {STOP_AT} times with the same result"
        if not self._ending.response:
            raise WakelineError(cause, "See its tool calls in the run, and make the job's task clearer.")
        # A wake that has responded has done its work, so its report still counts.
        self._agent_input.note(f"After it had responded, {cause}.")
        return self._ending.output()

    def _text_of(self, response: ModelResponse) -> str:
        text = visible(response.text or "")
        if response.finish_reason in ("content_filter", "error"):
            words = str((response.provider_details or {}).get("refusal") or "")[:300]
            raise WakelineError(f"the model refused, or its reply was filtered{': ' * bool(words)}{words}")
        if response.finish_reason != "length" or response.tool_calls:
            return text
        if not text:
            raise WakelineError("the model used up its tokens before it replied", "Raise `model.max_tokens`.")
        return self._agent_input.cut_off(text)

    def _ask(self, system: str, messages: list[ModelMessage], tools: list[Tool]) -> ModelResponse:
        """A model tells its context's size only by refusing, so the history is halved until it fits."""
        while True:
            earlier = [
                ModelRequest([SystemPromptPart(system)]),
                *as_messages(self._history, self._agent_input.run.job.zone),
            ]
            try:
                return self._requests.ask([*earlier, *messages], tools, may_shorten=bool(self._history))
            except ContextTooLong:
                self._history = newest_within(
                    self._history, sum(len(line.text) for line in self._history) // 2
                )
