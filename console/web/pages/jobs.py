"""The list of jobs, one job, and the buttons that steer it."""

from collections.abc import Callable
from statistics import median

from fastapi import APIRouter, Response

from console.job_words import when_it_speaks, where_it_runs
from console.web.pages.charts import duration_chart, spend_chart
from console.web.pages.job_form import other_settings
from console.web.pages.paging import Page, page_of_runs
from console.web.pages.visit import Visit, Visiting
from wakeline.common.errors import BadInput, NotFound
from wakeline.model.jobs import Job, StoredJob
from wakeline.operations import browsing, jobs, runs
from wakeline.operations.guest import GUEST
from wakeline.operations.status import idle_services
from wakeline.store.dashboard_queries import JobRow, total

router = APIRouter()
STRIP = 20
_JOBS, _RUNS, _CHARTED, _DAYS = 50, 20, 60, 30
_LONGEST_SEARCH = 200


def job_at(visit: Visit, job_id: str) -> StoredJob:
    """By id alone: a stale page's button must not reach another job that has that id as its name."""
    stored = visit.context.store.jobs.get(visit.profile, job_id)
    if stored is None:
        raise NotFound(f"profile {visit.profile} has no job with this id", "It may have been removed.")
    return stored


def _filters(visit: Visit) -> dict[str, Callable[[JobRow], bool]]:
    return {
        "": lambda row: True,
        "failing": browsing.failing_at(visit.now),
        "expiring": lambda row: browsing.ends_soon(row, visit.now),
        "scheduled": lambda row: row.state == "scheduled",
        "paused": lambda row: row.state == "paused",
        "completed": lambda row: row.state == "completed",
    }


@router.get("/jobs")
def list_jobs(visit: Visiting) -> Response:
    store, text = visit.context.store, visit.query("q")[:_LONGEST_SEARCH]
    found = browsing.search_jobs(visit.context, text)
    groups = {name: list(filter(fits, found)) for name, fits in _filters(visit).items()}
    show = visit.query("show") if visit.query("show") in groups else ""
    by_next = visit.query("sort") == "next"
    rows = browsing.by_next_run(groups[show]) if by_next else browsing.by_urgency(groups[show], visit.now)
    page = Page.of(visit, len(rows), _JOBS)
    ids = [row.id for row in page.cut(rows)]
    return visit.page(
        "jobs.html",
        jobs=store.jobs.get_many(visit.profile, ids),
        outcomes=store.dashboard_queries.outcomes(visit.profile, ids, STRIP),
        spend=store.dashboard_queries.spend_of_jobs(visit.profile, visit.days(_DAYS), ids),
        counts={name: len(group) for name, group in groups.items()},
        page=page,
        text=text,
        show=show,
        by_next=by_next,
    )


def _where(visit: Visit, job: Job) -> str | None:
    try:
        return where_it_runs(visit.context, job)
    except BadInput as error:  # a broken config.yaml must not hide the job
        return str(error)


@router.get("/jobs/{job_id}")
def show_job(visit: Visiting, job_id: str) -> Response:
    dashboard_queries = visit.context.store.dashboard_queries
    history, page = page_of_runs(visit, "job_runs", _RUNS, job_id)
    if history and not visit.context.store.jobs.get(visit.profile, job_id):
        return visit.page("job_history.html", job=history[0].job, runs=history, page=page)
    stored = job_at(visit, job_id)
    outcomes = dashboard_queries.outcomes(visit.profile, [job_id], _CHARTED)[job_id]
    durations = [outcome.seconds for outcome in outcomes if outcome.seconds is not None]
    by_day = dashboard_queries.spend_by_day(visit.profile, visit.days(_DAYS), job_id)
    return visit.page(
        "job.html",
        stored=stored,
        job=stored.job,
        obstacles=idle_services(visit.context, stored.job.queue) if stored.state == "scheduled" else [],
        by_guest=stored.job.made_by == GUEST,
        last=visit.context.store.runs.get(visit.profile, stored.last_run_id or ""),
        next_times=jobs.next_times(stored, 3),
        where=_where(visit, stored.job),
        speaks=when_it_speaks(visit.context, stored.job).replace("no --deliver", "no target"),
        settings=other_settings(stored.job),
        outcomes=outcomes[-STRIP:],
        durations=duration_chart(visit, outcomes),
        usual=median(durations) if durations else None,
        spent=total(by_day),
        spend=spend_chart(visit, by_day),
        runs=history,
        page=page,
    )


@router.post("/jobs/{job_id}/run")
def run_now(visit: Visiting, job_id: str) -> Response:
    started = runs.run_now(visit.context, job_at(visit, job_id).job.id)
    return visit.done(to=visit.url("runs", started.run.id))


@router.post("/jobs/{job_id}/pause")
def pause(visit: Visiting, job_id: str) -> Response:
    stored = jobs.set_paused(visit.context, job_at(visit, job_id).job.id, True)
    return visit.done(f"{stored.job.name} is {stored.state}.")


@router.post("/jobs/{job_id}/resume")
def resume(visit: Visiting, job_id: str) -> Response:
    stored = jobs.set_paused(visit.context, job_at(visit, job_id).job.id, False)
    return visit.done(f"{stored.job.name} is {stored.state}.")


@router.post("/jobs/{job_id}/remove")
def remove(visit: Visiting, job_id: str) -> Response:
    stored = jobs.remove_job(visit.context, job_at(visit, job_id).job.id)
    return visit.done(f"{stored.job.name} is removed.", visit.url("jobs"))
