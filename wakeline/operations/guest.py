"""The tools for an agent outside Wakeline, such as an MCP client.

Such a guest has the rights that a new prompt job with `manage_jobs` would have.
"""

import time
from collections import deque
from dataclasses import replace
from datetime import UTC, datetime
from threading import Lock
from typing import Any

from wakeline.access.programs import mask_for
from wakeline.common.errors import BadInput, WakelineError, quoted, suggestion
from wakeline.llm.remote.fit import model_for
from wakeline.model.chats import turn_job
from wakeline.model.entries import build_job
from wakeline.model.job_changes import Author
from wakeline.model.jobs import Job
from wakeline.model.targets import parse_targets
from wakeline.model.tools import MAX_ANSWER, Tool, shortened
from wakeline.operations import wakes
from wakeline.operations.context import Context
from wakeline.operations.cronjob import MAX_STARTS, cronjob_tool
from wakeline.operations.grants import Grant
from wakeline.operations.history import runs_tool
from wakeline.operations.pulse import pulse_tool

# The `made_by` of its jobs, and the account that their tokens are charged to.
GUEST = "mcp-client"
_START_WINDOW_SECONDS = 60
_RESPOND_ARGUMENTS = ("outcome", "notify", "summary")
_CRONJOB_DESCRIPTION = """\
Manage scheduled jobs. A new job runs in Wakeline's workspace and speaks in the owner's chat.

Give it a `schedule` and one of `prompt` (Wakeline's agent does it, with no memory of this conversation), `command`, \
`script` or `text`."""
_PULSE_DESCRIPTION = """\
Manage the wakes of the owner's chat. A wake gives Wakeline's agent one more turn there, at a time or when something \
changes. It sees that chat and the `note`, and not this conversation."""


class StartLimit:
    """Limits how many runs a guest starts in a minute. A job's agent has the same limit for each of its runs."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=MAX_STARTS)
        self._lock = Lock()

    def take(self) -> None:
        with self._lock:
            now = time.monotonic()
            if len(self._times) == MAX_STARTS and now - self._times[0] < _START_WINDOW_SECONDS:
                raise WakelineError(f"you can start {MAX_STARTS} runs a minute at most", "Wait a minute.")
            self._times.append(now)


class Guest:
    def __init__(self, context: Context, chat: str = "origin", starts: StartLimit | None = None) -> None:
        self._context = context.by(Author("mcp"))
        self._chat = chat
        self._starts = starts or StartLimit()
        try:
            context.routes.resolve_all(parse_targets(chat))
        except BadInput as error:
            raise BadInput(error.cause, error.fix, field="chat") from None

    def tools(self) -> list[Tool]:
        """The guest's tools. They are made anew for each call, so that an edit of the settings applies at once."""
        context = self._context
        grant = Grant(context, self._maker(), is_guest=True)

        def pulse(given: dict[str, Any]) -> Any:
            # The chat is resolved only when `pulse` is called. That tool needs exactly one chat, while the others also
            # work with several.
            return pulse_tool(grant, str(wakes.one_chat(context, self._chat)), None).call(given)

        return [
            replace(cronjob_tool(grant, self._starts.take), description=_CRONJOB_DESCRIPTION),
            replace(
                _without_respond(pulse_tool(grant, "", None)), description=_PULSE_DESCRIPTION, call=pulse
            ),
            runs_tool(grant),
        ]

    def _maker(self) -> Job:
        """A grant needs a maker, so this job stands for the guest. It is never stored."""
        entry = {
            "id": GUEST,
            "schedule": "@reboot",
            "prompt": "-",
            "manage_jobs": True,
            "deliver": self._chat,
        }
        return build_job(entry, self._context.profile.settings.zone, datetime.now(UTC))

    def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The answer as the model may see it, and whether the call worked."""
        profile = self._context.profile
        try:
            mask = mask_for(profile, profile.home.redis_url() or "")
        except BadInput:
            # The error may quote a secret from the broken line, and there is no mask to hide it.
            return (
                "Error: Wakeline's settings are broken. Its owner can see why with `wakeline status`.",
                False,
            )
        try:
            tools = {tool.name: tool for tool in self.tools()}
            if name not in tools:
                raise BadInput(f"there is no tool {quoted(name)}", suggestion(name, tools))
            answer, ok = str(tools[name].call(arguments)), True
        except WakelineError as error:
            answer, ok = f"Error: {error}", False
        return shortened(mask.text(answer), MAX_ANSWER), ok


class HermesGuest(Guest):
    """Hermes, while it answers a person. It has the rights of a chat's turn, and its wakes continue `session`."""

    def __init__(self, context: Context, chat: str, session: str) -> None:
        super().__init__(context, chat)
        self._session = session

    def _maker(self) -> Job:
        profile = self._context.profile
        chat = str(wakes.one_chat(self._context, self._chat))
        turn = turn_job(chat, "-", chat, profile.settings.zone, datetime.now(UTC))
        return turn.model_copy(update={"session": self._session, "model": model_for("hermes", profile)})


def _without_respond(tool: Tool) -> Tool:
    """The `pulse` tool without its `respond` action, which only a wake can use."""
    fields = {
        name: part for name, part in tool.schema["properties"].items() if name not in _RESPOND_ARGUMENTS
    }
    actions = [action for action in fields["action"]["enum"] if action != "respond"]
    fields["action"] = {"type": "string", "enum": actions}
    return replace(tool, schema={**tool.schema, "properties": fields})
