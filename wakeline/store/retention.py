"""Removes old runs and dead messages, in steps short enough not to hold Redis up."""

from collections.abc import Iterator

from wakeline.settings import RetentionSettings
from wakeline.store.connection import Connection

_STEP = 200
MOST_DEAD_MESSAGES = 1000


class Retention:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection
        self._runs_per_job: dict[str, int] = {}

    def prune(self, profile: str, limits: RetentionSettings) -> Iterator[None]:
        """Yields after each step, so that the caller can do its other work between them."""
        max_age = round(limits.days * 86_400_000)
        if self._runs_per_job.get(profile) != limits.runs_per_job:
            marked = 0
            while self._redis.call("mark_grown", profile=profile, offset=marked, step=_STEP):
                marked += _STEP
                yield
            self._runs_per_job[profile] = limits.runs_per_job
        while self._redis.call("prune_job_runs", profile=profile, keep=limits.runs_per_job, step=_STEP):
            yield
        offset: int | bool = 0
        while offset is not False:
            offset = self._redis.call(
                "prune_old_runs",
                profile=profile,
                max_age=max_age,
                output=limits.output,
                offset=offset,
                step=_STEP,
            )
            yield
        while self._redis.call(
            "prune_dead", profile=profile, max_age=max_age, keep=MOST_DEAD_MESSAGES, step=_STEP
        ):
            yield
