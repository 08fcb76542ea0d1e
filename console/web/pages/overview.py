"""The Overview page: current problems, the day's totals, and the timeline."""

from starlette.responses import Response

from console.web.pages.page_request import PageRequest
from console.web.pages.paging import ListPage
from console.web.pages.problems import find_problems
from console.web.pages.routing import PageRouter
from console.web.pages.timeline import REACH, Timeline
from wakeline.model.runs import Run
from wakeline.operations import browsing
from wakeline.operations.jobs import repair_job
from wakeline.operations.status import read_status
from wakeline.store.connection import from_ms, to_ms
from wakeline.store.dashboard_queries import JobRow

router = PageRouter()
_LANES_PER_PAGE = 12
_MAX_FAILURES_READ = 200
_MAX_EARLIER_FAILURES = 5


def _earlier_failures(page_request: PageRequest, rows: list[JobRow]) -> list[Run]:
    """The newest failure of each job that failed in the last day and is no longer failing."""
    still_failing = {row.id for row in filter(browsing.failing_at(page_request.now), rows)}
    queries = page_request.context.store.dashboard_queries
    newest: dict[str, Run] = {}
    for run in queries.runs(page_request.profile, "failed_runs", 0, _MAX_FAILURES_READ):
        if run.job_id not in still_failing and run.finished_at and run.finished_at > page_request.now - REACH:
            newest.setdefault(run.job_id, run)
    return list(newest.values())[:_MAX_EARLIER_FAILURES]


def _has_lane(row: JobRow, since_ms: int, until_ms: int) -> bool:
    """Whether the timeline has anything to show for a job: a recent run, a coming one, or that it is watching."""
    if row.last_ms >= since_ms or 0 < row.next_ms <= until_ms:
        return True
    return row.state == "scheduled" and not row.next_ms and browsing.is_wake_or_watcher(row)


@router.post("/jobs/{job_id}/repair")
def repair(page_request: PageRequest, job_id: str) -> Response:
    stored = repair_job(page_request.context, job_id)
    name = stored.job.name if stored else job_id
    return page_request.done(f"{name} is repaired.")


@router.get("/")
def overview(page_request: PageRequest) -> Response:
    store, now = page_request.context.store, page_request.now
    rows = browsing.search_jobs(page_request.context)
    since, until = to_ms(now - REACH), to_ms(now + REACH)
    active = [row for row in rows if _has_lane(row, since, until)]
    page = ListPage.of(page_request, len(active), _LANES_PER_PAGE)
    shown = [row.id for row in page.cut(browsing.by_urgency(active, now))]
    coming = [row for row in rows if row.next_ms > 0]
    next_job = min(coming, key=lambda row: row.next_ms, default=None)
    return page_request.page(
        "overview.html",
        problems=find_problems(page_request, read_status(page_request.context), rows),
        earlier_failures=_earlier_failures(page_request, rows),
        timeline=Timeline(page_request, store.jobs.get_many(page_request.profile, shown)),
        page=page,
        jobs=len(rows),
        due=len([row for row in coming if row.next_ms <= until]),
        next_job=next_job,
        next_run_at=from_ms(next_job.next_ms) if next_job else None,
        today=store.dashboard_queries.spend_by_day(page_request.profile, page_request.days(1))[0],
    )
