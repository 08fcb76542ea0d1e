"""The API's routes for `wakeline runs` and `wakeline outbox`."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.concurrency import iterate_in_threadpool

from console.web.api import schemas
from console.web.api.paging import PAGE_RESPONSES, Paged, page_response, streamed_page_response
from console.web.api.routing import RequestContext, api_router, same_as
from console.web.api.waiting import Wait, poll_run, wait_for_run
from console.web.downloads import file_response
from console.web.refusals import refusal
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.model.messages import Message
from wakeline.model.runs import Run
from wakeline.operations import alerts, outbox, runs
from wakeline.operations.context import Context
from wakeline.operations.following import OutputReader, json_line, kept_output
from wakeline.operations.paging import in_full, message_page, run_page
from wakeline.operations.searching import Findings, SearchQuery, search
from wakeline.runtime.run_files import NoBeat

router = api_router("runs")
_JSON_LINES = "application/x-ndjson"


@router.get("/runs", response_model=list[Run], responses=PAGE_RESPONSES, openapi_extra=same_as("runs list"))
def list_runs(
    request: Request,
    context: RequestContext,
    window: Paged,
    job: Annotated[str | None, Query(min_length=1, description="An id or a name.")] = None,
    failed: Annotated[bool, Query(description="Only those that failed, timed out or were lost.")] = False,
    output: Annotated[bool, Query(description="False leaves out `stdout`, `stderr` and `output`.")] = True,
) -> Response:
    """Runs and skips, newest first."""
    page = run_page(context, window, job, failed)
    return streamed_page_response(request, page, in_full(context, page.items, output=output))


@router.get("/runs/search", response_model=Findings, openapi_extra=same_as("runs search"))
def search_runs(
    context: RequestContext,
    text: Annotated[str, Query(description="A part of a line, in upper or lower case. It is not a pattern.")],
    job: Annotated[str | None, Query(min_length=1, description="An id or a name.")] = None,
    run: Annotated[str | None, Query(min_length=1, description="Only this run.")] = None,
    failed: Annotated[bool, Query(description="Only runs that failed, timed out or were lost.")] = False,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> Response:
    """The lines of runs' output that hold the text, newest run first."""
    return JSONResponse(search(context, SearchQuery(text, job, run, failed, limit)).model_dump(mode="json"))


@router.get("/runs/{run_id}", response_model=Run, openapi_extra=same_as("runs show"))
async def show_run(request: Request, context: RequestContext, run_id: str, wait: Wait = 0) -> Response:
    run = await wait_for_run(request, context, run_id, wait)
    return JSONResponse(run.public())


@router.get(
    "/runs/{run_id}/logs",
    response_model=schemas.Logs,
    responses={200: {"content": {_JSON_LINES: {}}}},
    openapi_extra=same_as("runs logs"),
)
def run_logs(
    request: Request,
    context: RequestContext,
    run_id: str,
    follow: Annotated[
        bool, Query(description="All of it, in lines of {stream, text}, until the run ends.")
    ] = False,
    times: Annotated[bool, Query(description="All of it so far, in lines of {stream, text, at}.")] = False,
) -> Response:
    run = runs.get_run(context, run_id)
    if not (follow or times):
        return JSONResponse(kept_output(context, run))
    lines = _output_lines(request, context, run, follow, times)
    return StreamingResponse(lines, media_type=_JSON_LINES, headers={"X-Accel-Buffering": "no"})


async def _output_lines(
    request: Request, context: Context, first: Run, follow: bool, times: bool
) -> AsyncIterator[bytes]:
    reader = OutputReader(context)
    try:
        async for run in poll_run(request, context, first):
            last = run.finished or not follow
            try:
                async for piece in iterate_in_threadpool(reader.read(run, last=last)):
                    if piece.text:
                        yield json_line(piece, times=times).encode()
            except StoreUnavailable as error:
                if last and isinstance(error, NoBeat):
                    raise
                continue  # the next poll waits for Redis to return
            if last:
                return
    except WakelineError as error:  # the HTTP status is already sent, so the error becomes the last line
        yield bytes(refusal(error).body) + b"\n"


@router.get(
    "/runs/{run_id}/files/{name}",
    response_class=Response,
    responses={200: {"content": {"*/*": {}}}},
    openapi_extra=same_as("runs download"),
)
def download_file(context: RequestContext, run_id: str, name: str) -> Response:
    """One of the files that the run lists in `files`."""
    return file_response(context, run_id, name)


@router.post("/runs/{run_id}/cancel", response_model=Run, openapi_extra=same_as("runs cancel"))
def cancel_run(context: RequestContext, run_id: str) -> Response:
    """A run that has started keeps the status `running` until its worker has stopped it."""
    return JSONResponse(runs.cancel_run(context, run_id).public())


@router.post("/runs/{run_id}/retry", response_model=Run, openapi_extra=same_as("runs retry"))
def retry(context: RequestContext, run_id: str) -> Response:
    """Repeats a failed run, with its items or what its watcher saw, and returns the new run."""
    return JSONResponse(alerts.retry(context, runs.get_run(context, run_id)).run.public())


@router.get(
    "/outbox",
    response_model=list[schemas.OutboxMessage],
    responses=PAGE_RESPONSES,
    openapi_extra=same_as("outbox list"),
)
def list_messages(
    request: Request, context: RequestContext, window: Paged, status: Literal["dead", "pending"] | None = None
) -> Response:
    """Dead messages, then waiting ones."""
    return page_response(request, message_page(context, window, status), Message.public)


@router.post(
    "/outbox/{message_id}/retry", response_model=schemas.MessageState, openapi_extra=same_as("outbox retry")
)
def retry_message(context: RequestContext, message_id: str) -> Response:
    """Sends a dead, held or delayed message now. Its job does not run again."""
    outbox.retry_message(context, message_id)
    return JSONResponse({"id": message_id, "status": "pending"})


@router.delete(
    "/outbox/{message_id}", response_model=schemas.MessageState, openapi_extra=same_as("outbox drop")
)
def drop_message(context: RequestContext, message_id: str) -> Response:
    outbox.drop_message(context, message_id)
    return JSONResponse({"id": message_id, "status": "dead"})
