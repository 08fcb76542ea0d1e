"""The Runs page, with its search, and the page of one run, with its downloads and its Cancel button."""

from itertools import groupby

from starlette.responses import Response, StreamingResponse

from console.web.downloads import file_response, in_parts
from console.web.pages.page_request import PageRequest
from console.web.pages.paging import ListPage, page_of_runs
from console.web.pages.routing import PageRouter
from wakeline.common.errors import BadInput, NotFound
from wakeline.model.question_words import always_label
from wakeline.model.runs import Chunk, Run
from wakeline.operations import alerts, runs
from wakeline.operations.context import Context
from wakeline.operations.following import OutputReader
from wakeline.operations.log_lines import stamped
from wakeline.operations.searching import SearchQuery, search
from wakeline.operations.status import missing_service_warnings
from wakeline.operations.timeline import timeline_of
from wakeline.store.dashboard_queries import JobRow

router = PageRouter()
_RUNS_PER_PAGE = 50
_MAX_JOB_CHOICES = 500
_SEARCH_SECONDS = 10
_MAX_LIVE_CHARACTERS = 256 * 1024


@router.get("/runs")
def list_runs(page_request: PageRequest) -> Response:
    failed = page_request.query("show") == "failed"
    job = page_request.query("job") or None
    values: dict[str, object] = {
        "failed": failed,
        "job_choices": _job_choices(page_request),
        "runs": [],
        "found": None,
    }
    try:
        if page_request.query("text"):
            cursor = page_request.query("cursor") or None
            query = SearchQuery(page_request.query("text"), job, failed=failed, cursor=cursor)
            values["found"] = search(page_request.context, query, _SEARCH_SECONDS)
        else:
            values["runs"], values["page"] = _page_of_runs(page_request, job, failed)
    except (BadInput, NotFound) as error:
        return page_request.page(
            "runs.html", 404 if isinstance(error, NotFound) else 422, error=error, **values
        )
    return page_request.page("runs.html", 200, error=None, **values)


def _page_of_runs(page_request: PageRequest, job: str | None, failed: bool) -> tuple[list[Run], ListPage]:
    if job is None:
        return page_of_runs(page_request, "failed_runs" if failed else "runs", _RUNS_PER_PAGE)
    # The job's id is taken from its newest run, because a removed job still has its history.
    newest = runs.list_runs(page_request.context, job, 1)
    job_id = newest[0].job_id if newest else job
    if not failed:
        return page_of_runs(page_request, "job_runs", _RUNS_PER_PAGE, job_id)
    queries = page_request.context.store.dashboard_queries
    ids = queries.failed_run_ids(page_request.profile, job_id)
    page = ListPage.of(page_request, len(ids), _RUNS_PER_PAGE)
    return queries.listed(page_request.profile, page.cut(ids)), page


def _job_choices(page_request: PageRequest) -> list[JobRow]:
    """The jobs that the filter suggests. Where there are very many, it suggests none, and takes what is typed."""
    store = page_request.context.store
    if store.jobs.count(page_request.profile) > _MAX_JOB_CHOICES:
        return []
    return store.dashboard_queries.job_rows(page_request.profile)


@router.get("/runs/{run_id}")
def show_run(page_request: PageRequest, run_id: str) -> Response:
    store = page_request.context.store
    run = runs.get_run(page_request.context, run_id)
    text = page_request.query("text")
    return page_request.page(
        "run.html",
        run=run,
        chunks=_live_output(page_request.context, run),
        earlier_runs=store.runs.get_many(page_request.profile, _earlier_run_ids(run)),
        found=search(page_request.context, SearchQuery(text, run_id=run.id)) if text else None,
        lateness=_lateness(run),
        timeline=timeline_of(page_request.context, run),
        always_label=always_label(run),
        stored=store.jobs.get(page_request.profile, run.job_id),
        obstacles=_obstacles(page_request.context, run),
    )


def _live_output(context: Context, run: Run) -> list[Chunk]:
    """A running or lost run has no result, so its page shows the end of what its worker has sent."""
    if run.status not in ("running", "lost"):
        return []
    chunks: list[Chunk] = []
    room = _MAX_LIVE_CHARACTERS
    for _, attempt, chunk in reversed(context.store.runs.chunks(run.profile, run.id)):
        if attempt == run.attempt and room > 0:
            chunks.insert(0, chunk)
            room -= len(chunk.text)
    # A progress line is spread over many chunks.
    return [
        Chunk(stream=stream, text="".join(chunk.text for chunk in alike))
        for stream, alike in groupby(chunks, lambda chunk: chunk.stream)
    ]


def _earlier_run_ids(run: Run) -> list[str]:
    return list(dict.fromkeys(filter(None, [run.started_by, *run.inputs.values()])))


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
def download(page_request: PageRequest, run_id: str, name: str) -> Response:
    return file_response(page_request.context, run_id, name)


@router.post("/runs/{run_id}/retry")
def retry(page_request: PageRequest, run_id: str) -> Response:
    context = page_request.context
    run = alerts.retry(context, runs.get_run(context, run_id)).run
    return page_request.done(to=page_request.url("runs", run.id))


@router.get("/runs/{run_id}/log")
def download_log(page_request: PageRequest, run_id: str) -> Response:
    """All of the output as text, with the time and the stream of each line."""
    run = runs.get_run(page_request.context, run_id)
    lines = stamped(OutputReader(page_request.context).read(run, last=True))
    headers = {"Content-Disposition": f"attachment; filename={run.id}.log"}
    return StreamingResponse(
        in_parts(text.encode() for text in lines), media_type="text/plain", headers=headers
    )


@router.post("/runs/{run_id}/cancel")
def cancel(page_request: PageRequest, run_id: str) -> Response:
    run = runs.cancel_run(page_request.context, run_id)
    if run.finished:
        return page_request.done("The run is cancelled.")
    return page_request.done("Its worker is told to stop it.")
