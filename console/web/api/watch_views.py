"""The API's route for `wakeline cron check`."""

import anyio
from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from console.web.api.jobs import JobPath
from console.web.api.routing import RequestContext, api_router, same_as
from console.web.scope import site_of
from wakeline.common.errors import StoreUnavailable
from wakeline.model.watch_view import WatchView
from wakeline.operations import jobs, watch_views

router = api_router("jobs")


@router.post("/jobs/{job}/check", response_model=WatchView, openapi_extra=same_as("cron check"))
async def check_job(request: Request, context: RequestContext, job: JobPath) -> Response:
    """What the job's watcher sees now. It changes no baseline, and fires nothing. See the answer's `status`."""
    found = (await run_in_threadpool(jobs.find_job, context, job)).job
    view = await run_in_threadpool(watch_views.start_check, context, found)
    # It holds no thread while it waits, so that slow checks cannot starve /healthz.
    while view.status == "pending" and not await request.is_disconnected():
        await anyio.sleep(watch_views.POLL_SECONDS)
        if site_of(request).stopping.is_set():
            raise StoreUnavailable("the server is stopping", "Ask again when it is back.")
        view = await run_in_threadpool(watch_views.current_view, context, found, view.id)
    return JSONResponse(view.model_dump(mode="json"))
