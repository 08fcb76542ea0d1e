"""The list of jobs, one job, and the buttons that steer it."""

from collections.abc import Callable
from statistics import median

from fastapi import APIRouter, Response

from console.job_words import when_it_speaks, where_it_runs
from console.web.pages.charts import duration_chart, spend_chart
from console.web.pages.job_form import other_settings
from console.web.pages.page_request import CurrentPage, PageRequest
from console.web.pages.paging import ListPage, page_of_runs
from wakeline.common.errors import BadInput, NotFound
from wakeline.model.jobs import Job, StoredJob
from wakeline.operations import browsing, jobs, runs
from wakeline.operations.guest import GUEST
from wakeline.operations.status import idle_services
from wakeline.store.dashboard_queries import JobRow, total

router = APIRouter()
STRIP = 20
_JOBS, _RUNS, _CHARTED, _DAYS = 50, 20, 60, 30
_MAX_SEARCH = 200


def job_at(page_request: PageRequest, job_id: str) -> StoredJob:
    """By id alone: a stale page's button must not reach another job that has that id as its name."""
    stored = page_request.context.store.jobs.get(page_request.profile, job_id)
    if stored is None:
        raise NotFound(f"profile {page_request.profile} has no job with this id", "It may have been removed.")
    return stored


def _filters(page_request: PageRequest) -> dict[str, Callable[[JobRow], bool]]:
    return {
        "": lambda row: True,
        "failing": browsing.failing_at(page_request.now),
        "expiring": lambda row: browsing.ends_soon(row, page_request.now),
        "scheduled": lambda row: row.state == "scheduled",
        "paused": lambda row: row.state == "paused",
        "completed": lambda row: row.state == "completed",
    }


@router.get("/jobs")
def list_jobs(page_request: CurrentPage) -> Response:
    store, text = page_request.context.store, page_request.query("q")[:_MAX_SEARCH]
    found = browsing.search_jobs(page_request.context, text)
    groups = {name: list(filter(fits, found)) for name, fits in _filters(page_request).items()}
    show = page_request.query("show") if page_request.query("show") in groups else ""
    by_next = page_request.query("sort") == "next"
    rows = (
        browsing.by_next_run(groups[show]) if by_next else browsing.by_urgency(groups[show], page_request.now)
    )
    page = ListPage.of(page_request, len(rows), _JOBS)
    ids = [row.id for row in page.cut(rows)]
    return page_request.page(
        "jobs.html",
        jobs=store.jobs.get_many(page_request.profile, ids),
        outcomes=store.dashboard_queries.outcomes(page_request.profile, ids, STRIP),
        spend=store.dashboard_queries.spend_of_jobs(page_request.profile, page_request.days(_DAYS), ids),
        counts={name: len(group) for name, group in groups.items()},
        page=page,
        text=text,
        show=show,
        by_next=by_next,
    )


def _where(page_request: PageRequest, job: Job) -> str | None:
    try:
        return where_it_runs(page_request.context, job)
    except BadInput as error:  # a broken config.yaml must not hide the job
        return str(error)


@router.get("/jobs/{job_id}")
def show_job(page_request: CurrentPage, job_id: str) -> Response:
    dashboard_queries = page_request.context.store.dashboard_queries
    history, page = page_of_runs(page_request, "job_runs", _RUNS, job_id)
    if history and not page_request.context.store.jobs.get(page_request.profile, job_id):
        return page_request.page("job_history.html", job=history[0].job, runs=history, page=page)
    stored = job_at(page_request, job_id)
    outcomes = dashboard_queries.outcomes(page_request.profile, [job_id], _CHARTED)[job_id]
    durations = [outcome.seconds for outcome in outcomes if outcome.seconds is not None]
    by_day = dashboard_queries.spend_by_day(page_request.profile, page_request.days(_DAYS), job_id)
    return page_request.page(
        "job.html",
        stored=stored,
        job=stored.job,
        obstacles=idle_services(page_request.context, stored.job.queue)
        if stored.state == "scheduled"
        else [],
        by_guest=stored.job.made_by == GUEST,
        last=page_request.context.store.runs.get(page_request.profile, stored.last_run_id or ""),
        next_times=jobs.next_times(stored, 3),
        where=_where(page_request, stored.job),
        speaks=when_it_speaks(page_request.context, stored.job).replace("no --deliver", "no target"),
        settings=other_settings(stored.job),
        outcomes=outcomes[-STRIP:],
        durations=duration_chart(page_request, outcomes),
        usual=median(durations) if durations else None,
        spent=total(by_day),
        spend=spend_chart(page_request, by_day),
        runs=history,
        page=page,
    )


@router.post("/jobs/{job_id}/run")
def run_now(page_request: CurrentPage, job_id: str) -> Response:
    started = runs.run_now(page_request.context, job_at(page_request, job_id).job.id)
    return page_request.done(to=page_request.url("runs", started.run.id))


@router.post("/jobs/{job_id}/pause")
def pause(page_request: CurrentPage, job_id: str) -> Response:
    stored = jobs.set_paused(page_request.context, job_at(page_request, job_id).job.id, True)
    return page_request.done(f"{stored.job.name} is {stored.state}.")


@router.post("/jobs/{job_id}/resume")
def resume(page_request: CurrentPage, job_id: str) -> Response:
    stored = jobs.set_paused(page_request.context, job_at(page_request, job_id).job.id, False)
    return page_request.done(f"{stored.job.name} is {stored.state}.")


@router.post("/jobs/{job_id}/remove")
def remove(page_request: CurrentPage, job_id: str) -> Response:
    stored = jobs.remove_job(page_request.context, job_at(page_request, job_id).job.id)
    return page_request.done(f"{stored.job.name} is removed.", page_request.url("jobs"))
