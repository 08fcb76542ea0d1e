"""The Runs page, the page of one run, and its Cancel button."""

from fastapi import APIRouter, Response

from console.web.downloads import file_response
from console.web.pages.page_request import CurrentPage
from console.web.pages.paging import page_of_runs
from wakeline.model.question_words import always_label
from wakeline.model.runs import Run
from wakeline.operations import runs
from wakeline.operations.context import Context
from wakeline.operations.status import missing_service_warnings
from wakeline.operations.timeline import timeline_of

router = APIRouter()
_RUNS_PER_PAGE = 50


@router.get("/runs")
def list_runs(page_request: CurrentPage) -> Response:
    failed = page_request.query("show") == "failed"
    found, page = page_of_runs(page_request, "failed_runs" if failed else "runs", _RUNS_PER_PAGE)
    return page_request.page("runs.html", runs=found, page=page, failed=failed)


@router.get("/runs/{run_id}")
def show_run(page_request: CurrentPage, run_id: str) -> Response:
    store = page_request.context.store
    run = runs.get_run(page_request.context, run_id)
    chunks = []
    # A running or lost run has no result, so the page shows the live output that its worker has sent.
    if run.status in ("running", "lost"):
        chunks = store.runs.chunks(page_request.profile, run.id)
    return page_request.page(
        "run.html",
        run=run,
        chunks=[chunk for _, attempt, chunk in chunks if attempt == run.attempt],
        lateness=_lateness(run),
        timeline=timeline_of(page_request.context, run),
        always_label=always_label(run),
        stored=store.jobs.get(page_request.profile, run.job_id),
        obstacles=_obstacles(page_request.context, run),
    )


def _lateness(run: Run) -> float | None:
    """Seconds from the run's slot to the start of its first attempt. None if it has not started."""
    started_at = run.started_at
    if run.earlier_attempts:
        started_at = run.earlier_attempts[0].started_at
    if run.questions and not run.earlier_attempts:  # the wait for an answer is no lateness
        started_at = run.questions[0].asked_at
    if started_at is None:
        return None
    return max(started_at.timestamp() - run.scheduled_at.timestamp(), 0)


def _obstacles(context: Context, run: Run) -> list[str]:
    """Warnings that the service for which the run waits is not working."""
    if run.status == "queued":
        return missing_service_warnings(context, run.job.queue, ["worker"])
    if run.finished and not run.decided:
        return missing_service_warnings(context, run.job.queue, ["bridge"])
    return []


@router.get("/runs/{run_id}/files/{name}")
def download(page_request: CurrentPage, run_id: str, name: str) -> Response:
    return file_response(page_request.context, run_id, name)


@router.post("/runs/{run_id}/cancel")
def cancel(page_request: CurrentPage, run_id: str) -> Response:
    run = runs.cancel_run(page_request.context, run_id)
    if run.finished:
        return page_request.done("The run is cancelled.")
    return page_request.done("Its worker is told to stop it.")
