"""The steps of one attempt at a run: its claim, the renewals of its lease, its result, or its rescue."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal

from pydantic import ValidationError

from wakeline.config.settings import Settings
from wakeline.model.capabilities import own_capabilities
from wakeline.model.files import RunLog
from wakeline.model.job_slots import active_from
from wakeline.model.jobs import load_job
from wakeline.model.runs import Chunk, Result, Run
from wakeline.store.connection import Connection, from_ms
from wakeline.store.queues import Ticket
from wakeline.store.runs import run_from


@dataclass(frozen=True)
class Lease:
    """Names the attempt that a worker holds."""

    profile: str
    run_id: str
    attempt: int

    @classmethod
    def of(cls, run: Run) -> "Lease":
        return cls(run.profile, run.id, run.attempt)


@dataclass(frozen=True)
class WakeLimits:
    """The limits that decide whether a wake may start in its chat."""

    idle_gap: int  # how long the chat must have been quiet, in milliseconds
    quota: int  # wakes for each chat and day
    day: str  # today, in the profile's time zone

    @classmethod
    def of(cls, settings: Settings, now: datetime) -> "WakeLimits":
        pulse = settings.pulse
        return cls(
            round(pulse.idle_gap * 1000),
            pulse.max_wakes_per_day,
            now.astimezone(settings.zone).date().isoformat(),
        )


def _result_fields(result: Result) -> dict[str, object]:
    """The result as fields of the run's hash."""
    fields: dict[str, object] = {}
    for name, value in result.model_dump(exclude_none=True).items():
        if value == ():
            continue
        fields[name] = json.dumps(value) if isinstance(value, tuple | dict) else value
    return fields


def _unreadable_field(error: ValidationError) -> str:
    """The name of the first field that did not validate."""
    problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    field: str = getattr(cause, "field", "")
    return field or ".".join(map(str, problem["loc"]))


def _hours(stored_job: str, now: datetime) -> dict[str, object]:
    """The `hours` that claim.lua takes: from when the job may run, and the reason that a run shows until then."""
    try:
        job = load_job(stored_job)
    except ValidationError:
        return {"start": now}  # the claim goes on, and this worker then declines the run as too new for it
    start = active_from(job, now)
    return {
        "start": start,
        "reason": f"its active hours start at {start.astimezone(job.zone):%Y-%m-%d %H:%M}",
    }


class Attempts:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def claim(
        self,
        ticket: Ticket,
        worker: str,
        token: str,
        gate: WakeLimits | None = None,
        *,
        crowded: bool = False,
        locks: Mapping[str, int] | None = None,
    ) -> Run | None:
        """Starts the run on this worker, and returns it. Returns None if it may not start here and now.

        It is safe to repeat the call with the same token. `crowded` says that the job already has a run on this
        worker, whose last free threads are kept for other jobs. `locks` is the setting of that name.
        """
        call_claim = partial(
            self._redis.call,
            "claim",
            **vars(ticket),
            worker=worker,
            token=token,
            gate=vars(gate) if gate else None,
            capabilities=f" {' '.join(own_capabilities())} ",
            crowded=crowded,
            locks=locks or None,
        )
        fields = call_claim()
        if fields and "hours_of" in fields:
            fields = call_claim(hours=_hours(fields["hours_of"], from_ms(fields["now"])))
        if not fields:
            return None
        try:
            return run_from(ticket.profile, ticket.run_id, fields)
        except ValidationError as error:
            # A newer release may allow a new value in an old field, which the capabilities do not show.
            reason = f"worker {worker} is too old for `{_unreadable_field(error)}`"
            self._redis.call("decline_run", **vars(ticket), token=token, reason=reason)
            return None

    def renew(self, leases: Mapping[Lease, Sequence[Chunk]]) -> dict[Lease, Literal["cancelled", "replaced"]]:
        """Extend leases and add live output. Returns the attempts that must stop, and why."""
        answers = self._redis.call(
            "renew",
            leases=[{**vars(lease), "chunks": [vars(c) for c in chunks]} for lease, chunks in leases.items()],
        )
        return {lease: answer for lease, answer in zip(leases, answers, strict=True) if answer != "held"}

    def note_log(self, lease: Lease, log: RunLog) -> None:
        """Lists the log among the run's files, as it is now. It is safe to repeat."""
        record = log.model_dump(exclude_defaults=True)
        self._redis.call("note_log", profile=lease.profile, run_id=lease.run_id, log=record)

    def finish(self, lease: Lease, result: Result, chunks: Sequence[Chunk] = ()) -> bool:
        """Stores the result. Returns False if a later attempt has replaced this one. It is safe to repeat."""
        answer = self._redis.call(
            "finish",
            **vars(lease),
            result=_result_fields(result),
            interrupted=result.interrupted,
            chunks=[vars(c) for c in chunks],
        )
        return bool(answer)

    def rescue(self) -> list[str]:
        """Give up on attempts whose lease has lapsed. Returns their runs, as profile/run."""
        return list(self._redis.call("rescue"))

    def fail_dead_worker(self, worker: str, reason: str = "its worker died") -> list[str]:
        """Gives up on the attempts of a worker whose commands have all ended. Returns their runs, as profile/run."""
        return list(self._redis.call("fail_dead_worker", worker=worker, reason=reason))
