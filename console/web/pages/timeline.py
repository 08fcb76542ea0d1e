"""The data of the Overview page's timeline, which shows the last and the next 24 hours.

It has a row of columns for all runs, and a lane for each job. Time is cut into cells of half an hour. Each `x` is
a percentage of the width, and now is at 50.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from console.web.pages.page_request import PageRequest
from wakeline.model.catch_up import slot_after
from wakeline.model.job_slots import schedule_fault
from wakeline.model.jobs import StoredJob
from wakeline.model.runs import FAILURES
from wakeline.schedules import Watch
from wakeline.store.dashboard_queries import RunOutcome

REACH = timedelta(hours=24)  # how far the timeline goes each way from now
_CELL_SECONDS = 1800
_MAX_RUNS = 1500  # for each job; enough for a day of one run a minute
# Statuses from the least to the most notable. A cell takes the colour and the link of its most notable run.
_RANK = ("cancelled", "skipped", "succeeded", "queued", "running", "lost", "timed_out", "failed")


@dataclass(frozen=True)
class TimelineMark:
    x: float
    status: str
    title: str
    run_id: str | None = None


@dataclass(frozen=True)
class Lane:
    stored: StoredJob
    marks: list[TimelineMark]
    unknown_until: float  # the x before which runs are no longer kept, or are too many to read
    watching_until: float  # the x at which a watcher expires; 0 for any other job


@dataclass(frozen=True)
class Column:
    x: float
    height: float  # as a percentage of the tallest column
    failed: float  # the height of its red part
    title: str


def _cell(moment: datetime) -> int:
    return int(moment.timestamp() // _CELL_SECONDS)


def _describe_counts(statuses: Counter[str]) -> str:
    return ", ".join(f"{number:,} {status.replace('_', ' ')}" for status, number in statuses.most_common())


class Timeline:
    def __init__(self, page_request: PageRequest, jobs: Sequence[StoredJob]) -> None:
        self._page_request = page_request
        self._now = now = page_request.now
        self._queries = page_request.context.store.dashboard_queries
        self._activity = self._queries.activity(page_request.profile, now - REACH, now)
        self.ended: Counter[str] = sum(self._activity.values(), Counter())
        self.failures = sum(self.ended[status] for status in FAILURES)
        self.lanes = [self._lane(stored) for stored in jobs]

    def ticks(self) -> Iterator[tuple[float, str]]:
        """The x and the label of every sixth hour. Midnight is labelled with its day."""
        start = _cell(self._now - REACH) * _CELL_SECONDS
        # The step is a quarter of an hour, because some zones are offset by that much.
        for second in range(start, start + 2 * int(REACH.total_seconds()), 900):
            local = datetime.fromtimestamp(second, self._page_request.zone)
            x = self._x(second)
            if local.hour % 6 != 0 or local.minute != 0 or not 2 < x < 98:
                continue
            if local.hour == 0:
                yield x, f"{local:%a} {local.day}"
            else:
                yield x, f"{local:%H:%M}"

    def columns(self) -> Iterator[Column]:
        cells: dict[int, Counter[str]] = {}
        for start, statuses in sorted(self._activity.items()):
            cells.setdefault(_cell(start), Counter()).update(statuses)
        most = max((statuses.total() for statuses in cells.values()), default=1)
        for cell, statuses in cells.items():
            failed = sum(statuses[status] for status in FAILURES)
            # Both parts of a column have a minimum height, so that one failure among thousands of runs still shows.
            height = max(100 * statuses.total() / most, 12)
            failed_height = max(100 * failed / most, 12) if failed else 0
            title = f"{self._clock(cell * _CELL_SECONDS)}: {_describe_counts(statuses)}"
            yield Column(self._past_x(cell), height, failed_height, title)

    def _lane(self, stored: StoredJob) -> Lane:
        job = stored.job
        by_job = self._queries.outcomes(self._page_request.profile, [job.id], _MAX_RUNS, self._now - REACH)
        outcomes = by_job[job.id]
        kept = min(_MAX_RUNS, self._page_request.context.profile.usable_settings.retention.runs_per_job)
        unknown_until = 0.0
        if len(outcomes) >= kept:
            unknown_until = self._x(outcomes[0].at.timestamp())
        watching_until = 0.0
        if isinstance(job.schedule, Watch) and stored.state == "scheduled":
            end = job.expires or self._now + REACH
            watching_until = self._x(end.timestamp())
        marks = [*self._past_marks(outcomes), *self._coming_marks(stored)]
        return Lane(stored, marks, unknown_until, watching_until)

    def _past_marks(self, outcomes: list[RunOutcome]) -> Iterator[TimelineMark]:
        cells: dict[int, list[RunOutcome]] = {}
        for outcome in outcomes:
            if outcome.at >= self._now - REACH:
                cells.setdefault(_cell(outcome.at), []).append(outcome)
        for cell, found in cells.items():
            worst = max(reversed(found), key=lambda outcome: _RANK.index(outcome.status))
            statuses = Counter[str](outcome.status for outcome in found)
            title = f"{self._clock(found[0].at.timestamp())}: {_describe_counts(statuses)}"
            yield TimelineMark(self._past_x(cell), worst.status, title, worst.run_id)

    def _coming_marks(self, stored: StoredJob) -> Iterator[TimelineMark]:
        job = stored.job
        if schedule_fault(job, self._now):
            return
        runs_left = math.inf
        if job.run_limit is not None:
            runs_left = job.run_limit - stored.fires
        # Only a job that may reach its run limit is followed slot by slot. The others skip to the next cell.
        may_reach_limit = runs_left <= _MAX_RUNS
        slot = stored.next_run_at
        last_drawn = None
        while slot and slot <= self._now + REACH and runs_left != 0:
            cell = _cell(max(slot, self._now))
            if cell != last_drawn:
                x = max(self._x((cell + 0.5) * _CELL_SECONDS), 50.5)
                yield TimelineMark(x, "coming", f"Due {self._clock(slot.timestamp())}")
            last_drawn = cell
            if may_reach_limit:
                runs_left -= 1
                slot = slot_after(job, slot)
            else:
                end_of_cell = datetime.fromtimestamp((cell + 1) * _CELL_SECONDS - 0.001, UTC)
                slot = slot_after(job, end_of_cell)

    def _x(self, second: float) -> float:
        return min(max(50 + 50 * (second - self._now.timestamp()) / REACH.total_seconds(), 0), 100)

    def _past_x(self, cell: int) -> float:
        """The x of a past cell's middle, kept to the left of the line that marks the present."""
        return min(self._x((cell + 0.5) * _CELL_SECONDS), 49.5)

    def _clock(self, second: float) -> str:
        return f"{datetime.fromtimestamp(second, self._page_request.zone):%a %H:%M}"
