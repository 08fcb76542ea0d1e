"""The loop of Wakeline's own agent: asks the model, calls the tools that it wants, and repeats until it replies."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from wakeline.common.errors import WakelineError
from wakeline.llm.models import Endpoint
from wakeline.model.journal import Step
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
from worker.agent.received.model_content import text_in, with_pictures
from worker.agent.repetition import STOP_AT, WARN_AT, WARNING, RepetitionCounter
from worker.agent.reply_text import reply_text
from worker.agent.tool_calls import ToolCalls
from worker.agent.toolbox import Toolbox


def _as_prompt(messages: list[ModelMessage]) -> list[PromptMessage]:
    """The texts of a first request, as a try shows them."""
    roles = {SystemPromptPart: "system", UserPromptPart: "user", TextPart: "assistant"}
    return [
        PromptMessage(role=roles[type(part)], text=text_in(part))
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
        self._journal = agent_input.journal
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
        self._tool_calls = ToolCalls(agent_input, deadline, self._toolbox, self._plugins)
        lines = []
        if job.traits.in_conversation:
            lines = agent_input.retry_until_available(
                lambda: agent_input.context.store.chats.transcript(profile.name, job.chat or "")
            )
        self._history = newest_within(lines, profile.settings.pulse.history)
        self._system = ""
        self._messages: list[ModelMessage] = []
        self._requests_made = 0
        self._has_asked = False  # in this attempt

    def reply(self) -> str:
        """Gives the model the job's task, and returns its reply. Raises WakelineError, BudgetSpent or Interrupted."""
        write_task = partial(
            self._agent_input.retry_until_available, partial(briefing.task, self._agent_input)
        )
        return self._reply_to(lambda: self._deadline.in_thread(write_task))

    def follow_up(self, text: str) -> str:
        self._ending.restart()
        return self._reply_to(lambda: text)

    def _reply_to(self, write_task: Callable[[], str]) -> str:
        """Gets one reply, with the plugins' hooks around it. They run in threads, because they may hang."""
        step = self._journal.take("task")
        if step is None:
            task = write_task()
            step = self._task_step(task)
            self._journal.add_with_next(step)
        else:
            task = step.text
        if step.system:
            self._system, self._history = step.system, list(step.history)
        text = self._converse(step.text)

        raise_reported_failure(text)
        response = self._ending.response
        if response:
            summary = self._agent_input.environment.mask.text(response.summary)[:MAX_SUMMARY]
            self._agent_input.response = response.model_copy(update={"summary": summary})
        report = self._journal.take("report") or self._report_step(task, text)
        return report.text

    def _task_step(self, task: str) -> Step:
        """The task with what plugins add to it. The first one also has the system prompt and the chat's history."""
        mask, in_thread = self._agent_input.environment.mask, self._deadline.in_thread
        hook_arguments = self._hook_arguments(task)
        added = in_thread(lambda: self._plugins.pre_llm_call(self._agent_input.note, **hook_arguments))
        text = mask.text("\n\n".join([task, *added]))
        if self._system:
            return Step(kind="task", text=text)
        system = mask.text(in_thread(lambda: self._system_prompt(task)))
        return Step(kind="task", text=text, system=system, history=tuple(self._history))

    def _report_step(self, task: str, text: str) -> Step:
        hook_arguments = self._hook_arguments(task)
        final = self._transformed_by_plugins(text, hook_arguments)
        if not self._agent_input.run.is_try:  # plugins use this hook to remember a reply, or to pass it on
            self._deadline.in_thread(
                lambda: self._plugins.post_llm_call(
                    self._agent_input.note, assistant_response=final, **hook_arguments
                )
            )
        step = Step(kind="report", text=final)
        self._journal.add_with_next(step)
        return step

    def _hook_arguments(self, task: str) -> dict[str, Any]:
        run = self._agent_input.run
        platform = "cron"
        if run.job.traits.in_conversation and run.job.chat:
            platform, _, _ = run.job.chat.partition(":")
        return {
            "session_id": self._agent_input.session_id,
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
        self._add_user_message(with_pictures(task, self._agent_input, self._deadline, self._history))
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

    def _add_user_message(self, text: str | list[UserContent]) -> None:
        self._messages.append(ModelRequest([UserPromptPart(text)]))

    def _next_response(self) -> ModelResponse:
        self._requests_made += 1
        stored = self._journal.take("reply")
        if stored:
            if self._requests_made == 1 and self._agent_input.run.is_try:
                self._keep_prompt(self._all_messages(), self._toolbox.offer())
            (response,) = ModelMessagesTypeAdapter.validate_json(json.dumps([stored.reply]))
            assert isinstance(response, ModelResponse)
            return response
        tools = self._toolbox.offer()
        if not self._has_asked:
            for problem in self._toolbox.unavailable:
                self._system += f"\nNot available in this run: {problem}"
        self._has_asked = True
        response = self._ask(tools)
        (reply,) = ModelMessagesTypeAdapter.dump_python([response], mode="json")
        self._journal.add(Step(kind="reply", reply=reply))
        return response

    def _call_tools(self, calls: list[ToolCallPart], repetition: RepetitionCounter) -> int:
        """Calls the tools, and adds their results to the messages. Returns how often this same step has come."""
        answered = [(call, self._tool_calls.call(call)) for call in calls]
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
        text = reply_text(response.text or "", self._agent_input.run.job.ack_max_chars)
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

    def _all_messages(self) -> list[ModelMessage]:
        history = as_messages(self._history, self._agent_input.run.job.zone)
        return [ModelRequest([SystemPromptPart(self._system)]), *history, *self._messages]

    def _keep_prompt(self, messages: list[ModelMessage], tools: list[Tool]) -> None:
        self._agent_input.prompt = _as_prompt(messages)
        self._agent_input.tools_offered = [tool.name for tool in tools]

    def _ask(self, tools: list[Tool]) -> ModelResponse:
        """Asks the model. If it refuses the request as too long, the chat's history is halved until it fits."""
        while True:
            messages = self._all_messages()
            if self._requests_made == 1:
                self._keep_prompt(messages, tools)
            try:
                return self._model_requests.ask(messages, tools, may_shorten=bool(self._history))
            except ContextTooLong:
                characters = sum(len(line.text) for line in self._history)
                self._history = newest_within(self._history, characters // 2)
