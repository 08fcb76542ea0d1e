"""Reads across many jobs and runs, for pages. Each script takes a small stretch, so that no beat waits for one."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime
from itertools import count
from typing import Literal, NamedTuple

from wakeline.model.runs import Run
from wakeline.store.connection import Connection, from_ms, to_ms
from wakeline.store.keys import key
from wakeline.store.runs import run_from
from wakeline.store.scripts import QUARTER_MS
from wakeline.store.spend import MICRO

RunIndex = Literal["runs", "failed_runs", "ledger", "job_runs"]
_PAGE_SIZE = 500
_DAY_MS = 86_400_000
_BRIEF = (
    *("job", "job_id", "trigger", "status", "reason", "attempt", "worker", "slots", "exit_code", "usage"),
    *("scheduled_at", "started_at", "finished_at", "last_slot_at", "response", "deliveries", "decided"),
    *("waiting_for", "wait_until", "blocked_by"),
)


class JobRow(NamedTuple):
    id: str
    name: str
    state: str
    kind: str
    trigger: str  # its schedule's kind
    queue: str
    last_status: str
    last_ms: int
    next_ms: int  # 0: no next run
    expires: str  # ISO 8601, or empty
    troubled: bool
    paused_itself: bool
    holds_text: bool


def _job_row(line: str) -> JobRow:
    job_id, name, state, kind, trigger, queue, status, last, coming, expires, flags = line.split("\t")
    times = int(float(last)), int(float(coming))
    troubled, paused, holds = "t" in flags, "p" in flags, "h" in flags
    return JobRow(job_id, name, state, kind, trigger, queue, status, *times, expires, troubled, paused, holds)


class RunOutcome(NamedTuple):
    run_id: str
    status: str
    at: datetime
    seconds: float | None


class Spent(NamedTuple):
    tokens: int = 0
    cost: float = 0  # US dollars, of the requests whose price is known


class DashboardQueries:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def job_rows(self, profile: str, text: str = "") -> list[JobRow]:
        """All jobs, oldest first. `text` is looked for in what they run, and in their descriptions."""
        lowered = text.encode().lower().decode()  # only ASCII, as in Lua
        search = {"text": lowered, "escaped": json.dumps(lowered, ensure_ascii=False)[1:-1]} if text else {}
        rows: list[JobRow] = []
        for start in count(0, _PAGE_SIZE):
            stretch = self._redis.call(
                "read_job_rows", profile=profile, start=start, count=_PAGE_SIZE, **search
            )
            rows += map(_job_row, stretch)
            if len(stretch) < _PAGE_SIZE:
                break
        return rows

    def outcomes(
        self, profile: str, job_ids: Sequence[str], limit: int, since: datetime | None = None
    ) -> dict[str, list[RunOutcome]]:
        """Each job's newest runs, oldest first. With `since`, only one of them is from before it."""
        found = self._redis.call("read_outcomes", profile=profile, jobs=job_ids, limit=limit, since=since)
        return {
            job_id: [
                RunOutcome(run_id, status, from_ms(at), None if took < 0 else took / 1000)
                for run_id, status, at, took in reversed(outcomes)
            ]
            for job_id, outcomes in zip(job_ids, found, strict=True)
        }

    def count_runs(self, profile: str, index: RunIndex, job_id: str | None = None) -> int:
        with self._redis.client() as client:
            return int(client.zcard(key(index, profile, job_id or "")))

    def runs(
        self, profile: str, index: RunIndex, start: int, limit: int, job_id: str | None = None
    ) -> list[Run]:
        """A page of an index, newest first and without output."""
        name = key(index, profile, job_id or "")
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            ids = client.zrange(name, start, start + limit - 1, desc=True)
            for run_id in ids:
                pipe.hmget(key("run", profile, run_id), _BRIEF)
            found = pipe.execute()
        fields = [{n: v for n, v in zip(_BRIEF, values, strict=True) if v is not None} for values in found]
        return [run_from(profile, run_id, f) for run_id, f in zip(ids, fields, strict=True) if f]

    def activity(self, profile: str, since: datetime, until: datetime) -> dict[datetime, Counter[str]]:
        """How many runs ended in each quarter of an hour, by status. Retention does not touch these counts."""
        days = range(to_ms(since) // _DAY_MS, to_ms(until) // _DAY_MS + 1)
        quarters: dict[datetime, Counter[str]] = {}
        for fields in self._redis.hashes([key("activity", profile, str(day)) for day in days]):
            for field, number in fields.items():
                quarter, _, status = field.partition("|")
                if (start := from_ms(int(quarter) * QUARTER_MS)) >= since:
                    quarters.setdefault(start, Counter())[status] = int(number)
        return quarters

    def spend_by_day(self, profile: str, days: Sequence[date], job_id: str | None = None) -> list[Spent]:
        return [spent for (spent,) in self._spend(profile, days, [f"job:{job_id}:" if job_id else ""])]

    def spend_of_jobs(self, profile: str, days: Sequence[date], job_ids: Sequence[str]) -> dict[str, Spent]:
        by_day = self._spend(profile, days, [f"job:{job_id}:" for job_id in job_ids]) if job_ids else []
        return {job_id: total(spent) for job_id, *spent in zip(job_ids, *by_day, strict=True)}

    def spend_by_job(self, profile: str, days: Sequence[date]) -> dict[str, Spent]:
        sums: Counter[str] = Counter()
        with self._redis.client() as client:
            for day in days:
                for field, value in client.hgetall(key("spend", profile, day.isoformat())).items():
                    if field.endswith((":tokens", ":cost")):
                        sums[field] += int(value)
        ids = (f[4:-7] for f in sums if f.startswith("job:") and f.endswith(":tokens"))
        return {i: Spent(sums[f"job:{i}:tokens"], sums[f"job:{i}:cost"] / MICRO) for i in ids}

    def _spend(self, profile: str, days: Sequence[date], prefixes: Sequence[str]) -> list[list[Spent]]:
        fields = [f"{prefix}{unit}" for prefix in prefixes for unit in ("tokens", "cost")]
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            for day in days:
                pipe.hmget(key("spend", profile, day.isoformat()), fields)
            found = pipe.execute()
        return [
            [Spent(int(t or 0), int(c or 0) / MICRO) for t, c in zip(values[::2], values[1::2], strict=True)]
            for values in found
        ]


def total(parts: Sequence[Spent]) -> Spent:
    return Spent(sum(part.tokens for part in parts), sum(part.cost for part in parts))
