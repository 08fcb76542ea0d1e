"""An attempt's life: claim, lease, result, and rescue when the lease lapses."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import ValidationError

from wakeline.config.settings import Settings
from wakeline.model.capabilities import own_capabilities
from wakeline.model.runs import Chunk, Result, Run
from wakeline.store.connection import Connection
from wakeline.store.queues import Ticket
from wakeline.store.runs import run_from


@dataclass(frozen=True)
class Lease:
    profile: str
    run_id: str
    attempt: int

    @classmethod
    def of(cls, run: Run) -> "Lease":
        return cls(run.profile, run.id, run.attempt)


@dataclass(frozen=True)
class Gate:
    """What the claim of a wake goes by."""

    idle_gap: int  # milliseconds
    quota: int
    day: str

    @classmethod
    def of(cls, settings: Settings, now: datetime) -> "Gate":
        pulse = settings.pulse
        return cls(
            round(pulse.idle_gap * 1000),
            pulse.max_wakes_per_day,
            now.astimezone(settings.zone).date().isoformat(),
        )


def _fields(result: Result) -> dict[str, object]:
    fields = result.model_dump(exclude_none=True)
    return {
        name: json.dumps(v) if isinstance(v, tuple | dict) else v for name, v in fields.items() if v != ()
    }


class Attempts:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def claim(
        self, ticket: Ticket, worker: str, token: str, gate: Gate | None = None, *, crowded: bool = False
    ) -> Run | None:
        """None if the run is not there to take. Repeating a call whose answer was lost is safe.

        `crowded` says that the job has a run on this worker, which has only its reserved slots left.
        """
        fields = self._redis.call(
            "claim",
            **vars(ticket),
            worker=worker,
            token=token,
            gate=gate and vars(gate),
            can=f" {' '.join(own_capabilities())} ",
            crowded=crowded,
        )
        if not fields:
            return None
        try:
            return run_from(ticket.profile, ticket.run_id, fields)
        except ValidationError as error:
            # A newer release may allow a new value in an old field, which the capabilities do not show.
            problem = error.errors()[0]
            field = getattr(problem.get("ctx", {}).get("error"), "field", "") or ".".join(
                map(str, problem["loc"])
            )
            reason = f"worker {worker} is too old for `{field}`"
            self._redis.call("decline_run", **vars(ticket), token=token, reason=reason)
            return None

    def renew(self, leases: Mapping[Lease, Sequence[Chunk]]) -> dict[Lease, Literal["cancelled", "replaced"]]:
        """Extend leases and add live output. Returns the attempts that must stop, and why."""
        answers = self._redis.call(
            "renew",
            leases=[{**vars(lease), "chunks": [vars(c) for c in chunks]} for lease, chunks in leases.items()],
        )
        return {lease: answer for lease, answer in zip(leases, answers, strict=True) if answer != "held"}

    def finish(self, lease: Lease, result: Result, chunks: Sequence[Chunk] = ()) -> bool:
        """False if a later attempt has replaced this one. Repeating the call is safe."""
        answer = self._redis.call(
            "finish",
            **vars(lease),
            result=_fields(result),
            interrupted=result.interrupted,
            chunks=[vars(c) for c in chunks],
        )
        return bool(answer)

    def rescue(self) -> list[str]:
        """Give up on attempts whose lease has lapsed. Returns their runs, as profile/run."""
        return list(self._redis.call("rescue"))

    def fail_dead_worker(self, worker: str) -> list[str]:
        """The worker is dead and nothing of it runs. Returns the runs that are lost by that."""
        return list(self._redis.call("fail_dead_worker", worker=worker))
