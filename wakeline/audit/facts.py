"""What the auditor goes by. The store reads all of it, and none of it depends on a beat or a worker answering."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator

from wakeline.model.heartbeats import Service
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.runs import Record
from wakeline.model.targets import Target

_EPOCH = datetime.fromtimestamp(0, UTC)
# The store keeps times and lengths of time in milliseconds.
Moment = Annotated[datetime, BeforeValidator(lambda ms: _EPOCH + timedelta(milliseconds=float(ms)))]
Length = Annotated[timedelta, BeforeValidator(lambda ms: timedelta(milliseconds=float(ms)))]


class Holder(Record):
    """A run, or a lost attempt of one, that holds one of its job's overlap places."""

    run_id: str
    status: str | None = None  # None: there is no such run
    is_lost_attempt: bool
    lost_until: Moment | None = None  # when a lost attempt gives its place up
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
    blocks_since: Moment | None = None  # when the first slot was skipped for it


class EventSource(Record):
    """A job whose runs start another job."""

    id: str
    name: str
    state: str
    is_busy: bool
    last_run_at: Moment | None = None


class JobFacts(Record):
    id: str
    job: Job | None = None  # None: it cannot be read, or nothing is left of it
    stored: StoredJob | None = None  # None for a chat's turns, and for the runs of a removed job
    is_unreadable: bool = False
    scheduled_since: Moment | None = None  # when it was made or last resumed
    longest: Length | None = None  # of its recent runs

    due_at: Moment | None = None  # when the beat is to look at it next
    is_listed: bool = False  # in the index through which its event, its checks or a boot start it
    checked_until: Moment | None = (
        None  # the end of the lease under which a worker checks its queue's watchers
    )
    trouble_since: Moment | None = None
    sources: tuple[EventSource, ...] = ()

    holders: tuple[Holder, ...] = ()
    line_since: Moment | None = None  # since when the first run in its line has waited for a place

    outage: str | None = None  # the outage that its last try met
    outage_cause: str | None = None
    gave_up_at: Moment | None = None  # when a run of it last stopped waiting for an outage, and failed
    outage_since: Moment | None = None  # when that outage began, unless it is known to be over


class Running(Record):
    """A run that takes up a slot."""

    broker_queue: str
    job_name: str | None = None  # None for a chat's turn, and for another profile's job


class WaitingMessage(Record):
    """Of the messages for one chat, the one that has been free to leave for longest."""

    id: str
    target: Target
    free_since: Moment
    reason: str | None = None
    is_in_line: bool
    failing_since: Moment | None = None  # of its chat, as is `last_try`
    last_try: Moment | None = None


class DeadMessage(Record):
    id: str
    target: Target
    reason: str
    died_at: Moment


class HomeFacts(Record):
    now: Moment
    services: tuple[Service, ...] = ()
    running: tuple[Running, ...] = ()
    messages: tuple[WaitingMessage, ...] = ()
    unreported: tuple[DeadMessage, ...] = ()  # no chat was told of these, and theirs has taken nothing since
    undecided_since: Moment | None = None  # when the oldest result that waits for a bridge came
    outdated: dict[str, Moment] = {}  # machine/kind of each service that a migration has stopped
    clock_was_at: Moment | None = None  # the time that the clock showed before it was last set back


@dataclass(frozen=True)
class Situation:
    """What all checks of one profile share."""

    profile: str
    home: HomeFacts
    grace: timedelta
    min_gap: timedelta  # the setting `pulse.min_gap`

    @property
    def now(self) -> datetime:
        return self.home.now

    def is_past_grace(self, moment: datetime) -> bool:
        return self.now - moment > self.grace
