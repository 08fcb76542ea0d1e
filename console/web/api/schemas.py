"""The API's responses, as models for the OpenAPI document.

The routes do not build their responses from these models. The tests check that the two agree.
"""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from console.doctor.result import CheckResult
from console.moving_in.importers.formats import Format
from wakeline.model import jobs
from wakeline.model.runs import Delivery, Outcome, Status
from wakeline.model.watch_view import WatchView
from wakeline.operations.imports import ImportProblem
from wakeline.schedules.watch.model import WatchKind
from wakeline.store.profiles import Removed


class Error(BaseModel):
    message: str = Field(description="The field, the cause and the fix in one text.")
    cause: str
    fix: str
    field: str | None


class Refusal(BaseModel):
    error: Error


class ScheduleResponse(BaseModel):
    """A schedule. Only the fields of its kind are present."""

    kind: Literal["cron", "rrule", "interval", "once", "reboot", "after", "manual"] | WatchKind
    display: str
    expr: str | None = Field(None, description="Of a cron schedule.")
    rules: list[str] | None = Field(None, description="Of an rrule schedule: its RFC 5545 recurrence rules.")
    start: str | None = Field(None, description="From when the rules count: a wall time in the job's zone.")
    except_days: list[str] | None = Field(
        None, description="Days that the rules leave out: 12-25 or 2027-12-25."
    )
    workdays: str | None = Field(None, description="The region to whose working days the rules are limited.")
    except_holidays: str | None = Field(
        None, description="The region whose public holidays the rules leave out."
    )
    jobs: list[str] | None = Field(None, description="The ids of the jobs after which it runs.")
    run_at: datetime | None = Field(None, description="Of a one-shot.")
    anchor: datetime | None = Field(None, description="From when an interval counts.")
    minutes: int | None = Field(None, description="Of an interval of whole minutes.")
    seconds: int | None = Field(None, description="Of any other interval, or of a silence.")
    subject: str | None = Field(None, description="What a watcher watches. The rest are a watcher's too.")
    matching: str | None = None
    ignoring: str | None = None
    selector: str | None = None
    attribute: str | None = None
    json_path: str | None = None
    every: float | None = None
    checked: str | None = None
    items: str | None = None
    before: float | None = None
    user: str | None = None
    password: str | None = Field(None, description="The name of a variable, and never its value.")
    sender: str | None = None
    mail_subject: str | None = None


class JobResponse(jobs.Job):
    """A job's fields, and its state."""

    schedule: ScheduleResponse  # type: ignore[assignment]
    enabled: bool
    profile: str
    state: jobs.State
    paused_reason: str | None
    paused_until: datetime | None = Field(description="When its pause ends by itself.")
    muted_until: datetime | None = Field(description="Until when its alerts are held back.")
    source: str | None = Field(description="The job file that owns it.")
    applied_from: str | None = Field(description="The file with which `cron apply` made or adopted it.")
    fires: int
    failures: int = Field(description="In a row.")
    trouble: str | None = Field(description="Why a watcher's checks fail.")
    created_at: datetime
    next_run_at: datetime | None
    last_run_at: datetime | None
    last_success_at: datetime | None = Field(description="When its newest successful run ended.")
    last_run_id: str | None
    last_status: Status | None


class SavedJob(JobResponse):
    next_times: list[datetime]
    warnings: list[str]
    check: WatchView | None = None


class ImportedJob(JobResponse):
    change: Literal["created", "updated", "unchanged"]


class Import(BaseModel):
    jobs: list[ImportedJob]
    problems: list[ImportProblem]
    format: Format
    zone: str = Field(description="Of the new jobs that name none.")


class Export(BaseModel):
    jobs: list[dict[str, Any]]


class Logs(BaseModel):
    stdout: str
    stderr: str


class OutboxMessage(BaseModel):
    id: str
    target: str
    status: Literal["pending", "dead"]
    reason: str | None
    job_id: str | None
    run_id: str | None
    text: str
    files: list[str] = Field(description="The names of the files that it carries.")
    runs: int = Field(description="How many runs it speaks of.")
    tries: int
    parts_sent: int
    created_at: datetime
    held_until: datetime | None


class MessageState(BaseModel):
    id: str
    status: Literal["pending", "dead"]


class LedgerEntry(BaseModel):
    run_id: str
    job_id: str
    job_name: str
    chat: str
    scheduled_at: datetime
    status: Status
    outcome: Outcome | None
    notify: bool | None
    summary: str | None
    delivery: str | None
    deliveries: list[Delivery]
    reason: str | None


class RaisedEvent(BaseModel):
    event: str
    watchers: int


class DoctorReport(BaseModel):
    ok: bool
    checks: list[CheckResult]


class ProfileResponse(BaseModel):
    name: str
    path: str


class ListedProfile(ProfileResponse):
    active: bool
    jobs: int | None = Field(description="Null while Redis is away.")


class CreatedProfile(ProfileResponse):
    cloned_from: str | None
    jobs: list[JobResponse]
    warnings: list[str]


class DeletedProfile(BaseModel):
    name: str
    was_active: bool
    removed: Removed
    warnings: list[str]
