"""`AgentInput`: what the agent is given for one run, and where its notes and tool calls are collected."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from wakeline.common.errors import WakelineError
from wakeline.model.chats import turn_job_id
from wakeline.model.files import RunFile
from wakeline.model.runs import PromptMessage, Response, Run, ToolCall
from wakeline.operations.context import Context
from wakeline.operations.files import open_file
from wakeline.operations.incoming import raise_event
from wakeline.store.outage_names import may_wait, model_outage
from worker.agent.deadline import Deadline
from worker.agent.journal import Journal
from worker.agent.meter import Meter
from worker.agent.received.images import Picture
from worker.output import Output
from worker.run_environment import RunEnvironment

BYTES_PER_TOKEN = 4
MAX_KEPT_CALLS = 200
_BUDGET_WAIT = 0.25
_MAX_NOTES = 20
_MAX_NOTE = 600


@dataclass
class AgentInput:
    run: Run
    context: Context
    environment: RunEnvironment
    meter: Meter
    output: Output
    script_output: str
    # Repeats a read of the store while Redis is away, until the run is cancelled.
    retry_until_available: Callable[[Callable[[], Any]], Any]
    journal: Journal
    response: Response | None = None  # what a wake gave to `respond`
    tool_calls: list[ToolCall] = field(default_factory=list)
    # What the model was first sent. Only a try stores it.
    prompt: list[PromptMessage] = field(default_factory=list)
    tools_offered: list[str] = field(default_factory=list)
    model_is_down: str | None = None  # why the last request failed, if the cause is temporary
    # For a chat's turn: the person's message with what was read of its files, in place of the job's prompt.
    request: str | None = None
    pictures: list[Picture] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        """The journal keeps them, so that a run which goes on has those of its earlier attempts."""
        return self.journal.notes

    @property
    def session_id(self) -> str:
        """What plugins' hooks know the conversation by."""
        job = self.run.job
        if job.traits.in_conversation and job.chat:
            return turn_job_id(job.chat)
        return self.run.id

    @property
    def has_started(self) -> bool:
        """Whether the model has answered in this attempt."""
        return self.meter.usage != self.run.usage

    def waits_for_known_outage(self) -> bool:
        """Whether the run has found its model down at the start, in an outage that the store already knows of.

        Such a run does not retry its request, and raises no event.
        """
        if not self.model_is_down or self.has_started or not may_wait(self.run):
            return False
        with suppress(WakelineError):
            return self.context.store.outages.is_known(model_outage(self.run))
        return False

    def open_file(self, run: Run, file: RunFile) -> BinaryIO:
        source: BinaryIO = self.retry_until_available(lambda: open_file(self.context, run, file))
        return source

    def trace(self, line: str) -> None:
        """Writes a line to the run's stderr, for whoever follows the run live."""
        self.output.write("stderr", f"{line}\n".encode(errors="replace"))

    def note(self, text: str) -> None:
        """Records something that the run lacked or worked around. Notes are stored with the result."""
        text = self.environment.mask.text(text)[:_MAX_NOTE]
        if text not in self.notes and len(self.notes) < _MAX_NOTES:
            self.notes.append(text)
            self.trace(f"note: {text}")

    def reserve(self, tokens: int, deadline: Deadline) -> None:
        """Reserves tokens for a request. Waits while other runs have reserved what is left of a daily budget."""
        while not self.meter.reserve(tokens):
            deadline.sleep(_BUDGET_WAIT)

    def raise_model_error(self, text: str) -> None:
        """Raises the event `model.error`. A failure to do so is ignored, since the run's own error matters more."""
        if self.waits_for_known_outage():
            return
        with suppress(WakelineError):
            raise_event(self.context, "model.error", self.environment.mask.text(text), self.run.id)

    def cut_off(self, reply: str) -> str:
        """Notes that the reply hit the limit of tokens, and returns it with a line that says so."""
        self.note("The reply was cut off at the limit of tokens.")
        return f"{reply}\n\n[cut off]"
