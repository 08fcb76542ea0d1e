"""The API's route for `wakeline cron apply`."""

from typing import Annotated

from fastapi import Depends, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from console.moving_in.importers.formats import own_entries
from console.web.api.job_history import DifferenceResponse
from console.web.api.routing import BODY, PREFIX, RequestContext, api_router, body_text, same_as, text_body
from console.web.guards import MAX_BODY_BYTES_BY_PATH
from wakeline.common.documents import MAX_BYTES
from wakeline.operations.applying import Outcome, apply_jobs
from wakeline.operations.imports import ImportProblem

router = api_router("jobs")
MAX_BODY_BYTES_BY_PATH[f"{PREFIX}/apply"] = MAX_BYTES


class PlannedJobResponse(BaseModel):
    id: str
    name: str
    change: Outcome = Field(description="`kept`: it has left the file, and `prune` would remove it.")
    differences: list[DifferenceResponse]


class ApplyResponse(BaseModel):
    name: str
    applied: bool = Field(description="False after a dry run, and if a problem is an error.")
    jobs: list[PlannedJobResponse]
    problems: list[ImportProblem]


@router.post(
    "/apply",
    response_model=ApplyResponse,
    openapi_extra=same_as("cron apply", requestBody=text_body("A job file, of up to 8 MiB.")),
)
def apply_file(
    context: RequestContext,
    text: Annotated[str, Depends(body_text)],
    name: Annotated[str, Query(description="What its jobs remember the file by.")],
    dry_run: Annotated[bool, Query(description="Show the changes, but make none.")] = False,
    prune: Annotated[
        bool, Query(description="Remove the jobs that the file made and no longer has.")
    ] = False,
    adopt: Annotated[bool, Query(description="Count the listed jobs as made by this file.")] = False,
) -> Response:
    """Makes the jobs match a file, wholly or not at all."""
    report = apply_jobs(
        context, own_entries(text, BODY), BODY, name, dry_run=dry_run, prune=prune, adopt=adopt
    )
    return JSONResponse(report.public())
