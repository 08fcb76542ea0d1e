"""Removes old runs, dead messages and the changes of removed jobs, in steps short enough not to hold Redis up."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from wakeline.config.settings import RetentionSettings
from wakeline.store.connection import Connection, from_ms
from wakeline.store.job_changes import MAX_REMOVED_JOBS
from wakeline.store.keys import key

_STEP = 200
MAX_DEAD_MESSAGES = 1000
# Finding out which jobs hold the output means reading every run. To make that rare, output is pruned to this share
# of its limit.
_REFILL_TO = 0.97


@dataclass(frozen=True)
class RetentionClock:
    now: datetime  # on Redis's clock
    # The time by which ages are measured: `now`, less recent leaps and downtime. See trusted_time.lua.
    trusted: datetime


def fair_share(sizes: Collection[int], space: int) -> int:
    """The most that one job may keep, so that all fit into the space. Jobs that hold less give up nothing."""
    sharing = len(sizes)
    for size in sorted(sizes):
        if size * sharing > space:
            return space // sharing
        space -= size
        sharing -= 1
    return max(sizes, default=0)


class Retention:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection
        self._runs_per_job: dict[str, int] = {}

    def clock(self) -> RetentionClock:
        answer = self._redis.call("read_retention_clock")
        return RetentionClock(from_ms(answer["now"]), from_ms(answer["trusted"]))

    def prune(self, profile: str, limits: RetentionSettings) -> Iterator[None]:
        """Prunes the profile's history. It yields after each step, so that the caller can do other work in between."""
        max_age = round(limits.days * 86_400_000)
        if self._runs_per_job.get(profile) != limits.runs_per_job:
            marked = 0
            while self._redis.call("mark_grown", profile=profile, offset=marked, step=_STEP):
                marked += _STEP
                yield
            self._runs_per_job[profile] = limits.runs_per_job
        while self._redis.call("prune_job_runs", profile=profile, keep=limits.runs_per_job, step=_STEP):
            yield
        yield from self._prune_old_runs(profile, max_age)
        yield from self._prune_output(profile, limits.output)
        while self._redis.call(
            "prune_dead", profile=profile, max_age=max_age, keep=MAX_DEAD_MESSAGES, step=_STEP
        ):
            yield
        while self._redis.call(
            "prune_removed_jobs", profile=profile, max_age=max_age, keep=MAX_REMOVED_JOBS, step=_STEP
        ):
            yield

    def _prune_old_runs(self, profile: str, max_age: int) -> Iterator[None]:
        old_until = 0
        # The first round finds the newest run that is too old. The second removes the runs before it that are dated
        # in the future, because they were made while the clock was ahead.
        for _ in range(2):
            progress = {"offset": 0, "old_until": old_until}
            while "offset" in progress:
                progress = self._redis.call(
                    "prune_old_runs", profile=profile, max_age=max_age, step=_STEP, **progress
                )
                yield
            old_until = progress["old_until"]
            if not old_until:
                return

    def _prune_output(self, profile: str, limit: int) -> Iterator[None]:
        """When a profile holds too much output, the jobs that hold the most lose their oldest runs."""
        with self._redis.client() as client:
            if int(client.get(key("output_bytes", profile)) or 0) <= limit:
                return
        sizes, after = Counter[str](), "0"
        while after:
            answer = self._redis.call("measure_output", profile=profile, after=after, step=_STEP)
            sizes.update(answer["sizes"])
            after = answer.get("after")
            yield
        share = fair_share(sizes.values(), int(limit * _REFILL_TO))
        for job, size in sizes.items():
            if size <= share:
                continue
            progress = {"excess": size - share, "offset": 0}
            while progress:
                progress = self._redis.call("prune_output", profile=profile, job=job, step=_STEP, **progress)
                yield
