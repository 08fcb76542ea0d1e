"""The Jobs page, the page of one job, and the buttons that run, pause, resume and remove a job."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from statistics import median

from starlette.responses import Response

from console.job_words import when_it_speaks, where_it_runs
from console.web.hiding import shown_to
from console.web.pages.charts import duration_chart, spend_chart
from console.web.pages.job_form import other_settings
from console.web.pages.page_request import Form, PageRequest
from console.web.pages.paging import ListPage, page_of_runs
from console.web.pages.routing import PageRouter
from console.web.pages.words import counted
from wakeline.common.errors import BadInput, NotFound
from wakeline.model.job_slots import fault_of
from wakeline.model.jobs import Job, StoredJob
from wakeline.operations import alerts, browsing, chains, jobs, pauses, runs, tags, watch_views
from wakeline.operations.guest import GUEST
from wakeline.operations.questions import standing_approvals
from wakeline.operations.status import missing_service_warnings
from wakeline.store.dashboard_queries import JobRow, total
from wakeline.store.runs import tries_of

router = PageRouter()
RUNS_IN_STRIP = 20  # a strip is the row of coloured marks for a job's latest runs
_JOBS_PER_PAGE = 50
_RUNS_PER_PAGE = 20
_RUNS_IN_CHART = 60
_TRIES_SHOWN = 5
_SPEND_DAYS = 30
_MAX_SEARCH_LENGTH = 200


def job_by_id(page_request: PageRequest, job_id: str) -> StoredJob:
    """The job with this id.

    Names are not looked up. A page that has been open for a while may have a button for a job that was removed,
    and that button must not act on another job whose name equals the old id.
    """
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


def _in_order(rows: list[JobRow], by_next: bool, now: datetime) -> list[JobRow]:
    if by_next:
        return browsing.by_next_run(rows)
    return browsing.by_urgency(rows, now)


@router.get("/jobs")
def list_jobs(page_request: PageRequest) -> Response:
    store = page_request.context.store
    text = page_request.query("q")[:_MAX_SEARCH_LENGTH]
    found = browsing.search_jobs(page_request.context, text, in_texts=not page_request.is_read_only)
    all_tags = sorted({each for row in found for each in row.tags})
    tag = page_request.query("tag").lower()
    if tag:
        found = [row for row in found if tag in row.tags]
    groups = {name: list(filter(fits, found)) for name, fits in _filters(page_request).items()}
    show = page_request.query("show")
    if show not in groups:
        show = ""
    by_next = page_request.query("sort") == "next"
    rows = _in_order(groups[show], by_next, page_request.now)
    page = ListPage.of(page_request, len(rows), _JOBS_PER_PAGE)
    ids = [row.id for row in page.cut(rows)]
    return page_request.page(
        "jobs.html",
        jobs=store.jobs.get_many(page_request.profile, ids),
        outcomes=store.dashboard_queries.outcomes(page_request.profile, ids, RUNS_IN_STRIP),
        spend=store.dashboard_queries.spend_of_jobs(
            page_request.profile, page_request.days(_SPEND_DAYS), ids
        ),
        counts={name: len(group) for name, group in groups.items()},
        any_paused_by_all=any(row.paused_by_all for row in found),
        page=page,
        text=text,
        tag=tag,
        all_tags=all_tags,
        show=show,
        by_next=by_next,
    )


def _where(page_request: PageRequest, job: Job) -> str | None:
    try:
        return where_it_runs(page_request.context, job)
    except BadInput as error:  # a broken config.yaml must not hide the job
        return str(error)


@router.get("/jobs/{job_id}")
def show_job(page_request: PageRequest, job_id: str) -> Response:
    dashboard_queries = page_request.context.store.dashboard_queries
    history, page = page_of_runs(page_request, "job_runs", _RUNS_PER_PAGE, job_id)
    approvals = [] if page_request.is_read_only else standing_approvals(page_request.context, job_id)
    if history and not page_request.context.store.jobs.get(page_request.profile, job_id):
        # The job was removed, or these runs are the turns of a chat.
        has_changes = page_request.context.store.job_changes.is_removed(page_request.profile, job_id)
        return page_request.page(
            "job_history.html",
            job=history[0].job,
            runs=history,
            page=page,
            has_changes=has_changes,
            approvals=approvals,
        )
    stored = shown_to(page_request.request, job_by_id(page_request, job_id))
    outcomes = dashboard_queries.outcomes(page_request.profile, [job_id], _RUNS_IN_CHART)[job_id]
    durations = [outcome.seconds for outcome in outcomes if outcome.seconds is not None]
    by_day = dashboard_queries.spend_by_day(page_request.profile, page_request.days(_SPEND_DAYS), job_id)
    obstacles = []
    if stored.state == "scheduled":
        obstacles = missing_service_warnings(page_request.context, stored.job.queue)
    fault = fault_of(stored)
    if fault:
        obstacles.append(f"It cannot run, because {fault}. Give it a new schedule.")
    view = None
    if page_request.query("check") and not page_request.is_read_only:
        with suppress(NotFound):  # a check is kept for a few minutes only
            view = watch_views.current_view(page_request.context, stored.job, page_request.query("check"))
    return page_request.page(
        "job.html",
        view=view,
        is_checked=watch_views.is_checked(stored.job),
        stored=stored,
        job=stored.job,
        obstacles=obstacles,
        approvals=approvals,
        links=chains.links_of(page_request.context, stored.job),
        later_jobs=chains.later_jobs(page_request.context, job_id),
        removal_warning=chains.removal_warning(page_request.context, job_id),
        by_guest=stored.job.made_by == GUEST,
        last=page_request.context.store.runs.get(page_request.profile, stored.last_run_id or ""),
        next_times=jobs.next_times(stored, 3),
        where=_where(page_request, stored.job),
        speaks=when_it_speaks(page_request.context, stored.job).replace("no --deliver", "no target"),
        settings=other_settings(stored.job),
        outcomes=outcomes[-RUNS_IN_STRIP:],
        durations=duration_chart(page_request, outcomes),
        median_duration=median(durations) if durations else None,
        spent=total(by_day),
        spend=spend_chart(page_request.days(_SPEND_DAYS), by_day),
        runs=history,
        page=page,
        tries=dashboard_queries.runs(page_request.profile, "job_runs", 0, _TRIES_SHOWN, tries_of(job_id)),
    )


@router.post("/jobs/{job_id}/run")
def run_now(page_request: PageRequest, job_id: str, form: Form) -> Response:
    job = job_by_id(page_request, job_id).job
    started = runs.run_now(page_request.context, job.id, params=params_in(form))
    return page_request.done(to=page_request.url("runs", started.run.id))


def params_in(form: Mapping[str, str]) -> dict[str, str]:
    """The values of the controls that chain_parts.html makes for a job's parameters."""
    return {name.removeprefix("param."): text for name, text in form.items() if name.startswith("param.")}


@router.post("/jobs/{job_id}/pause")
def pause(page_request: PageRequest, job_id: str, form: Form) -> Response:
    job = job_by_id(page_request, job_id).job
    end = pauses.read_pause_end(page_request.context, form.get("until") or None, job.zone)
    stored = jobs.set_paused(page_request.context, job.id, True, end)
    return page_request.done(f"{stored.job.name} is {stored.state}{_until(stored.paused_until)}.")


@router.post("/jobs/{job_id}/mute")
def mute(page_request: PageRequest, job_id: str) -> Response:
    stored = alerts.mute(page_request.context, job_by_id(page_request, job_id).job.id)
    return page_request.done(f"Alerts of {stored.job.name} are muted for a day.")


@router.post("/jobs/{job_id}/unmute")
def unmute(page_request: PageRequest, job_id: str) -> Response:
    stored = alerts.unmute(page_request.context, job_by_id(page_request, job_id).job.id)
    return page_request.done(f"Alerts of {stored.job.name} are on.")


@router.post("/pause-all")
def pause_all(page_request: PageRequest, form: Form) -> Response:
    end = pauses.read_pause_end(page_request.context, form.get("until") or None)
    if page_request.query("tag"):
        held = tags.pause_tagged(page_request.context, page_request.query("tag"), end)
    else:
        held = pauses.pause_all(page_request.context, end)
    return page_request.done(f"Paused {counted(len(held), 'job')}{_until(end)}.")


@router.post("/resume-all")
def resume_all(page_request: PageRequest) -> Response:
    if page_request.query("tag"):
        tagged = tags.resume_tagged(page_request.context, page_request.query("tag"))
        return page_request.done(f"Resumed {counted(len(tagged), 'job')}.")
    released = pauses.resume_all(page_request.context)
    resumed = sum(stored.state == "scheduled" for stored in released)
    return page_request.done(
        f"Resumed {counted(resumed, 'job')}. Jobs that were paused on their own stay paused."
    )


def _until(end: datetime | None) -> str:
    return f" until {end:%a %d %b %Y, %H:%M %Z}" if end else ""


@router.post("/jobs/{job_id}/resume")
def resume(page_request: PageRequest, job_id: str) -> Response:
    stored = jobs.set_paused(page_request.context, job_by_id(page_request, job_id).job.id, False)
    return page_request.done(f"{stored.job.name} is {stored.state}.")


@router.post("/jobs/{job_id}/remove")
def remove(page_request: PageRequest, job_id: str) -> Response:
    stored = jobs.remove_job(page_request.context, job_by_id(page_request, job_id).job.id)
    return page_request.done(f"{stored.job.name} is removed.", page_request.url("jobs"))
