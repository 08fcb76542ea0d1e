"""The last and the next 24 hours, in cells of half an hour. A position is a percentage of the width."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from console.web.pages.page_request import PageRequest
from wakeline.model.catch_up import slot_after
from wakeline.model.jobs import StoredJob
from wakeline.model.runs import FAILURES
from wakeline.schedules import Watch
from wakeline.store.dashboard_queries import RunOutcome

REACH = timedelta(hours=24)
_CELL = 1800
_MAX_RUNS = 1500  # of one job: a day of one each minute
# The last of these that a cell holds gives it its colour and its link.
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
    unknown_until: float  # earlier runs are not kept, or too many to read
    watching_until: float


@dataclass(frozen=True)
class Column:
    x: float
    height: float  # of the tallest
    failed: float
    title: str


def _cell(moment: datetime) -> int:
    return int(moment.timestamp() // _CELL)


def _tally(statuses: Counter[str]) -> str:
    return ", ".join(f"{number:,} {status.replace('_', ' ')}" for status, number in statuses.most_common())


class Timeline:
    def __init__(self, page_request: PageRequest, jobs: Sequence[StoredJob]) -> None:
        self._page_request = page_request
        self._now = now = page_request.now
        dashboard_queries = page_request.context.store.dashboard_queries
        self._activity = dashboard_queries.activity(page_request.profile, now - REACH, now)
        self.ended: Counter[str] = sum(self._activity.values(), Counter())
        self.failures = sum(self.ended[status] for status in FAILURES)
        self.lanes = [
            self._lane(
                stored,
                *dashboard_queries.outcomes(
                    page_request.profile, [stored.job.id], _MAX_RUNS, now - REACH
                ).values(),
            )
            for stored in jobs
        ]

    def ticks(self) -> Iterator[tuple[float, str]]:
        start = _cell(self._now - REACH) * _CELL
        for second in range(start, start + 2 * int(REACH.total_seconds()), 900):
            local, x = datetime.fromtimestamp(second, self._page_request.zone), self._x(second)
            if local.hour % 6 == 0 and local.minute == 0 and 2 < x < 98:
                yield x, f"{local:%H:%M}" if local.hour else f"{local:%a} {local.day}"

    def columns(self) -> Iterator[Column]:
        cells: dict[int, Counter[str]] = {}
        for start, statuses in sorted(self._activity.items()):
            cells.setdefault(_cell(start), Counter()).update(statuses)
        most = max((statuses.total() for statuses in cells.values()), default=1)
        for cell, statuses in cells.items():
            failed = sum(statuses[status] for status in FAILURES)
            # One failure among thousands must still show.
            height, red = max(100 * statuses.total() / most, 12), failed and max(100 * failed / most, 12)
            yield Column(self._past(cell), height, red, f"{self._clock(cell * _CELL)}: {_tally(statuses)}")

    def _lane(self, stored: StoredJob, outcomes: list[RunOutcome]) -> Lane:
        cells: dict[int, list[RunOutcome]] = {}
        for outcome in outcomes:
            if outcome.at >= self._now - REACH:
                cells.setdefault(_cell(outcome.at), []).append(outcome)
        marks = []
        for cell, found in cells.items():
            worst = max(reversed(found), key=lambda outcome: _RANK.index(outcome.status))
            title = f"{self._clock(found[0].at.timestamp())}: {_tally(Counter(o.status for o in found))}"
            marks.append(TimelineMark(self._past(cell), worst.status, title, worst.run_id))
        kept = min(_MAX_RUNS, self._page_request.context.profile.usable_settings.retention.runs_per_job)
        unknown = self._x(outcomes[0].at.timestamp()) if len(outcomes) >= kept else 0
        job = stored.job
        watching = isinstance(job.schedule, Watch) and stored.state == "scheduled"
        end = self._x((job.expires or self._now + REACH).timestamp()) if watching else 0
        return Lane(stored, [*marks, *self._coming(stored)], unknown, end)

    def _coming(self, stored: StoredJob) -> Iterator[TimelineMark]:
        job, slot = stored.job, stored.next_run_at
        left = job.run_limit and job.run_limit - stored.fires
        # Only a job that may reach its limit is followed slot by slot; the others skip to the next cell.
        counts = left is not None and left <= _MAX_RUNS
        drawn = None
        while slot and slot <= self._now + REACH and left != 0:
            cell = _cell(max(slot, self._now))
            if cell != drawn:
                x = max(self._x((cell + 0.5) * _CELL), 50.5)
                yield TimelineMark(x, "coming", f"Due {self._clock(slot.timestamp())}")
            drawn, left = cell, left - 1 if left and counts else left
            slot = slot_after(
                job, slot if counts else datetime.fromtimestamp((cell + 1) * _CELL - 0.001, UTC)
            )

    def _x(self, second: float) -> float:
        return min(max(50 + 50 * (second - self._now.timestamp()) / REACH.total_seconds(), 0), 100)

    def _past(self, cell: int) -> float:
        return min(self._x((cell + 0.5) * _CELL), 49.5)

    def _clock(self, second: float) -> str:
        return f"{datetime.fromtimestamp(second, self._page_request.zone):%a %H:%M}"
