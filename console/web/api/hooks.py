"""The API's route for `wakeline cron hook`."""

from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import JSONResponse

from console.web.api.jobs import JobPath
from console.web.api.routing import RequestContext, api_router, same_as
from wakeline.operations import hooks, jobs

router = api_router("jobs")


# It is a POST because the first call makes the URL, and because whoever gets the URL can start the job.
@router.post("/jobs/{job}/hook", response_model=hooks.HookAddress, openapi_extra=same_as("cron hook"))
def hook_address(
    context: RequestContext,
    job: JobPath,
    rotate: Annotated[bool, Query(description="Make a new URL. The old one stops working.")] = False,
) -> Response:
    """The secret URL of a job whose schedule is `hook` or `ping`."""
    address = hooks.hook_address(context, jobs.find_job(context, job).job, rotate=rotate)
    return JSONResponse(address.model_dump(mode="json"))
