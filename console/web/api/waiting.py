"""Lets a request wait for a run to end. A waiting request holds no thread, so many cannot starve /healthz."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Annotated, Any

import anyio
from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from console.web.scope import site_of
from wakeline.common.errors import StoreUnavailable
from wakeline.model.runs import Run
from wakeline.operations import runs
from wakeline.operations.context import Context
from wakeline.operations.following import POLL_SECONDS, RunEnd

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the run's end.")]
RUN_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The run has ended."},
    202: {"model": Run, "description": "The run is queued or running."},
}


async def poll_run(
    request: Request, context: Context, run: Run, seconds: float = float("inf")
) -> AsyncIterator[Run]:
    """Yields the run at once, and then its current state at each poll, until `seconds` have passed."""
    watching = runs.RunWatch(context, run.id)
    began = time.monotonic()
    yield run
    while time.monotonic() - began < seconds:
        await anyio.sleep(POLL_SECONDS)
        if site_of(request).stopping.is_set():
            raise StoreUnavailable("the server is stopping", "Ask again when it is back.")
        found = await run_in_threadpool(watching.look)
        if found:
            yield found


async def wait_for_run(request: Request, context: Context, run_id: str, seconds: float) -> Run:
    """The run as it is when it ends, when `seconds` have passed, or when the client disconnects."""
    run = await run_in_threadpool(runs.get_run, context, run_id)
    if not seconds:
        return run
    ending = RunEnd(context)
    # If Redis goes away, answer with the last known state. An error would invite the caller to start another run.
    with suppress(StoreUnavailable):
        async for current in poll_run(request, context, run, seconds):
            run = current
            if await run_in_threadpool(ending.has_come, run) or await request.is_disconnected():
                break
    return run


async def start_and_wait(
    request: Request, context: Context, start: Callable[[], str], seconds: float
) -> Response:
    """Calls `start`, which returns a run's id, and waits for that run. The status is 202 if it has not ended."""
    run_id = await run_in_threadpool(start)
    run = await wait_for_run(request, context, run_id, seconds)
    return JSONResponse(run.public(), 200 if run.finished else 202)
