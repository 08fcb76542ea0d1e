"""The API's routes for runs' questions, their journals, and standing approvals."""

from typing import Annotated

from fastapi import Body, Query, Response
from fastapi.responses import JSONResponse

from console.web.api.routing import RequestContext, api_router, same_as
from wakeline.model.approvals import StandingApproval
from wakeline.model.runs import Run
from wakeline.operations import questions, runs
from wakeline.operations.jobs import find_job
from wakeline.operations.timeline import TimelineEntry, timeline_of

router = api_router("runs")


@router.get("/questions", response_model=list[Run], openapi_extra=same_as("runs questions"))
def list_questions(context: RequestContext) -> Response:
    """The runs that wait for an answer, oldest first. The last of a run's `questions` is the open one."""
    return JSONResponse([run.public() for run in questions.waiting_runs(context)])


@router.post("/runs/{run_id}/approve", response_model=Run, openapi_extra=same_as("runs approve"))
def approve(
    context: RequestContext,
    run_id: str,
    always: Annotated[bool, Query(description="Also approve exactly this in later runs.")] = False,
) -> Response:
    """Give the question's id in place of the run's, to be sure that no later question is approved."""
    return JSONResponse(questions.approve(context, run_id, always=always).public())


@router.post("/runs/{run_id}/deny", response_model=Run, openapi_extra=same_as("runs deny"))
def deny(context: RequestContext, run_id: str) -> Response:
    return JSONResponse(questions.deny(context, run_id).public())


@router.post("/runs/{run_id}/answer", response_model=Run, openapi_extra=same_as("runs answer"))
def answer(context: RequestContext, run_id: str, text: Annotated[str, Body(embed=True)]) -> Response:
    """Answers an agent's own question, in words or with the number of a choice."""
    return JSONResponse(questions.answer(context, run_id, text).public())


@router.get(
    "/runs/{run_id}/journal", response_model=list[TimelineEntry], openapi_extra=same_as("runs journal")
)
def read_journal(context: RequestContext, run_id: str) -> Response:
    entries = timeline_of(context, runs.get_run(context, run_id))
    return JSONResponse([entry.model_dump(mode="json") for entry in entries])


@router.get("/approvals", response_model=list[StandingApproval], openapi_extra=same_as("cron approvals"))
def list_approvals(
    context: RequestContext,
    job: Annotated[str | None, Query(min_length=1, description="An id or a name.")] = None,
) -> Response:
    found = questions.standing_approvals(context, job and find_job(context, job).job.id)
    return JSONResponse([approval.model_dump(mode="json") for approval in found])


@router.delete(
    "/approvals/{approval_id}", response_model=StandingApproval, openapi_extra=same_as("cron withdraw")
)
def withdraw_approval(context: RequestContext, approval_id: str) -> Response:
    return JSONResponse(questions.withdraw_approval(context, approval_id).model_dump(mode="json"))
