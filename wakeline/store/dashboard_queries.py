"""The dashboard's reads across many jobs and runs. Each script reads one page, so that no beat waits for it."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime
from itertools import count
from typing import Literal, NamedTuple

from wakeline.model.runs import Run
from wakeline.store.connection import Connection, from_ms, pairs_of, to_ms
from wakeline.store.keys import key
from wakeline.store.runs import run_from
from wakeline.store.scripts import QUARTER_MS
from wakeline.store.spend import MICRO

RunIndex = Literal["runs", "failed_runs", "ledger", "job_runs"]
_PAGE_SIZE = 500
_DAY_MS = 86_400_000
# The fields of a run that a list shows: all but its output.
_LISTED_FIELDS = (
    *("job", "job_id", "trigger", "status", "reason", "attempt", "worker", "slots", "exit_code", "usage"),
    *("scheduled_at", "started_at", "finished_at", "last_slot_at", "response", "deliveries", "decided"),
    *("waiting_for", "wait_until", "blocked_by", "is_try", "skip_cause"),
)


class JobRow(NamedTuple):
    """As much of a job as it takes to search, sort and count it."""

    id: str
    name: str
    state: str
    kind: str
    trigger: str  # its schedule's kind
    queue: str
    last_status: str
    last_ms: int  # when its last run started; 0: it has not run
    next_ms: int  # 0: no next run
    expires: str  # ISO 8601, or empty
    troubled: bool  # it is a watcher whose checks fail
    paused_itself: bool  # after failing too often
    paused_by_all: bool  # by `cron pause --all`
    holds_text: bool  # the text that was searched for is in what it runs, or in its description
    tags: Sequence[str] = ()


def _job_row(line: str) -> JobRow:
    job_id, name, state, kind, trigger, queue, status, last, coming, expires, flags, tags = line.split("\t")
    times = int(float(last)), int(float(coming))
    marks = "t" in flags, "p" in flags, "a" in flags, "h" in flags
    return JobRow(
        job_id,
        name,
        state,
        kind,
        trigger,
        queue,
        status,
        *times,
        expires,
        *marks,
        tags.replace(",", " ").split(),
    )


class RunOutcome(NamedTuple):
    run_id: str
    status: str
    at: datetime
    seconds: float | None


def _run_outcome(run_id: str, status: str, at: int, took: int) -> RunOutcome:
    seconds = None if took < 0 else took / 1000
    return RunOutcome(run_id, status, from_ms(at), seconds)


class Spent(NamedTuple):
    tokens: int = 0
    cost: float = 0  # US dollars, of the requests whose price is known


class DashboardQueries:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def job_rows(self, profile: str, text: str = "") -> list[JobRow]:
        """All jobs, oldest first. `text` is looked for in what they run, and in their descriptions."""
        lowered = text.encode().lower().decode()  # only ASCII, as in Lua
        search = {}
        if text:
            escaped = json.dumps(lowered, ensure_ascii=False).removeprefix('"').removesuffix('"')
            search = {"text": lowered, "escaped": escaped}
        rows: list[JobRow] = []
        for start in count(0, _PAGE_SIZE):
            page = self._redis.call("read_job_rows", profile=profile, start=start, count=_PAGE_SIZE, **search)
            rows += map(_job_row, page)
            if len(page) < _PAGE_SIZE:
                break
        return rows

    def outcomes(
        self, profile: str, job_ids: Sequence[str], limit: int, since: datetime | None = None
    ) -> dict[str, list[RunOutcome]]:
        """Each job's newest runs, oldest first. With `since`, they go back to the last run before that time."""
        found = self._redis.call("read_outcomes", profile=profile, jobs=job_ids, limit=limit, since=since)
        return {
            job_id: [_run_outcome(*outcome) for outcome in reversed(outcomes)]
            for job_id, outcomes in zip(job_ids, found, strict=True)
        }

    def count_runs(self, profile: str, index: RunIndex, job_id: str | None = None) -> int:
        with self._redis.client() as client:
            return int(client.zcard(key(index, profile, job_id or "")))

    def runs(
        self, profile: str, index: RunIndex, start: int, limit: int, job_id: str | None = None
    ) -> list[Run]:
        """A page of an index, newest first and without output."""
        with self._redis.client() as client:
            ids = client.zrange(key(index, profile, job_id or ""), start, start + limit - 1, desc=True)
        return self.listed(profile, ids)

    def failed_run_ids(self, profile: str, job_id: str) -> list[str]:
        """Those of one job, newest first."""
        with self._redis.client() as client:
            return list(
                reversed(client.zinter([key("job_runs", profile, job_id), key("failed_runs", profile)]))
            )

    def listed(self, profile: str, ids: Sequence[str]) -> list[Run]:
        """These runs, with only the fields that a list shows."""
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            for run_id in ids:
                pipe.hmget(key("run", profile, run_id), _LISTED_FIELDS)
            found = pipe.execute()
        runs = []
        for run_id, values in zip(ids, found, strict=True):
            pairs = zip(_LISTED_FIELDS, values, strict=True)
            fields = {field: value for field, value in pairs if value is not None}
            if fields:
                runs.append(run_from(profile, run_id, fields))
        return runs

    def activity(self, profile: str, since: datetime, until: datetime) -> dict[datetime, Counter[str]]:
        """How many runs ended in each quarter of an hour, by status. Retention does not touch these counts."""
        days = range(to_ms(since) // _DAY_MS, to_ms(until) // _DAY_MS + 1)
        quarters: dict[datetime, Counter[str]] = {}
        for fields in self._redis.hashes([key("activity", profile, str(day)) for day in days]):
            for field, number in fields.items():
                quarter, _, status = field.partition("|")
                start = from_ms(int(quarter) * QUARTER_MS)
                if start >= since:
                    quarters.setdefault(start, Counter())[status] = int(number)
        return quarters

    def spend_by_day(self, profile: str, days: Sequence[date], job_id: str | None = None) -> list[Spent]:
        """What the profile, or one job of it, has spent on each of the days."""
        prefix = f"job:{job_id}:" if job_id else ""
        return [spent for (spent,) in self._spend(profile, days, [prefix])]

    def spend_of_jobs(self, profile: str, days: Sequence[date], job_ids: Sequence[str]) -> dict[str, Spent]:
        """What each of these jobs has spent over all the days."""
        if not job_ids:
            return {}
        by_day = self._spend(profile, days, [f"job:{job_id}:" for job_id in job_ids])
        return {job_id: total([day[index] for day in by_day]) for index, job_id in enumerate(job_ids)}

    def _spend(self, profile: str, days: Sequence[date], prefixes: Sequence[str]) -> list[list[Spent]]:
        """For each day, the spend under each prefix of the hash's fields."""
        fields = [f"{prefix}{unit}" for prefix in prefixes for unit in ("tokens", "cost")]
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            for day in days:
                pipe.hmget(key("spend", profile, day.isoformat()), fields)
            found = pipe.execute()
        return [
            [Spent(int(tokens or 0), int(cost or 0) / MICRO) for tokens, cost in pairs_of(values)]
            for values in found
        ]


def total(parts: Sequence[Spent]) -> Spent:
    return Spent(sum(part.tokens for part in parts), sum(part.cost for part in parts))
