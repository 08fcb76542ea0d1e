"""The facts that the auditor judges. All come from the store, so none depends on a beat or a worker answering."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, Json

from wakeline.model.backups import BackupState
from wakeline.model.heartbeats import Service
from wakeline.model.jobs import Job, Pause, StoredJob
from wakeline.model.runs import Record
from wakeline.model.targets import Target

_EPOCH = datetime.fromtimestamp(0, UTC)
# The store keeps times and lengths of time in milliseconds.
Moment = Annotated[datetime, BeforeValidator(lambda ms: _EPOCH + timedelta(milliseconds=float(ms)))]
Length = Annotated[timedelta, BeforeValidator(lambda ms: timedelta(milliseconds=float(ms)))]


class LockHolder(Record):
    """A run, or a lost attempt of one, that holds one of its job's overlap locks."""

    run_id: str
    status: str | None = None  # None: there is no such run
    trigger: str | None = None
    is_lost_attempt: bool
    lost_until: Moment | None = None  # when a lost attempt gives up its lock
    is_pending: bool  # the beat knows that the run is to be published
    lease_ends: Moment | None = None
    created_at: Moment | None = None
    ready_at: Moment | None = None  # since when it may start, if that is later than its creation
    scheduled_at: Moment | None = None
    started_at: Moment | None = None
    worker: str | None = None
    waiting_for: str | None = None
    reason: str | None = None
    outage_since: Moment | None = None
    wait_until: Moment | None = None
    blocks_since: Moment | None = None  # when a slot was first skipped because of it
    lock_since: Moment | None = None  # since when it has waited for its job's `lock`


class NamedLockHolder(Record):
    """A run that holds a `lock`. If it is not running, a lost attempt of it does."""

    run_id: str
    job_name: str
    status: str
    started_at: Moment | None = None
    longest: Length | None = None  # how long the longest recent run of its job took


class EventSource(Record):
    """A job whose runs start another job."""

    id: str
    name: str
    state: str
    pause: Json[Pause] | None = None
    paused_reason: str | None = None
    has_succeeded: bool = False  # for `after`: since the later job last fired
    is_busy: bool
    last_run_at: Moment | None = None


class JobFacts(Record):
    id: str
    job: Job | None = None  # None: it cannot be read, or nothing is left of it
    stored: StoredJob | None = None  # None for a chat's turns, and for the runs of a removed job
    is_unreadable: bool = False
    scheduled_since: Moment | None = None  # when it was made or last resumed
    longest: Length | None = None  # how long the longest of its recent runs took

    # What pauses that end have done to the count of its `expect_every`. See `pause_count.lua`.
    paused_at: Moment | None = None
    expected_since: Moment | None = None
    chance_at: Moment | None = None

    due_at: Moment | None = None  # when the beat is to look at it next
    is_listed: bool = False  # in the index through which its event, its checks or a boot start it
    # The end of the lease under which a worker checks the watchers of its queue.
    checked_until: Moment | None = None
    checked_at: Moment | None = None  # its last check, if it has `checked`
    trouble_since: Moment | None = None  # since when its checks have failed
    sources: tuple[EventSource, ...] = ()  # the jobs whose runs it waits for

    has_url: bool = False  # for a hook or a ping
    pinged_at: Moment | None = None

    # For a wake whose chat's switch says `off`: when that ends, and when its last firing was skipped for it.
    wakes_off_until: Moment | None = None
    skipped_as_off_at: Moment | None = None

    holders: tuple[LockHolder, ...] = ()
    lock_holders: tuple[NamedLockHolder, ...] = ()  # of its `lock`, if it has unfinished runs
    wait_queue_since: Moment | None = None  # since when the first run of its wait queue has waited

    outage: str | None = None  # the outage that its last try met
    outage_cause: str | None = None
    gave_up_at: Moment | None = None  # when a run of it last stopped waiting for an outage, and failed
    outage_since: Moment | None = None  # when that outage began, unless it is known to be over


class ActiveRun(Record):
    """A run that is running, and so takes up one of a worker's threads."""

    broker_queue: str
    job_name: str | None = None  # None for a chat's turn, and for another profile's job


class WaitingMessage(Record):
    """Of the messages for one chat, the one that has been free to leave for longest."""

    id: str
    target: Target
    free_since: Moment
    reason: str | None = None
    is_in_line: bool  # false while it is held
    failing_since: Moment | None = None  # since when sends to its chat have failed
    last_try: Moment | None = None  # of any message to its chat


class DeadMessage(Record):
    id: str
    target: Target
    reason: str
    died_at: Moment


class HomeFacts(Record):
    now: Moment
    services: tuple[Service, ...] = ()
    running: tuple[ActiveRun, ...] = ()
    messages: tuple[WaitingMessage, ...] = ()
    # The dead messages that no other chat could be told of, and whose own chat has taken no message since.
    unreported: tuple[DeadMessage, ...] = ()
    undecided_since: Moment | None = None  # when the oldest result that waits for a bridge came
    outdated: dict[str, Moment] = {}  # machine/kind of each service that a migration has stopped
    backups: Json[BackupState] | None = None
    clock_was_at: Moment | None = None  # the time that the clock showed before it was last set back
    is_listening: bool = False  # a web server takes hooks and pings
    listened_at: Moment | None = None  # when one last said so
    listening_gaps: tuple[tuple[Moment, Moment], ...] = ()  # from when to when none did, oldest first

    @property
    def deaf_since(self) -> datetime | None:
        """Since when no web server has taken hooks and pings. None if one does, or if none ever has."""
        if self.is_listening:
            return None
        return self.listened_at


@dataclass(frozen=True)
class Situation:
    """What all checks of one profile share."""

    profile: str
    home: HomeFacts
    grace: timedelta  # how late a thing may be before it is a finding
    min_gap: timedelta  # the setting `pulse.min_gap`

    @property
    def now(self) -> datetime:
        return self.home.now

    def is_past_grace(self, moment: datetime) -> bool:
        return self.now - moment > self.grace
