"""/runs and /outbox."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.concurrency import run_in_threadpool

from console.web.api import shapes
from console.web.api.routing import PAGE, Paged, api_router, like, page_of
from console.web.api.waiting import Wait, awaited, watch
from console.web.refusals import refusal
from console.web.scope import Scope
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.model.messages import Message
from wakeline.model.runs import Run
from wakeline.operations import outbox, runs
from wakeline.operations.context import Context
from wakeline.operations.following import OutputReader, by_stream
from wakeline.operations.paging import message_page, run_page

router = api_router("runs")
_LINES = "application/x-ndjson"


@router.get("/runs", response_model=list[Run], responses=PAGE, openapi_extra=like("runs list"))
def list_runs(
    request: Request,
    context: Scope,
    window: Paged,
    job: Annotated[str | None, Query(min_length=1, description="An id or a name.")] = None,
    failed: Annotated[bool, Query(description="Only those that failed, timed out or were lost.")] = False,
) -> Response:
    """Runs and skips, newest first."""
    return page_of(request, run_page(context, window, job, failed), Run.public)


@router.get("/runs/{run_id}", response_model=Run, openapi_extra=like("runs show"))
async def show_run(request: Request, context: Scope, run_id: str, wait: Wait = 0) -> Response:
    return JSONResponse((await awaited(request, context, run_id, wait)).public())


@router.get(
    "/runs/{run_id}/logs",
    response_model=shapes.Logs,
    responses={200: {"content": {_LINES: {}}}},
    openapi_extra=like("runs logs"),
)
def run_logs(
    request: Request,
    context: Scope,
    run_id: str,
    follow: Annotated[bool, Query(description="Lines of {stream, text}, until the run ends.")] = False,
) -> Response:
    run = runs.get_run(context, run_id)
    if follow:
        return StreamingResponse(
            _lines(request, context, run), media_type=_LINES, headers={"X-Accel-Buffering": "no"}
        )
    return JSONResponse(by_stream(OutputReader(context).read(run, last=True)))


async def _lines(request: Request, context: Context, first: Run) -> AsyncIterator[bytes]:
    reader = OutputReader(context)
    try:
        async for run in watch(request, context, first):
            with suppress(StoreUnavailable):  # the next look waits it out
                for chunk in await run_in_threadpool(reader.read, run, last=run.finished):
                    if chunk.text:
                        yield chunk.model_dump_json().encode() + b"\n"
                if run.finished:
                    return
    except WakelineError as error:  # the status has gone out already
        yield bytes(refusal(error).body) + b"\n"


@router.post("/runs/{run_id}/cancel", response_model=Run, openapi_extra=like("runs cancel"))
def cancel_run(context: Scope, run_id: str) -> Response:
    """A running one is still `running` until its worker has stopped it."""
    return JSONResponse(runs.cancel_run(context, run_id).public())


@router.get(
    "/outbox", response_model=list[shapes.OutboxMessage], responses=PAGE, openapi_extra=like("outbox list")
)
def list_messages(
    request: Request, context: Scope, window: Paged, status: Literal["dead", "pending"] | None = None
) -> Response:
    """Dead messages, then waiting ones."""
    return page_of(request, message_page(context, window, status), Message.public)


@router.post(
    "/outbox/{message_id}/retry", response_model=shapes.MessageState, openapi_extra=like("outbox retry")
)
def retry_message(context: Scope, message_id: str) -> Response:
    """Sends a dead, held or delayed message now. Its job does not run again."""
    outbox.retry_message(context, message_id)
    return JSONResponse({"id": message_id, "status": "pending"})


@router.delete("/outbox/{message_id}", response_model=shapes.MessageState, openapi_extra=like("outbox drop"))
def drop_message(context: Scope, message_id: str) -> Response:
    outbox.drop_message(context, message_id)
    return JSONResponse({"id": message_id, "status": "dead"})
