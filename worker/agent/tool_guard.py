"""Decides whether a tool call is made, refused, or put to the owner first."""

import json
from typing import Any

from pydantic_ai.messages import ToolCallPart

from wakeline.model.approvals import MAX_SHOWN, covers, subject_of, visible
from wakeline.model.dangerous_commands import danger_of
from wakeline.model.journal import Step
from wakeline.model.tools import Tool, ToolFailed
from wakeline.plugins import Plugins
from worker.agent.agent_input import AgentInput
from worker.agent.deadline import Deadline
from worker.agent.toolsets.ask import check_room_for_question
from worker.asking import MustAsk, answered_at, new_question, require_approval, standing_note

_CARRY_ON = "Do not try to do the same in another way. Go on without it, and say so in your reply."


class ToolGuard:
    def __init__(self, agent_input: AgentInput, deadline: Deadline, plugins: Plugins) -> None:
        self._agent_input = agent_input
        self._deadline = deadline
        self._plugins = plugins
        self._settings = agent_input.context.profile.settings.agent
        self._refused_call: str | None = None  # the id of the call that was checked last, if it was refused

    def check(self, tool: Tool, arguments: dict[str, Any], call_id: str) -> None:
        """Returns if the call may be made. Raises ToolFailed with what the model is to be told, or MustAsk."""
        self._refused_call = call_id
        subject = subject_of(self._agent_input.run.job, tool.name, arguments)
        self._refuse_if_denied(subject)
        reasons = [self._danger(tool, arguments), self._plugins_reason(tool, arguments, call_id)]
        rules = (*self._settings.require_approval, *self._agent_input.run.job.require_approval)
        if any(reasons) or covers(rules, tool.name, tool.toolset):
            self._require_approval(tool, arguments, subject, " ".join(filter(None, reasons)))
        self._refused_call = None

    def _refuse_if_denied(self, subject: str) -> None:
        """A no holds even if the rule that led to the question is gone, and the same call is not asked about twice."""
        run = self._agent_input.run
        asked_here = answered_at(run, self._agent_input.journal.place)
        for question in run.questions:
            if question is not asked_here and question.subject != subject:
                continue
            if question.answer == "denied":
                raise ToolFailed(f"Not done: the owner has denied this call. {_CARRY_ON}")
            if question.answer == "expired":
                raise ToolFailed(f"Not done: this call needs approval, and none came in time. {_CARRY_ON}")

    def _danger(self, tool: Tool, arguments: dict[str, Any]) -> str | None:
        """Why the owner must be asked about a terminal command. Raises if such commands are denied."""
        rule = self._settings.dangerous_commands
        if tool.name != "terminal" or rule == "allow":
            return None
        danger = danger_of(str(arguments.get("command")))
        if danger is None:
            return None
        if rule == "deny":
            self._agent_input.note(f"`agent.dangerous_commands` has denied a command that {danger}.")
            raise ToolFailed(f"Not done: the owner allows no command that {danger}. {_CARRY_ON}")
        return f"It {danger}."

    def _plugins_reason(self, tool: Tool, arguments: dict[str, Any], call_id: str) -> str | None:
        """Why a plugin wants the owner to be asked. Raises if one blocks the call."""
        if not self._plugins.has_hook("pre_tool_call"):
            return None
        hook_arguments = self._hook_arguments(tool.name, arguments, call_id)
        directive = self._deadline.in_thread(
            lambda: self._plugins.pre_tool_call(self._agent_input.note, **hook_arguments)
        )
        if directive is None:
            return None
        if directive.action == "block":
            raise ToolFailed(f"Not done: {directive.message}")
        return directive.message

    def _require_approval(self, tool: Tool, arguments: dict[str, Any], subject: str, reason: str) -> None:
        agent_input = self._agent_input
        mask = agent_input.environment.mask
        text = f"May it call {tool.name} with these arguments?"
        shown = json.dumps(arguments, ensure_ascii=False, indent=2)
        if tool.name == "terminal" and arguments.keys() <= {"command", "timeout"}:
            text, shown = "May it run this command?", str(arguments.get("command"))
        question = new_question(
            agent_input.run,
            kind="tool",
            text=visible(mask.text(f"{text} {reason}".strip()))[:1000],
            tool=tool.name,
            shown=visible(mask.text(shown)),
            subject=subject,
            place=agent_input.journal.place,
        )
        try:
            standing = require_approval(
                agent_input.run, question, agent_input.context, agent_input.retry_until_available
            )
        except MustAsk:
            check_room_for_question(agent_input)
            if len(question.shown) > MAX_SHOWN:
                agent_input.note(f"A call of {tool.name} was refused, since it was too long to be shown.")
                raise ToolFailed(
                    f"Not done: it needs approval, and the owner can be shown {MAX_SHOWN:,} characters at most. "
                    "Split it into shorter calls."
                ) from None
            raise
        if standing:
            agent_input.note(standing_note(standing))

    def tell_plugins(self, part: ToolCallPart, result: Step) -> None:
        """Calls the hook `post_tool_call`, also for a call that has failed or was refused."""
        if not self._plugins.has_hook("post_tool_call"):
            return
        status = "ok" if result.ok else "error"
        if self._refused_call == part.tool_call_id:
            status = "blocked"
        self._refused_call = None
        hook_arguments = self._hook_arguments(part.tool_name, part.args_as_dict(), part.tool_call_id) | {
            "result": result.text,
            "status": status,
            "error_message": None if result.ok else result.text,
            "duration_ms": round(result.seconds * 1000),
        }
        self._deadline.in_thread(
            lambda: self._plugins.post_tool_call(self._agent_input.note, **hook_arguments)
        )

    def _hook_arguments(self, name: str, arguments: dict[str, Any], call_id: str) -> dict[str, Any]:
        return {
            "tool_name": name,
            "args": arguments,
            "tool_call_id": call_id,
            "task_id": self._agent_input.run.id,
            "session_id": self._agent_input.session_id,
        }
