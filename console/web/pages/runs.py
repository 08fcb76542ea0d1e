"""The list of runs, and one run."""

from fastapi import APIRouter, Response

from console.web.pages.page_request import CurrentPage
from console.web.pages.paging import page_of_runs
from wakeline.operations import runs
from wakeline.operations.status import idle_services

router = APIRouter()
_RUNS = 50


@router.get("/runs")
def list_runs(page_request: CurrentPage) -> Response:
    failed = page_request.query("show") == "failed"
    found, page = page_of_runs(page_request, "failed_runs" if failed else "runs", _RUNS)
    return page_request.page("runs.html", runs=found, page=page, failed=failed)


@router.get("/runs/{run_id}")
def show_run(page_request: CurrentPage, run_id: str) -> Response:
    store, run = page_request.context.store, runs.get_run(page_request.context, run_id)
    # A lost attempt has no result, so what it passed on is all there is.
    chunks = store.runs.chunks(page_request.profile, run.id) if run.status in ("running", "lost") else []
    first_start = run.earlier_attempts[0].started_at if run.earlier_attempts else run.started_at
    waits_for = (
        ["worker"] if run.status == "queued" else ["bridge"] if run.finished and not run.decided else []
    )
    return page_request.page(
        "run.html",
        run=run,
        chunks=[chunk for _, attempt, chunk in chunks if attempt == run.attempt],
        lateness=first_start and max(first_start.timestamp() - run.scheduled_at.timestamp(), 0),
        stored=store.jobs.get(page_request.profile, run.job_id),
        obstacles=idle_services(page_request.context, run.job.queue, waits_for) if waits_for else [],
    )


@router.post("/runs/{run_id}/cancel")
def cancel(page_request: CurrentPage, run_id: str) -> Response:
    run = runs.cancel_run(page_request.context, run_id)
    return page_request.done("The run is cancelled." if run.finished else "Its worker is told to stop it.")
