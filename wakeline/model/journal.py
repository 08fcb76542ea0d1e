"""A run's journal: the steps that its agent has taken, from which another worker can go on."""

from typing import Any, Literal

from wakeline.model.chats import TranscriptLine
from wakeline.model.files import RunFile
from wakeline.model.runs import Record, Response, Result, Time

MAX_JOURNAL_BYTES = 4 * 2**20

StepKind = Literal[
    "script",  # the job's script has succeeded
    "heard",  # a recording in the person's message has been transcribed
    "task",  # what the model is asked to do
    "reply",  # one reply of the model
    "call",  # the next tool call of that reply is about to start
    "result",  # that call has ended, or was not allowed to start
    "report",  # the agent's last reply, after the plugins' hooks
    "verify",  # the job's `verify` has ended
    "full",  # the journal has reached its limit, and no step follows
]


class Step(Record):
    """One entry of a journal. Each kind uses only some of the fields."""

    kind: StepKind
    at: Time | None = None  # the store sets these two
    attempt: int = 0
    text: str = ""  # the script's output, the task, a tool's answer or the report

    system: str = ""  # for the first task, the system prompt
    history: tuple[TranscriptLine, ...] = ()  # and the chat's earlier lines
    reply: dict[str, Any] | None = None  # pydantic-ai's `ModelResponse`, exactly as it came
    ok: bool = True  # whether a tool call has worked
    seconds: float = 0  # how long it took
    response: Response | None = None  # what that call told a wake's `respond`
    failure: Result | None = None  # how `verify` has failed

    notes: tuple[str, ...] = ()  # those that the run has made since the step before
    files: dict[str, RunFile] | None = None  # all that the run has attached, by path, if that has changed
