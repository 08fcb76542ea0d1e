"""A job's definition, and the state that the store keeps beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import model_validator

from wakeline.common.errors import BadInput
from wakeline.common.fields import Fields, Flag
from wakeline.common.pipelines import with_pipefail
from wakeline.model.field_specs import described_fields
from wakeline.model.inbound_rules import check_inbound_fields
from wakeline.model.job_fields import JobFields
from wakeline.model.job_fields import Origin as Origin
from wakeline.model.job_fields import Until as Until
from wakeline.model.kinds import KINDS, USER_KINDS, Action, KindTraits, Pool
from wakeline.schedules import After, Untimed, Watch
from wakeline.schedules.models import Instant

MAX_JOB_BYTES = 256 * 1024
_MAX_MODEL_FAILURES = 5  # in a row; the default `pause_after` of a job that asks a model

State = Literal["scheduled", "paused", "completed"]


def _is_blank(action: str | tuple[str, ...]) -> bool:
    """Whether a job's action is blank. If it is a list of words, only the first word is looked at."""
    if isinstance(action, str):
        return not action.strip()
    return not action or not action[0].strip()


class Job(JobFields):
    """A job's definition. It is stored without its defaults, so a default here must never change."""

    @model_validator(mode="after")
    def _fits_its_hook_or_ping(self) -> Self:
        check_inbound_fields(self)
        return self

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if self.kind not in USER_KINDS:
            return self
        if self.until.done and not self.traits.is_wake:
            raise BadInput("only a wake can say that it is done", "Use `max_fires`.", field="until.done")
        own = self.traits.fields
        if own and _is_blank(getattr(self, own[0]) or self.skills):  # skills can stand in for a prompt
            raise BadInput(f"a {self.kind} job needs it", "Add it.", field=own[0])
        for kind, traits in USER_KINDS.items():
            for name in traits.fields:
                if name not in own and getattr(self, name):
                    fix = f"Remove it, or make this a {kind} job."
                    raise BadInput(f"a {self.kind} job does not use it", fix, field=name)
        return self

    @model_validator(mode="after")
    def _jitter_applies(self) -> Self:
        if self.jitter and isinstance(self.schedule, Untimed):
            raise BadInput("this job has no times on the clock to delay", "Remove it.", field="jitter")
        if 0 < self.jitter < 2:
            raise BadInput(
                "the delay is in whole seconds below it, so there is none", "Give 2s or more.", field="jitter"
            )
        return self

    @model_validator(mode="after")
    def _params_have_values(self) -> Self:
        for name, param in self.params.items():
            if param.default is None and self.schedule.kind != "manual":
                fix = "Give it one, or set `schedule: manual`."
                cause = "it has no default, so a scheduled run would have no value"
                raise BadInput(cause, fix, field=f"params.{name}")
        return self

    @model_validator(mode="after")
    def _verify_is_a_command(self) -> Self:
        if self.verify is not None and not self.verify.strip():
            fix = "Give a command that fails when the work was not done, or remove the field."
            raise BadInput("it is empty, so it would always pass", fix, field="verify")
        return self

    @model_validator(mode="after")
    def _pipefail_applies(self) -> Self:
        """Refuses `pipefail` where it cannot work. A script's #! line is checked later, in `programs.py`."""
        if not self.pipefail:
            return self
        if isinstance(self.command, tuple):
            fix = "Write `command` as one string, or remove `pipefail`."
            raise BadInput("a command that is a list runs without a shell", fix, field="pipefail")
        if not self.uses_sandbox and self.schedule.kind != "command":
            raise BadInput("a message job without `verify` runs no command", "Remove it.", field="pipefail")
        program = self.shell or self.interpreter
        if program:
            with_pipefail([program])  # raises if that program has no such option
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
        """Whether its runs may start a command. A message job starts one only to verify, or to read a file."""
        return self.traits.uses_sandbox or self.verify is not None or self.media_lines

    @property
    def earlier_jobs(self) -> tuple[str, ...]:
        """The jobs that it runs after."""
        if isinstance(self.schedule, After):
            return self.schedule.jobs
        return ()

    @property
    def sources(self) -> tuple[str, ...]:
        """The jobs whose output it gets."""
        return (*self.context_from, *self.earlier_jobs)

    @property
    def waits_for_digest(self) -> bool:
        return self.digest and not self.urgent

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.tz)

    @property
    def run_limit(self) -> int | None:
        """After how many runs it is completed. None if it has no such limit."""
        schedule = self.schedule
        # A watcher of one process id fires once, since that process can exit only once.
        if isinstance(schedule, Watch) and schedule.kind == "process" and schedule.subject.isdigit():
            return 1
        return min(filter(None, (self.repeat, self.until.max_fires)), default=None)

    @property
    def failure_limit(self) -> int:
        """After how many failed runs in a row it is paused; 0 for never."""
        if self.pause_after is not None:
            return self.pause_after
        if self.asks_model:  # its failures cost money
            return _MAX_MODEL_FAILURES
        return 0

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
        """When it expires, if it does. A one-time job never does, so that it gets its run."""
        expires = self.until.expires
        if isinstance(expires, datetime) and self.schedule.kind != "once":
            return expires
        return None

    def stored(self) -> str:
        """The JSON that the store keeps."""
        return self.model_dump_json(exclude_defaults=True)

    def as_entry(self) -> dict[str, Any]:
        """The entry that reads back as this job."""
        entry = self.model_dump(mode="json", exclude_defaults=True)
        # An entry without `queue` would get the profile's, and one without `deliver` would get its origin.
        entry["queue"] = self.queue
        if self.origin:
            entry["deliver"] = self.deliver
        return entry


JOB_FIELDS = described_fields(Job)
UNTIL_FIELDS = described_fields(Until)


def cycle_error(ids: Sequence[str]) -> BadInput:
    """The error for jobs of which each runs after the next. The last id is the first again."""
    if len(ids) > 12:
        ids = [*ids[:6], "...", *ids[-5:]]
    cause = f"the jobs would wait for each other in a cycle: {' after '.join(ids)}"
    return BadInput(cause, "Give one of them another schedule.", field="schedule")


@lru_cache(maxsize=4096)
def load_job(stored: str) -> Job:
    return Job.model_validate_json(stored)


class Pause(Fields):
    """How a pause ends. An entry of a job file has these fields under the same names."""

    paused_until: Instant | None = None  # when the beat resumes the job
    paused_by_all: Flag = False  # `cron pause --all` holds the job, so `cron resume --all` lets it go
    own_pause_until: Instant | None = None  # the end of the pause that the job was in before that


@dataclass(frozen=True)
class StoredJob:
    """A job with the state that the store keeps for it."""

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
    applied_from: str | None = None  # the file with which `cron apply` made or adopted it
    paused_reason: str | None = None
    pause: Pause | None = None  # None unless it is paused until a given time, or with all jobs
    last_run_id: str | None = None
    last_run_at: datetime | None = None
    last_status: str | None = None
    last_success_at: datetime | None = None  # when its newest successful run ended
    last_duration: float | None = None  # seconds that its last run took
    warn_at: datetime | None = None  # when the chat is to be told that it ends soon
    fired_at: datetime | None = None  # a watcher's last firing
    streak: int = 0  # its firings in a row that had to wait
    trouble: str | None = None  # why its checks fail
    # If the clock was set back, this is the next slot that the job had before that happened. All earlier slots already
    # have their runs.
    spent_until: datetime | None = None
    # If its jitter was edited, the slots up to this plain time (see job_slots.py) had come by then. A longer delay must
    # not bring them back.
    passed_until: datetime | None = None
    scheduled_since: datetime | None = None  # when it was made or last resumed; only the store sets it
    muted_until: datetime | None = None  # its alerts are held back until then

    @property
    def paused_until(self) -> datetime | None:
        """When its pause ends by itself, in the job's zone."""
        if self.pause is None or self.pause.paused_until is None:
            return None
        return self.pause.paused_until.astimezone(self.job.zone)

    @property
    def is_over(self) -> bool:
        """Whether the job has nothing left to do.

        A one-time job is `completed` as soon as it fires, but it is not over until its run has ended.
        """
        waits = self.job.schedule.kind == "once" and self.fires > 0 and self.last_run_id is None
        return self.state == "completed" and not waits

    def exported(self) -> dict[str, Any]:
        """The entry that imports as this job."""
        state: dict[str, Any] = {"enabled": self.state != "paused", "fires": self.fires}
        if self.paused_reason:
            state["paused_reason"] = self.paused_reason
        if self.pause:
            state |= self.pause.model_dump(mode="json", exclude_defaults=True)
        # An import can tell from the schedule and the counts that a job is completed, unless it ended with `done`.
        if self.state == "completed" and self.job.until.done:
            state["state"] = self.state
        return self.job.as_entry() | state

    def public(self) -> dict[str, Any]:
        """The job as `--json` shows it."""
        times: dict[str, str | None] = {}
        for name in (
            "created_at",
            "next_run_at",
            "last_run_at",
            "last_success_at",
            "paused_until",
            "muted_until",
        ):
            moment = getattr(self, name)
            times[name] = moment.astimezone(self.job.zone).isoformat() if moment else None
        facts = (
            "profile",
            "state",
            "paused_reason",
            "source",
            "applied_from",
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
            **times,
        }
