"""Has containers started for the jobs that are about to be due, so that their runs do not wait for a start."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event

from wakeline.access.folders import runtime_for
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.model.jobs import StoredJob
from wakeline.model.runs import Run
from wakeline.schedules import Watch
from wakeline.store import Store
from worker.run_environment import JobEnvironment
from worker.sandbox.command import ContainerSettings
from worker.sandbox.runtimes import Sandbox

LOOK_SECONDS = 0.5
_AHEAD = timedelta(seconds=2 + LOOK_SECONDS)  # counted from the look before
_MAX_JOBS = 20  # of a larger crowd, the first few stand for the rest


class _UpcomingEnvironment(JobEnvironment):
    def container(self) -> tuple[Path, ContainerSettings]:
        return self.placement.cwd, self._enclosure(self.author)


class UpcomingJobs:
    """It only saves time. A job that it misses, or that has a fault, is left to its run."""

    def __init__(self, home: Home, store: Store, sandbox: Sandbox, queues: Sequence[str]) -> None:
        self._home = home
        self._store = store
        self._sandbox = sandbox
        self._queues = queues
        self._seen: set[tuple[str, str, datetime | None]] = set()  # the slots of the last look
        self._horizon: datetime | None = None  # by Redis's clock, which each look brings along

    def look(self) -> None:
        due = self._store.jobs.due(_MAX_JOBS, at=self._horizon)
        self._horizon = due.now + _AHEAD
        slots = {(stored.profile, stored.job.id, stored.next_run_at): stored for stored in due.jobs}
        seen, self._seen = self._seen, set(slots)
        wanted: Counter[tuple[Path, ContainerSettings]] = Counter()
        for slot, stored in slots.items():
            with suppress(WakelineError, OSError):
                if slot not in seen and self._starts_a_container_here(stored):
                    wanted[self._environment(stored).container()] += 1
        for (cwd, enclosure), runs in wanted.items():
            self._sandbox.expect(cwd, enclosure, runs)

    def _starts_a_container_here(self, stored: StoredJob) -> bool:
        job = stored.job
        if stored.state != "scheduled" or isinstance(job.schedule, Watch):
            return False
        # An agent may never run a command, and nothing is started for a job before it is approved.
        if job.pool != "commands" or job.approval or job.container or job.queue not in self._queues:
            return False
        profile = self._home.profile(stored.profile)
        return profile.root.is_dir() and runtime_for(job, profile) == "container"

    def _environment(self, stored: StoredJob) -> _UpcomingEnvironment:
        stand_in = Run(
            id="upcoming",
            profile=stored.profile,
            job_id=stored.job.id,
            job_name=stored.job.name,
            job=stored.job,
            trigger="schedule",
            status="queued",
            scheduled_at=datetime.now(UTC),
        )
        profile = self._home.profile(stored.profile)
        return _UpcomingEnvironment(stand_in, profile, self._sandbox, self._store.connection, Event())
