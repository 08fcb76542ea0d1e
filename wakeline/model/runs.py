"""A run: one firing of a job, from its slot to its deliveries."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, SkipValidation, computed_field

from wakeline.model.files import RunFile, RunLog
from wakeline.model.hook_requests import HookRequest
from wakeline.model.jobs import Job
from wakeline.model.message_extras import NO_EXTRAS, MessageExtras

Status = Literal["queued", "running", "succeeded", "failed", "timed_out", "cancelled", "lost", "skipped"]
WaitingFor = Literal[
    "model", "engine", "container", "image", "slot", "worker", "hours", "files", "approval", "lock"
]
FAILURES = ("failed", "timed_out", "lost")
# What stands between the start and the end of a stream that is too long for a result.
CUT_NOTICE = re.compile(r"\n\[\.\.\. [\d,]+ bytes cut \.\.\.\]\n")
Time = Annotated[datetime, PlainSerializer(datetime.isoformat, when_used="json")]


class Record(BaseModel):
    """The base of the immutable data that Wakeline itself writes. What users write is based on `Fields`."""

    model_config = ConfigDict(defer_build=True, frozen=True)


class Usage(Record):
    """What a run's model requests used, over all its attempts."""

    model: str  # of the last request
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # US dollars, where the price is known

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def summary(self) -> str:
        cost = "" if self.cost is None else f", ${self.cost:.4f}"
        return f"{self.model}, {self.input_tokens:,} tokens in, {self.output_tokens:,} out{cost}"


class ToolCall(Record):
    """One call of a tool by the agent. Its arguments and result are cut short."""

    name: str
    arguments: str
    ok: bool
    result: str
    seconds: float


Outcome = Literal["no_change", "progress", "done", "blocked", "needs_attention"]


class Response(Record):
    """What a wake said of its own turn."""

    outcome: Outcome
    notify: bool
    summary: str = ""


class PromptMessage(Record):
    """One message of the first request that a try made of the model."""

    role: Literal["system", "user", "assistant"]
    text: str


class WouldSend(Record):
    """What one target would have been sent, had a try been a real run."""

    target: str
    text: str | None = None  # None if it would get nothing
    format: Literal["text", "markdown"] = "text"
    files: tuple[str, ...] = ()  # the names of those that it would get; the text has a line about any other
    reason: str | None = None  # why it would get nothing, as in a suppressed `Delivery`
    held_until: Time | None = None  # when quiet hours or the digest would let it go
    in_digest: bool = False
    problem: str | None = None  # why it could not be sent, such as a platform that is not set up


class MonthEstimate(Record):
    """What a job would use in the next 30 days, if each run were like one try. What is not known is None."""

    runs: int
    tokens: int | None = None
    cost: float | None = None  # US dollars


class Result(Record):
    """How an attempt ended."""

    status: Literal["succeeded", "failed", "timed_out", "cancelled", "skipped"]
    reason: str | None = None
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    output: str | None = None  # what there is to say, where that is not stdout
    notes: tuple[str, ...] = ()
    response: Response | None = None
    interrupted: bool = Field(default=False, exclude=True)  # because its worker was stopped
    outage: str | None = None  # the name of the outage that made it fail
    # It has done nothing that another try would repeat, so it may wait for the outage to end.
    unstarted: bool = Field(default=False, exclude=True)
    tool_calls: tuple[ToolCall, ...] = ()
    files: tuple[RunFile, ...] = ()
    as_read: str | None = None  # for the transcript: a person's message, with what was read of its files
    # Only a try keeps these two.
    prompt: tuple[PromptMessage, ...] = ()
    tools_offered: tuple[str, ...] = ()


class Attempt(Record):
    """An earlier attempt of a run that was tried again."""

    attempt: int
    status: Status
    reason: str | None = None
    exit_code: int | None = None
    worker: str | None = None
    started_at: Time | None = None
    finished_at: Time | None = None


class Delivery(Record):
    """What became of a run's message to one target."""

    target: str
    status: Literal["pending", "sent", "suppressed", "dead"]
    reason: str | None = None
    message_id: str | None = None
    possible_duplicate: bool = False


Answer = Literal["approved", "denied", "answered", "expired", "withdrawn"]


class Question(Record):
    """What a run has asked its owner, and the answer once there is one."""

    id: str  # the run's id, a dot, and the question's number in the run
    # `start`: may the job run? `tool`: may this call be made? `ask`: the agent's own question.
    kind: Literal["start", "tool", "ask"]
    text: str
    tool: str | None = None
    shown: str = ""  # the exact command or arguments, with secrets masked
    choices: tuple[str, ...] = ()
    # A digest of the job and the call that an approval holds for, and the point in the run at which it was asked.
    subject: str = Field(exclude=True)
    place: str = Field(exclude=True)

    asked_at: Time | None = None
    sent_at: Time | None = (
        None  # None while it waits for quiet hours to end, or for its job's earlier question
    )
    expires_at: Time | None = None
    answer: Answer | None = None  # `withdrawn`: the run has ended without an answer
    always: bool = False  # the approval also holds for later runs
    reply: str | None = None  # the words of an `answered` question
    answered_by: str | None = None
    answered_at: Time | None = None


class Run(Record):
    id: str
    profile: str
    job_id: str
    job_name: str
    # The job as it was when the last attempt started. Without the marker, pydantic would repeat all its checks.
    job: SkipValidation[Job] = Field(exclude=True)
    trigger: Literal["schedule", "manual", "boot", "watcher", "after", "chat", "hook", "ping"]
    change: str | None = None  # what its watcher saw
    item_count: int = 0  # how many items it was started for
    payload: RunFile | None = None  # the file at $WAKELINE_PAYLOAD. Items become one when their run starts.
    request: HookRequest | None = None  # for a hook's run, what the request's headers said
    sender: str | None = None  # who wrote, for a chat's turn
    # For a chat's turn, the fields of its message's `ReplyContext`.
    replies_to: str | None = Field(default=None, exclude=True)
    thread_start: str | None = Field(default=None, exclude=True)
    button: str | None = Field(default=None, exclude=True)  # the id of the button whose command this is
    retry_of: str | None = None  # the failed run that a person has asked to repeat
    retried_by: str | None = None  # the run that has repeated this one
    params: dict[str, str] = {}  # the value of each of its job's parameters
    started_by: str | None = None  # for a job with `after`: the run whose end led to this one
    # By the id of each earlier job, the run whose output and files it gets.
    inputs: dict[str, str] = Field(default_factory=dict)
    extras: MessageExtras = Field(default=NO_EXTRAS, exclude=True)
    # By the name of a file of `extras`, the cause.
    not_received: dict[str, str] = Field(default_factory=dict, exclude=True)
    status: Status
    reason: str | None = None
    waiting_for: WaitingFor | None = None  # what keeps a queued run from starting
    wait_until: Time | None = None  # when it stops waiting for a model, an engine or an answer
    blocked_by: str | None = None  # for a slot that was skipped for `overlap`: the run in its way
    skip_cause: str | None = None  # for a run that was skipped for `upstream`: what broke its chain
    skipped_jobs: tuple[str, ...] = ()  # the names of the later jobs that were skipped because of it
    attempt: int = 0
    worker: str | None = None
    scheduled_at: Time
    started_at: Time | None = None
    finished_at: Time | None = None
    slots: int = 1  # a skip after downtime stands for all slots from scheduled_at to last_slot_at
    last_slot_at: Time | None = None
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    output: str = ""
    # If this is set, the three above are excerpts. `with_output` in wakeline/runtime/output_files.py reads them back.
    output_file: RunFile | None = Field(default=None, exclude=True)
    usage: Usage | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    files: tuple[RunFile, ...] = ()
    notes: tuple[str, ...] = ()  # what the run had to do without, or work around
    response: Response | None = None
    earlier_attempts: tuple[Attempt, ...] = ()
    deliveries: tuple[Delivery, ...] = ()
    questions: tuple[Question, ...] = ()
    journal_bytes: int = Field(default=0, exclude=True)  # 0 if it has no journal
    # The milliseconds of its timeout that this attempt had used before it waited for an answer.
    time_used: int = Field(default=0, exclude=True)
    # The bridge has written the record and decided whether to speak.
    decided: bool = Field(default=False, exclude=True)
    # With this run the job reached its limit, or was paused for failing.
    ended_job: Literal["limit", "paused"] | None = Field(default=None, exclude=True)
    # It failed after waiting out an outage, of which the owner has been told already.
    outage_told: bool = Field(default=False, exclude=True)

    # A try is a run by hand that sends nothing and leaves no trace on its job. The fields below are only for tries.
    is_try: bool = False
    try_prompt: str | None = Field(default=None, exclude=True)  # `job` has it in place of its prompt or note
    month_runs: int | None = Field(default=None, exclude=True)
    prompt: tuple[PromptMessage, ...] = ()
    tools_offered: tuple[str, ...] = ()
    would_send: tuple[WouldSend, ...] | None = None  # None until the bridge has decided

    @computed_field  # type: ignore[prop-decorator]
    @property
    def month(self) -> MonthEstimate | None:
        runs, usage = self.month_runs, self.usage
        if runs is None:
            return None
        if not self.job.traits.uses_model:
            return MonthEstimate(runs=runs, tokens=0, cost=0)
        # A try that ended early says nothing of what a whole run uses.
        if usage is None or self.status != "succeeded":
            return MonthEstimate(runs=runs)
        cost = None if usage.cost is None else round(usage.cost * runs, 6)
        return MonthEstimate(runs=runs, tokens=usage.total_tokens * runs, cost=cost)

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def has_payload(self) -> bool:
        return self.payload is not None or self.item_count > 0

    @property
    def all_files(self) -> tuple[RunFile, ...]:
        if self.payload:
            return (*self.files, self.payload)
        return self.files

    @property
    def open_question(self) -> Question | None:
        if self.questions and self.questions[-1].answer is None:
            return self.questions[-1]
        return None

    @property
    def attached(self) -> tuple[RunFile, ...]:
        return tuple(file for file in self.files if file.role == "attached")

    @property
    def logs(self) -> tuple[RunLog, ...]:
        return tuple(file for file in self.files if isinstance(file, RunLog))

    @property
    def log(self) -> RunLog | None:
        """The log of its latest claim, if that has printed enough for one."""
        started_at = round(self.started_at.timestamp() * 1000) if self.started_at else None
        for log in reversed(self.logs):
            if (log.attempt, log.started_at) == (self.attempt, started_at):
                return log
        return None

    @property
    def is_cut(self) -> bool:
        """Whether `stdout` or `stderr` lacks its middle."""
        return bool(CUT_NOTICE.search(self.stdout) or CUT_NOTICE.search(self.stderr))

    def public(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Chunk(Record):
    """A piece of a running attempt's output."""

    stream: Literal["stdout", "stderr"]
    text: str
