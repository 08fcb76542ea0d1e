"""All that the agent is given for one run."""

from contextlib import suppress
from dataclasses import dataclass, field

from wakeline.errors import WakelineError
from wakeline.operations.context import Context
from wakeline.operations.talking import raise_event
from wakeline.runs import Response, Run, ToolCall
from worker.agent.deadline import Deadline
from worker.meter import Meter
from worker.output import Output
from worker.workplace import Workplace

BYTES_PER_TOKEN = 4
MOST_KEPT_CALLS = 200
_BUDGET_WAIT = 0.25
_MOST_NOTES = 20
_LONGEST_NOTE = 600


@dataclass
class Turn:
    run: Run
    context: Context
    workplace: Workplace
    meter: Meter
    output: Output
    script_output: str
    notes: list[str] = field(default_factory=list)
    response: Response | None = None
    tool_calls: list[ToolCall] = field(default_factory=list)

    def trace(self, line: str) -> None:
        """For whoever follows the run."""
        self.output.write("stderr", f"{line}\n".encode(errors="replace"))

    def note(self, text: str) -> None:
        """Something that the run lacked or went round. It is kept with the run."""
        text = self.workplace.mask.text(text)[:_LONGEST_NOTE]
        if text not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(text)
            self.trace(f"note: {text}")

    def reserve(self, tokens: int, deadline: Deadline) -> None:
        """Waits while other runs hold what is left of a budget."""
        while not self.meter.reserve(tokens):
            deadline.sleep(_BUDGET_WAIT)

    def raise_model_error(self, text: str) -> None:
        """The event for watchers. The run's own error matters more than a failure to raise it."""
        with suppress(WakelineError):
            raise_event(self.context, "model.error", self.workplace.mask.text(text), self.run.id)

    def cut_off(self, reply: str) -> str:
        self.note("The reply was cut off at the limit of tokens.")
        return f"{reply}\n\n[cut off]"
