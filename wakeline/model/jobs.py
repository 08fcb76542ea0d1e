"""A job's definition, and the state that the store keeps beside it."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, Field, model_validator

from wakeline.common.errors import BadInput
from wakeline.common.fields import Fields, Flag, Listed, NotBool, Seconds, Split, Word, Words
from wakeline.common.pipelines import with_pipefail
from wakeline.model.job_fields import (
    YEAR,
    Count,
    Cpus,
    Dedup,
    Image,
    JobBudget,
    JobId,
    Long,
    Memory,
    Name,
    Network,
    QueueName,
    RuntimeName,
    Session,
    Short,
    Value,
    Variable,
)
from wakeline.model.kinds import KINDS, USER_KINDS, Action, Kind, KindTraits, Pool
from wakeline.model.quiet_hours import QuietHours
from wakeline.model.targets import TargetList
from wakeline.schedules import Schedule, Watch

MAX_JOB_BYTES = 256 * 1024
MAX_ITEMS = 256
_PROMPT_FAILURES = 5

State = Literal["scheduled", "paused", "completed"]
Variables = Annotated[dict[Variable, Value], Field(max_length=MAX_ITEMS)]


class Until(Fields):
    expires: AwareDatetime | Literal["never"] | None = None
    max_fires: Count | None = None
    done: Flag = False  # a wake ends when it responds `done`


class Origin(Fields):
    """The chat that a job came from."""

    platform: Annotated[Short, Word]
    chat_id: Short
    thread_id: Short | None = None

    @property
    def target(self) -> str:
        return ":".join(part for part in (self.platform, self.chat_id, self.thread_id) if part)


class Job(Fields):
    """Stored without its defaults, so a default here must never change."""

    id: JobId
    name: Name
    description: Long | None = None
    kind: Annotated[Kind, Word]
    schedule: Schedule
    tz: str

    command: Long | Annotated[tuple[Long, ...], Field(max_length=MAX_ITEMS)] | None = None
    shell: Short | None = None
    script: Short | None = None
    args: Annotated[tuple[Long, ...], Listed, Field(max_length=MAX_ITEMS)] = ()
    interpreter: Short | None = None
    text: Long | None = None

    prompt: Long | None = None
    note: Long | None = None
    session: Session | None = None  # the conversation in Hermes or OpenClaw that a wake continues
    skills: Annotated[tuple[Short, ...], Listed, Field(max_length=32)] = ()
    model: Short | None = None
    toolsets: Words | None = None
    context_from: Annotated[tuple[Short, ...], Listed, Field(max_length=16)] = ()
    budget: JobBudget | None = None
    manage_jobs: Flag | None = None
    made_by: JobId | None = None  # the job whose agent made or last changed this one
    made_env: Variables = {}  # those of `env` that this agent wrote; any other may be a secret of the owner's

    cwd: Short | None = None
    env: Variables = {}
    env_allowlist: Annotated[tuple[Variable, ...], Split, Field(max_length=MAX_ITEMS)] = ()
    timeout: Annotated[Seconds, Field(ge=0.1, le=30 * 86400)]
    keep_children: Flag = False

    runtime: RuntimeName | None = None
    image: Image | None = None
    mounts: Annotated[tuple[Short, ...], Listed, Field(max_length=32)] = ()
    memory: Memory | None = None
    cpus: Cpus | None = None
    network: Network = "bridge"
    fresh: Flag = False
    queue: QueueName = "default"

    overlap: Annotated[Literal["skip", "queue", "allow"], Word] = "skip"
    catch_up: Annotated[Literal["once", "skip", "all"], Word] = "once"
    retries: Annotated[int, NotBool, Field(ge=0, le=100)] = 0
    retry_delay: Annotated[Seconds, Field(le=3600)] = 5
    pause_after: Annotated[int, NotBool, Field(ge=0, le=10**6)] | None = None
    repeat: Count | None = None
    until: Until = Until()
    wait_for_outage: Annotated[Seconds, Field(le=30 * 86400)] = 3600

    expect_every: Annotated[Seconds, Field(ge=1, le=10 * YEAR)] | None = None
    verify: Long | None = None
    pipefail: Flag = False
    always_send: Flag = False

    deliver: TargetList = "local"
    origin: Origin | None = None
    chat: Short | None = (
        None  # where `deliver` led when it was saved: the conversation of a wake or a silence
    )
    silent: Flag
    format: Annotated[Literal["text", "markdown"], Word]
    dedup: Dedup
    quiet_hours: QuietHours | None = None
    urgent: Flag = False
    alert_to: TargetList | None = None
    alert_after: Count | None = None

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if self.kind not in USER_KINDS:
            return self
        if self.until.done and not self.traits.is_wake:
            raise BadInput("only a wake can say that it is done", "Use `max_fires`.", field="until.done")
        own = self.traits.fields
        given = getattr(self, own[0]) or self.skills
        if not given or not (given if isinstance(given, str) else given[0]).strip():
            raise BadInput(f"a {self.kind} job needs it", "Add it.", field=own[0])
        for kind, traits in USER_KINDS.items():
            for name in traits.fields:
                if name not in own and getattr(self, name):
                    fix = f"Remove it, or make this a {kind} job."
                    raise BadInput(f"a {self.kind} job does not use it", fix, field=name)
        return self

    @model_validator(mode="after")
    def _verify_is_a_command(self) -> Self:
        if self.verify is not None and not self.verify.strip():
            fix = "Give a command that fails when the work was not done, or remove the field."
            raise BadInput("it is empty, so it would always pass", fix, field="verify")
        return self

    @model_validator(mode="after")
    def _pipefail_applies(self) -> Self:
        """A script's #! line is checked where the script is, in `programs.py`."""
        if not self.pipefail:
            return self
        if isinstance(self.command, tuple):
            fix = "Write `command` as one string, or remove `pipefail`."
            raise BadInput("a command that is a list runs without a shell", fix, field="pipefail")
        if not self.uses_sandbox and self.schedule.kind != "command":
            raise BadInput("a message job without `verify` runs no command", "Remove it.", field="pipefail")
        if program := self.shell or self.interpreter:
            with_pipefail([program])
        return self

    @model_validator(mode="after")
    def _always_send_hides_nothing(self) -> Self:
        if self.always_send and self.silent:
            fix = "Set `silent: false` (--no-silent), or remove `always_send`."
            raise BadInput("the job is also `silent`, which sends no result", fix, field="always_send")
        if self.always_send and self.dedup != "off":
            fix = "Set `dedup: off`, or remove `always_send`."
            raise BadInput("the job also has `dedup`, which holds results back", fix, field="always_send")
        return self

    @property
    def action(self) -> Action:
        if self.kind == "chat" and self.command is not None:
            return "slash"
        return self.kind

    @property
    def traits(self) -> KindTraits:
        return KINDS[self.action]

    @property
    def uses_sandbox(self) -> bool:
        """Whether its runs may start a command. A message job starts none but its `verify`."""
        return self.traits.uses_sandbox or self.verify is not None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.tz)

    @property
    def run_limit(self) -> int | None:
        one_exit = (
            isinstance(self.schedule, Watch)
            and self.schedule.kind == "process"
            and self.schedule.subject.isdigit()
        )
        return min(filter(None, (self.repeat, self.until.max_fires, int(one_exit))), default=None)

    @property
    def failure_limit(self) -> int:
        """Failed runs in a row after which it is paused; 0 for never. By default only a model's, which cost."""
        return _PROMPT_FAILURES * self.asks_model if self.pause_after is None else self.pause_after

    @property
    def asks_model(self) -> bool:
        return self.traits.uses_model

    @property
    def pool(self) -> Pool:
        # A message job with `verify` runs a command, so it takes a slot as commands do.
        if self.uses_sandbox and not self.traits.uses_sandbox:
            return "commands"
        return self.traits.pool

    @property
    def expires(self) -> datetime | None:
        """A one-shot never expires before its time."""
        expires = self.until.expires
        return expires if isinstance(expires, datetime) and self.schedule.kind != "once" else None

    def stored(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def as_entry(self) -> dict[str, Any]:
        """The fields that read back as this job. A profile may set `queue`, and an origin `deliver`."""
        entry = self.model_dump(mode="json", exclude_defaults=True) | {"queue": self.queue}
        return entry | {"deliver": self.deliver} if self.origin else entry


@lru_cache(maxsize=4096)
def load_job(stored: str) -> Job:
    return Job.model_validate_json(stored)


@dataclass(frozen=True)
class StoredJob:
    profile: str
    job: Job
    state: State
    created_at: datetime
    next_run_at: datetime | None = None
    revision: int = 0  # 0: not in the store yet. Every write names the revision that it was based on.
    fires: int = 0  # slots that became runs
    failures: int = 0  # in a row
    source: str | None = None  # the job file that owns it
    entry: str | None = None  # the file's entry as it was last applied, in JSON
    paused_reason: str | None = None
    last_run_id: str | None = None
    last_run_at: datetime | None = None
    last_status: str | None = None
    last_success_at: datetime | None = None  # when its newest successful run ended
    last_duration: float | None = None  # seconds that its last run took
    warn_at: datetime | None = None  # when the chat is to be told that it ends soon
    fired_at: datetime | None = None  # a watcher's last firing
    streak: int = 0  # its firings in a row that had to wait
    trouble: str | None = None  # why its checks fail
    # Its next slot before the clock was set back. All earlier slots have their records.
    spent_until: datetime | None = None

    @property
    def over(self) -> bool:
        """A one-shot is completed when it fires, though its run may still wait for a gap or a worker."""
        waits = self.job.schedule.kind == "once" and self.fires > 0 and self.last_run_id is None
        return self.state == "completed" and not waits

    def exported(self) -> dict[str, Any]:
        """The entry that imports as this job."""
        state: dict[str, Any] = {"enabled": self.state != "paused", "fires": self.fires}
        if self.paused_reason:
            state["paused_reason"] = self.paused_reason
        # The other ends follow from the schedule and the counts.
        if self.state == "completed" and self.job.until.done:
            state["state"] = self.state
        return self.job.as_entry() | state

    def public(self) -> dict[str, Any]:
        """The job as `--json` shows it."""
        zone = self.job.zone
        moments = ("created_at", "next_run_at", "last_run_at", "last_success_at")
        times = {name: getattr(self, name) for name in moments}
        facts = (
            "profile",
            "state",
            "paused_reason",
            "source",
            "fires",
            "failures",
            "last_run_id",
            "last_status",
            "trouble",
        )
        return {
            **self.job.model_dump(mode="json"),
            "enabled": self.state != "paused",
            **{name: getattr(self, name) for name in facts},
            **{name: moment and moment.astimezone(zone).isoformat() for name, moment in times.items()},
        }
