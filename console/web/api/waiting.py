"""Waiting for a run. It holds no thread meanwhile, so many who wait cannot starve /healthz."""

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
STARTED: dict[int | str, dict[str, Any]] = {
    200: {"description": "The run has ended."},
    202: {"model": Run, "description": "The run is queued or running."},
}


async def watch(
    request: Request, context: Context, run: Run, seconds: float = float("inf")
) -> AsyncIterator[Run]:
    """The run, again and again for so long."""
    watching, began = runs.RunWatch(context, run.id), time.monotonic()
    yield run
    while time.monotonic() - began < seconds:
        await anyio.sleep(POLL_SECONDS)
        if site_of(request).stopping.is_set():
            raise StoreUnavailable("the server is stopping", "Ask again when it is back.")
        if found := await run_in_threadpool(watching.look):
            yield found


async def awaited(request: Request, context: Context, run_id: str, seconds: float) -> Run:
    run, ending = await run_in_threadpool(runs.get_run, context, run_id), RunEnd(context)
    # The run exists, and an error would invite the caller to start another.
    with suppress(StoreUnavailable):
        async for run in watch(request, context, run, seconds):  # noqa: B020
            if (
                not seconds
                or await run_in_threadpool(ending.has_come, run)
                or await request.is_disconnected()
            ):
                break
    return run


async def started(request: Request, context: Context, start: Callable[[], str], seconds: float) -> Response:
    run = await awaited(request, context, await run_in_threadpool(start), seconds)
    return JSONResponse(run.public(), 200 if run.finished else 202)
