"""The list of runs, and one run."""

from fastapi import APIRouter, Response

from console.web.pages.paging import page_of_runs
from console.web.pages.visit import Visiting
from wakeline.operations import runs
from wakeline.operations.status import idle_services

router = APIRouter()
_RUNS = 50


@router.get("/runs")
def list_runs(visit: Visiting) -> Response:
    failed = visit.query("show") == "failed"
    found, page = page_of_runs(visit, "failed_runs" if failed else "runs", _RUNS)
    return visit.page("runs.html", runs=found, page=page, failed=failed)


@router.get("/runs/{run_id}")
def show_run(visit: Visiting, run_id: str) -> Response:
    store, run = visit.context.store, runs.get_run(visit.context, run_id)
    # A lost attempt has no result, so what it passed on is all there is.
    chunks = store.runs.chunks(visit.profile, run.id) if run.status in ("running", "lost") else []
    first_start = run.earlier_attempts[0].started_at if run.earlier_attempts else run.started_at
    waits_for = (
        ["worker"] if run.status == "queued" else ["bridge"] if run.finished and not run.decided else []
    )
    return visit.page(
        "run.html",
        run=run,
        chunks=[chunk for _, attempt, chunk in chunks if attempt == run.attempt],
        lateness=first_start and max(first_start.timestamp() - run.scheduled_at.timestamp(), 0),
        stored=store.jobs.get(visit.profile, run.job_id),
        obstacles=idle_services(visit.context, run.job.queue, waits_for) if waits_for else [],
    )


@router.post("/runs/{run_id}/cancel")
def cancel(visit: Visiting, run_id: str) -> Response:
    run = runs.cancel_run(visit.context, run_id)
    return visit.done("The run is cancelled." if run.finished else "Its worker is told to stop it.")
