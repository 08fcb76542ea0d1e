"""The API's routes for `wakeline cron history` and `cron undo`."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from console.web.api.jobs import JobPath
from console.web.api.routing import RequestContext, api_router, same_as
from console.web.api.schemas import SavedJob
from wakeline.model.job_changes import ChangeAction, Via
from wakeline.operations import job_history
from wakeline.operations.undo import undo

router = api_router("jobs")


class AuthorResponse(BaseModel):
    via: Via
    user: str | None = Field(description="The name of a chat's user.")
    chat: str | None
    file: str | None
    job_id: str | None = Field(description="The job whose run made the change.")
    run_id: str | None


class DifferenceResponse(BaseModel):
    """The values are text, with secrets masked. They are equal if they differ only in what is not shown."""

    field: str
    before: str | None
    after: str | None


class ChangeResponse(BaseModel):
    number: int
    at: datetime
    action: ChangeAction
    by: AuthorResponse
    undoes: int | None = Field(description="The change that this one took back.")
    back_to_before: int | None = Field(description="The change that this undo named with `before`.")
    undone_by: int | None
    differences: list[DifferenceResponse]


class UndoneJob(SavedJob):
    back_to_before: int = Field(description="The job is as it was before this change.")
    differences: list[DifferenceResponse]


class ForgottenChanges(BaseModel):
    id: str
    forgotten: int


class RemovedJobResponse(BaseModel):
    id: str
    name: str
    at: datetime
    by: AuthorResponse


@router.get("/jobs/{job}/history", response_model=list[ChangeResponse], openapi_extra=same_as("cron history"))
def list_changes(context: RequestContext, job: JobPath) -> Response:
    """The kept changes of a job, also of a removed one, newest first."""
    changes = job_history.changes_of(context, job_history.id_with_history(context, job))
    return JSONResponse([shown.public(context) for shown in changes])


@router.delete("/jobs/{job}/history", response_model=ForgottenChanges, openapi_extra=same_as("cron history"))
def forget_changes(context: RequestContext, job: JobPath) -> Response:
    """Deletes the job's changes for good, with its old values."""
    job_id = job_history.id_with_history(context, job)
    return JSONResponse({"id": job_id, "forgotten": job_history.forget_changes(context, job_id)})


@router.get("/removed-jobs", response_model=list[RemovedJobResponse], openapi_extra=same_as("cron history"))
def list_removed_jobs(context: RequestContext) -> Response:
    """The removed jobs whose changes are still kept, the last removed first."""
    return JSONResponse(job_history.removed_jobs(context))


@router.post("/jobs/{job}/undo", response_model=UndoneJob, openapi_extra=same_as("cron undo"))
def undo_change(
    context: RequestContext,
    job: JobPath,
    before: Annotated[
        int | None, Query(description="Give the job the fields that it had before this change.")
    ] = None,
    latest: Annotated[
        int | None,
        Query(description="Refuse unless this is the newest change, so that a repeat undoes nothing more."),
    ] = None,
) -> Response:
    """Takes back the job's last change, or its removal. Each further undo goes one change further back."""
    undone = undo(context, job_history.id_with_history(context, job), before=before, latest=latest)
    return JSONResponse(undone.public(context))
