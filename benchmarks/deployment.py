"""Runs Wakeline's real processes in a scratch home, stores jobs there, and waits for their runs."""

import sys
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Self

import redis
import yaml

from benchmarks.environment import ROOT
from benchmarks.stage import Process, Stage, check, free_port, loading, until
from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.model.entries import Entry, build_job
from wakeline.model.jobs import StoredJob
from wakeline.model.runs import Run
from wakeline.operations.revisions import unsaved
from wakeline.schedules import Interval
from wakeline.store import Store
from wakeline.store.keys import key

DAY = 86400
_WAKELINE = (sys.executable, "-P", "-m", "console")


class Deployment:
    def __init__(self, stage: Stage, **settings: Mapping[str, object]) -> None:
        self._stage = stage
        self.home = Home(stage.folder())
        self.home.make_folders()
        self.profile = self.home.profile(DEFAULT_PROFILE)
        self.profile.config_file.write_text(yaml.safe_dump({"sandbox": {"runtime": "host"}, **settings}))
        self._env = {"WAKELINE_HOME": str(self.home.root), "PYTHONPATH": str(ROOT)}
        self.processes: list[Process] = []
        self.port = free_port()

    def up(self, env: Mapping[str, str] | None = None) -> Self:
        self._env |= env or {}
        self.processes.append(self._stage.start([*_WAKELINE, "up", "--port", str(self.port)], self._env))
        self._wait(lambda: f"is up in {self.home.root}" in self._stage.log.read_text(), "`up`")
        check(not self.store.services.unsafe_settings(), "Redis is not durable.")
        return self

    def start(self, *services: str) -> Self:
        """Starts Redis and single services, such as `worker --concurrency 25`."""
        self._stage.redis(self.home)
        self.processes += [self._stage.start([*_WAKELINE, *words.split()], self._env) for words in services]

        def working() -> int:
            return sum(service.state == "working" for service in self.store.services.alive())

        self._wait(lambda: working() == len(services), "the services")
        return self

    def command(self, *words: str) -> tuple[float, str]:
        return self._stage.run([*_WAKELINE, *words], self._env)

    @cached_property
    def store(self) -> Store:
        return Store(self.home.redis_url_file.read_text().strip())

    @cached_property
    def redis(self) -> Any:
        return redis.Redis.from_url(self.store.connection.url, decode_responses=True)

    def add(
        self, name: str, count: int, entry: Entry, due: float | None = None, every: int = DAY
    ) -> list[str]:
        """Store so many jobs of one kind, with their first slot at `due`. Returns their ids."""
        now = datetime.now(UTC)
        job = build_job({"schedule": f"every {every}s"} | entry, self.profile.settings.zone, now)
        ids = [f"{name}-{number}" for number in range(count)]
        slot = None
        if due is not None:
            slot = datetime.fromtimestamp(round(due, 3), UTC)
            schedule = Interval(anchor=slot - timedelta(seconds=every), seconds=every)
            job = job.model_copy(update={"schedule": schedule})
        with loading(self.redis):
            for job_id in ids:
                own = job.model_copy(update={"id": job_id, "name": job_id})
                if slot:
                    stored = StoredJob(DEFAULT_PROFILE, own, "scheduled", now, next_run_at=slot)
                else:
                    stored = unsaved(DEFAULT_PROFILE, own, now)
                check(self.store.jobs.save(stored), f"There is a job {job_id} already.")
        return ids

    def remove(self, ids: list[str]) -> None:
        with loading(self.redis):
            for job_id in ids:
                self.store.jobs.remove(DEFAULT_PROFILE, job_id)

    def run_count(self) -> int:
        return int(self.redis.zcard(key("runs", DEFAULT_PROFILE)))

    def await_runs(self, total: int) -> float:
        """Waits until the store holds so many runs, all finished, recorded and decided. Returns the time then."""

        def settled() -> bool:
            with self.redis.pipeline() as pipe:
                pipe.zcard(key("runs", DEFAULT_PROFILE))
                runs, busy = pipe.exists(key("pending"), key("leases")).execute()
            return runs >= total and not busy and not self.store.events.count()

        self._wait(settled, f"{total} runs")
        return time.time()

    def succeeded(self, count: int) -> list[Run]:
        """The newest runs, oldest first. Each must have succeeded, and have its decision and its record."""
        runs = list(reversed(self.store.runs.newest(DEFAULT_PROFILE, None, count)))
        check(len(runs) == count, f"There are {len(runs)} runs of {count}.")
        for run in runs:
            check(run.status == "succeeded", f"A run of {run.job_id} is {run.status}: {run.reason}")
            recorded = any((self.profile.records / run.job_id).glob(f"*_{run.id}.md"))
            check(recorded and run.deliveries, f"A run of {run.job_id} has no record or no decision.")
        return runs

    def _wait(self, condition: Callable[[], bool], what: str) -> None:
        """Waits for the condition, and fails at once if one of Wakeline's processes ends meanwhile."""

        def has_come() -> bool:
            if condition():
                return True
            check(
                all(process.poll() is None for process in self.processes),
                "One of Wakeline's processes ended.",
            )
            return False

        until(has_come, what)


def span(runs: list[Run]) -> float:
    """Seconds from the first start to the last end."""
    first = min(run.started_at for run in runs if run.started_at)
    return (max(run.finished_at for run in runs if run.finished_at) - first).total_seconds()
