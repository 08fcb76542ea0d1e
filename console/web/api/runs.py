"""The API's routes for `wakeline runs` and `wakeline outbox`."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.concurrency import run_in_threadpool

from console.web.api import schemas
from console.web.api.paging import PAGE_RESPONSES, Paged, page_response
from console.web.api.routing import api_router, same_as
from console.web.api.waiting import Wait, poll_run, wait_for_run
from console.web.downloads import file_response
from console.web.refusals import refusal
from console.web.scope import RequestContext
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.model.messages import Message
from wakeline.model.runs import Run
from wakeline.operations import alerts, outbox, runs
from wakeline.operations.context import Context
from wakeline.operations.following import OutputReader, by_stream
from wakeline.operations.paging import message_page, run_page

router = api_router("runs")
_JSON_LINES = "application/x-ndjson"


@router.get("/runs", response_model=list[Run], responses=PAGE_RESPONSES, openapi_extra=same_as("runs list"))
def list_runs(
    request: Request,
    context: RequestContext,
    window: Paged,
    job: Annotated[str | None, Query(min_length=1, description="An id or a name.")] = None,
    failed: Annotated[bool, Query(description="Only those that failed, timed out or were lost.")] = False,
) -> Response:
    """Runs and skips, newest first."""
    return page_response(request, run_page(context, window, job, failed), Run.public)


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
    follow: Annotated[bool, Query(description="Lines of {stream, text}, until the run ends.")] = False,
) -> Response:
    run = runs.get_run(context, run_id)
    if follow:
        return StreamingResponse(
            _output_lines(request, context, run), media_type=_JSON_LINES, headers={"X-Accel-Buffering": "no"}
        )
    return JSONResponse(by_stream(OutputReader(context).read(run, last=True)))


async def _output_lines(request: Request, context: Context, first: Run) -> AsyncIterator[bytes]:
    reader = OutputReader(context)
    try:
        async for run in poll_run(request, context, first):
            with suppress(StoreUnavailable):  # the next poll waits for Redis to return
                for chunk in await run_in_threadpool(reader.read, run, last=run.finished):
                    if chunk.text:
                        yield chunk.model_dump_json().encode() + b"\n"
                if run.finished:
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
