"""The loop of Wakeline's own agent: asks the model, calls the tools that it wants, and repeats until it replies."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from wakeline.common.errors import WakelineError
from wakeline.llm.models import Endpoint
from wakeline.model.chats import turn_job_id
from wakeline.model.markers import is_marker, is_wake_marker, without_markers
from wakeline.model.runs import PromptMessage
from wakeline.model.tools import Tool
from wakeline.plugins import load_plugins
from wakeline.runtime.relayed_memory import built_in_memory
from worker.agent import briefing
from worker.agent.agent_input import AgentInput
from worker.agent.deadline import Deadline
from worker.agent.endings import MAX_SUMMARY, Ending, PlainReply, WakeReport, raise_reported_failure
from worker.agent.history import as_messages, newest_within
from worker.agent.mcp.servers import McpServers
from worker.agent.model_requests import ContextTooLong, ModelRequests
from worker.agent.repetition import STOP_AT, WARN_AT, WARNING, RepetitionCounter
from worker.agent.reply_text import reply_text
from worker.agent.toolbox import Toolbox


def _as_prompt(messages: list[ModelMessage]) -> list[PromptMessage]:
    """The texts of a first request, as a try shows them."""
    roles = {SystemPromptPart: "system", UserPromptPart: "user", TextPart: "assistant"}
    return [
        PromptMessage(role=roles[type(part)], text=str(part.content))
        for message in messages
        for part in message.parts
        if isinstance(part, SystemPromptPart | UserPromptPart | TextPart)
    ]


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
        self._model_requests = ModelRequests(agent_input, deadline, models)
        self._plugins = deadline.in_thread(lambda: load_plugins(agent_input.context.profile))
        for problem in self._plugins.problems:
            agent_input.note(problem)
        job, profile = agent_input.run.job, agent_input.context.profile
        report = None
        if job.traits.is_wake:
            report = WakeReport(job.name, job.always_send)
        self._ending: Ending = report or PlainReply(
            job.always_send, agent_input.environment.attachments.has_files
        )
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
        """Gives the model the job's task, and returns its reply. Raises WakelineError, BudgetSpent or Interrupted."""
        write_task = partial(briefing.task, self._agent_input)
        task = self._deadline.in_thread(lambda: self._agent_input.retry_until_available(write_task))
        return self._reply_to(task)

    def follow_up(self, text: str) -> str:
        self._ending.restart()
        return self._reply_to(text)

    def _reply_to(self, task: str) -> str:
        """Gets one reply, with the plugins' hooks around it. They run in threads, because they may hang."""
        note = self._agent_input.note
        mask = self._agent_input.environment.mask
        in_thread = self._deadline.in_thread
        hook_arguments = self._hook_arguments(task)
        added_by_plugins = in_thread(lambda: self._plugins.pre_llm_call(note, **hook_arguments))
        if not self._system:
            self._system = mask.text(in_thread(lambda: self._system_prompt(task)))
        text = self._converse(mask.text("\n\n".join([task, *added_by_plugins])))

        raise_reported_failure(text)
        hook_arguments["model"] = self._model_requests.model  # it may have changed to a fallback
        response = self._ending.response
        if response:
            summary = mask.text(response.summary)[:MAX_SUMMARY]
            self._agent_input.response = response.model_copy(update={"summary": summary})
        final = self._transformed_by_plugins(text, hook_arguments)
        if not self._agent_input.run.is_try:  # plugins use this hook to remember a reply, or to pass it on
            in_thread(lambda: self._plugins.post_llm_call(note, assistant_response=final, **hook_arguments))
        return final

    def _hook_arguments(self, task: str) -> dict[str, Any]:
        run = self._agent_input.run
        session_id, platform = run.id, "cron"
        if run.job.traits.in_conversation and run.job.chat:
            session_id = turn_job_id(run.job.chat)
            platform, _, _ = run.job.chat.partition(":")
        return {
            "session_id": session_id,
            "user_message": task,
            "conversation_history": [
                {"role": "user" if line.role == "user" else "assistant", "content": line.text}
                for line in self._history
            ],
            "model": self._model_requests.model,
            "platform": platform,
        }

    def _transformed_by_plugins(self, text: str, hook_arguments: dict[str, Any]) -> str:
        # Plugins do not get a silent reply, because one that adds a footer would turn it into a message.
        if self._is_silence(text):
            return text
        note = self._agent_input.note
        transformed = self._deadline.in_thread(
            lambda: self._plugins.transform_llm_output(note, response_text=text, **hook_arguments)
        )
        if not transformed:
            transformed = text
        if self._ending.response:
            # The wake has chosen to notify, so a marker that a plugin adds must not silence its report.
            return without_markers(transformed) or text
        return transformed

    def _is_silence(self, text: str) -> bool:
        if not text:
            return True
        if self._agent_input.run.job.traits.is_wake and not self._ending.response:
            return is_wake_marker(text)
        return is_marker(text)

    def _system_prompt(self, task: str) -> str:
        return briefing.system_prompt(self._agent_input, self._toolbox.built_in, self._memory(task))

    def _memory(self, task: str) -> str:
        if "memory" not in self._toolbox.built_in:
            return ""
        try:
            return self._plugins.memory(built_in_memory(self._agent_input.context.profile)).recall(task)
        except Exception as error:
            self._agent_input.note(f"The run has no memory: {error}")
            return ""

    def _converse(self, task: str) -> str:
        """Asks the model and calls its tools, until the `Ending` has what it needs. Returns the output."""
        max_requests = self._agent_input.context.profile.settings.agent.max_requests
        ending = self._ending
        repetition = RepetitionCounter()
        self._add_user_message(task)
        while self._requests_made < max_requests:
            response = self._next_response()
            text = self._text_of(response)
            ending.add_text(text)
            calls = response.tool_calls
            if text or calls:
                self._messages.append(response)
            if calls:
                times = self._call_tools(calls, repetition)
                if times >= STOP_AT:
                    return self._stop_repeating(calls)
            else:
                nudge = ending.nudge()
                if not nudge:
                    return ending.output()
                self._add_user_message(nudge)
            if ending.over:
                return ending.output()
        if ending.response:
            return ending.output()
        fix = "Narrow the job, or raise `agent.max_requests`."
        raise WakelineError(f"the agent was not done after {max_requests} requests", fix)

    def _add_user_message(self, text: str) -> None:
        self._messages.append(ModelRequest([UserPromptPart(text)]))

    def _next_response(self) -> ModelResponse:
        tools = self._toolbox.offer()
        if self._requests_made == 0:
            for problem in self._toolbox.unavailable:
                self._system += f"\nNot available in this run: {problem}"
        self._requests_made += 1
        return self._ask(tools)

    def _call_tools(self, calls: list[ToolCallPart], repetition: RepetitionCounter) -> int:
        """Calls the tools, and adds their results to the messages. Returns how often this same step has come."""
        answered = [(call, self._toolbox.call(call)) for call in calls]
        results = [ToolReturnPart(call.tool_name, answer, call.tool_call_id) for call, answer in answered]
        self._messages.append(ModelRequest(results))
        times = repetition.count([(call.tool_name, str(call.args), answer) for call, answer in answered])
        if times == WARN_AT:
            self._add_user_message(WARNING)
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
        text = reply_text(response.text or "")
        if response.text and response.text.strip() and not text and not response.tool_calls:
            self._agent_input.note("The model wrote only reasoning, and no reply.")
        if response.finish_reason in ("content_filter", "error"):
            cause = "the model refused, or its reply was filtered"
            refusal = (response.provider_details or {}).get("refusal")
            if refusal:
                cause += f": {str(refusal)[:300]}"
            raise WakelineError(cause)
        if response.finish_reason != "length" or response.tool_calls:
            return text
        if not text:
            raise WakelineError("the model used up its tokens before it replied", "Raise `model.max_tokens`.")
        return self._agent_input.cut_off(text)

    def _ask(self, tools: list[Tool]) -> ModelResponse:
        """Asks the model. If it refuses the request as too long, the chat's history is halved until it fits."""
        while True:
            messages = [
                ModelRequest([SystemPromptPart(self._system)]),
                *as_messages(self._history, self._agent_input.run.job.zone),
                *self._messages,
            ]
            if self._requests_made == 1:
                self._agent_input.prompt = _as_prompt(messages)
                self._agent_input.tools_offered = [tool.name for tool in tools]
            try:
                return self._model_requests.ask(messages, tools, may_shorten=bool(self._history))
            except ContextTooLong:
                characters = sum(len(line.text) for line in self._history)
                self._history = newest_within(self._history, characters // 2)
