"""The first page: did the night go well?"""

from fastapi import APIRouter, Response

from console.web.pages.page_request import CurrentPage, PageRequest
from console.web.pages.paging import ListPage
from console.web.pages.problems import find_problems
from console.web.pages.timeline import REACH, Timeline
from wakeline.model.runs import Run
from wakeline.operations import browsing
from wakeline.operations.jobs import repair_job
from wakeline.operations.status import read_status
from wakeline.store.connection import from_ms, to_ms
from wakeline.store.dashboard_queries import JobRow

router = APIRouter()
_LANES = 12
_LOOKED_AT, _MAX_PASSED = 200, 5


def _passed_failures(page_request: PageRequest, rows: list[JobRow]) -> list[Run]:
    """The newest failure of each job that failed within the day, and is not among the problems."""
    told = {row.id for row in filter(browsing.failing_at(page_request.now), rows)}
    newest: dict[str, Run] = {}
    for run in page_request.context.store.dashboard_queries.runs(
        page_request.profile, "failed_runs", 0, _LOOKED_AT
    ):
        if run.job_id not in told and run.finished_at and run.finished_at > page_request.now - REACH:
            newest.setdefault(run.job_id, run)
    return list(newest.values())[:_MAX_PASSED]


@router.post("/jobs/{job_id}/repair")
def repair(page_request: CurrentPage, job_id: str) -> Response:
    stored = repair_job(page_request.context, job_id)
    return page_request.done(f"{stored.job.name if stored else job_id} is repaired.")


@router.get("/")
def overview(page_request: CurrentPage) -> Response:
    store, now = page_request.context.store, page_request.now
    rows = browsing.search_jobs(page_request.context)
    since, until = to_ms(now - REACH), to_ms(now + REACH)
    # A job with nothing in these two days would be an empty lane.
    active = [
        row
        for row in rows
        if row.last_ms >= since
        or 0 < row.next_ms <= until
        or (row.state == "scheduled" and not row.next_ms and browsing.is_wake_or_watcher(row))
    ]
    page = ListPage.of(page_request, len(active), _LANES)
    shown = [row.id for row in page.cut(browsing.by_urgency(active, now))]
    soonest = min((row for row in rows if row.next_ms), key=lambda row: row.next_ms, default=None)
    return page_request.page(
        "overview.html",
        problems=find_problems(page_request, read_status(page_request.context), rows),
        passed=_passed_failures(page_request, rows),
        timeline=Timeline(page_request, store.jobs.get_many(page_request.profile, shown)),
        page=page,
        jobs=len(rows),
        due=sum(0 < row.next_ms <= until for row in rows),
        soonest=soonest and (soonest, from_ms(soonest.next_ms)),
        today=store.dashboard_queries.spend_by_day(page_request.profile, page_request.days(1))[0],
    )
