"""/jobs, and the other routes of `wakeline cron`."""

from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request, Response
from fastapi.responses import JSONResponse

from console.moving_in.importers.formats import Format
from console.moving_in.importers.importing import import_text
from console.web.api import shapes
from console.web.api.job_entry import JobEntry
from console.web.api.routing import BODY, PAGE, PREFIX, Paged, api_router, body_text, like, page_of, text_body
from console.web.api.waiting import STARTED, Wait, started
from console.web.guards import LARGER_BODIES
from console.web.scope import Scope
from wakeline.common.documents import MAX_BYTES
from wakeline.common.errors import BadInput
from wakeline.common.fields import Fields, Flag, named_fields, validated
from wakeline.model.entries import Entry
from wakeline.model.jobs import State, StoredJob
from wakeline.model.kinds import Kind
from wakeline.model.messages import digest
from wakeline.model.runs import Run
from wakeline.operations import jobs, runs
from wakeline.operations.paging import job_page
from wakeline.operations.receipts import receipt
from wakeline.operations.times import MAX_TIMES, times_of
from wakeline.schedules import parse_zone

router = api_router("jobs")
LARGER_BODIES[f"{PREFIX}/import"] = MAX_BYTES
JobPath = Annotated[str, Path(description="An id, or a unique name without a slash.")]


class _EnabledField(Fields):
    enabled: Flag | None = None


def _enabled(entry: Entry) -> bool | None:
    return validated(_EnabledField, {"enabled": named_fields(entry).get("enabled")}).enabled


@router.get("/jobs", response_model=list[shapes.JobResponse], responses=PAGE, openapi_extra=like("cron list"))
def list_jobs(
    request: Request, context: Scope, window: Paged, state: State | None = None, kind: Kind | None = None
) -> Response:
    """Oldest first, paused and completed ones too."""
    return page_of(request, job_page(context, window, state, kind), StoredJob.public)


@router.post("/jobs", status_code=201, response_model=shapes.SavedJob, openapi_extra=like("cron create"))
def create_job(context: Scope, entry: JobEntry) -> Response:
    """The body is a job as a job file has it. Give it an `id`, and a repeated request makes no second job."""
    return JSONResponse(
        receipt(context, jobs.create_job(context, entry, paused=_enabled(entry) is False)), 201
    )


@router.get("/jobs/{job}", response_model=shapes.JobResponse, openapi_extra=like("cron show"))
def show_job(context: Scope, job: JobPath) -> Response:
    return JSONResponse(jobs.find_job(context, job).public())


@router.patch("/jobs/{job}", response_model=shapes.SavedJob, openapi_extra=like("cron update"))
def update_job(context: Scope, job: JobPath, changes: JobEntry) -> Response:
    """Changes the given fields. A null puts a field back to its default, or removes a variable of `env`."""
    enabled, fields = _enabled(changes), named_fields(changes)
    fields.pop("enabled", None)
    if not fields and enabled is None:
        raise BadInput("nothing to change was given", 'Send a field, such as {"schedule": "every 2h"}.')
    stored = jobs.update_job(context, job, fields) if fields else jobs.find_job(context, job)
    if enabled is not None and enabled == (stored.state == "paused"):
        stored = jobs.set_paused(context, stored.job.id, not enabled)
    return JSONResponse(receipt(context, stored))


@router.delete("/jobs/{job}", response_model=shapes.JobResponse, openapi_extra=like("cron remove"))
def remove_job(context: Scope, job: JobPath) -> Response:
    """Its queued runs are cancelled, and its history stays."""
    return JSONResponse(jobs.remove_job(context, job).public())


@router.post("/jobs/{job}/pause", response_model=shapes.JobResponse, openapi_extra=like("cron pause"))
def pause_job(context: Scope, job: JobPath) -> Response:
    return JSONResponse(jobs.set_paused(context, job, True).public())


@router.post("/jobs/{job}/resume", response_model=shapes.JobResponse, openapi_extra=like("cron resume"))
def resume_job(context: Scope, job: JobPath) -> Response:
    return JSONResponse(jobs.set_paused(context, job, False).public())


@router.post(
    "/jobs/{job}/repair", response_model=shapes.JobResponse | None, openapi_extra=like("cron repair")
)
def repair_job(context: Scope, job: JobPath) -> Response:
    """Puts it back into the indexes, and frees a lock that no run holds. For a chat's turns the answer is null."""
    stored = jobs.repair_job(context, job)
    return JSONResponse(stored and stored.public())


@router.post("/jobs/{job}/run", response_model=Run, responses=STARTED, openapi_extra=like("cron run"))
async def run_job(
    request: Request,
    context: Scope,
    job: JobPath,
    wait: Wait = 0,
    idempotency_key: Annotated[
        str | None, Header(description="A repeat with the same key adds no run.")
    ] = None,
) -> Response:
    """Adds an extra run now. The schedule does not move."""

    def start() -> str:
        job_id = jobs.find_job(context, job).job.id
        run_id = digest("by hand", job_id, idempotency_key)[:16] if idempotency_key else None
        return runs.run_now(context, job_id, run_id).run.id

    return await started(request, context, start, wait)


@router.get("/next-times", response_model=list[str], openapi_extra=like("cron next"))
def next_times(
    context: Scope,
    schedule: Annotated[str, Query(examples=["0 9 * * 1-5"])],
    tz: Annotated[str | None, Query(description="Default: the profile's zone.")] = None,
    after: Annotated[str | None, Query(description="Default: now.")] = None,
    count: Annotated[int, Query(ge=1, le=MAX_TIMES)] = 5,
) -> Response:
    """When a schedule would fire."""
    return JSONResponse(times_of(context, schedule, tz, after, count))


@router.post(
    "/import",
    response_model=shapes.Import,
    openapi_extra=like("cron import", requestBody=text_body("A job file or a crontab, of up to 8 MiB.")),
)
def import_file(
    context: Scope,
    text: Annotated[str, Depends(body_text)],
    dry_run: Annotated[bool, Query(description="Check and show, but store nothing.")] = False,
    tz: Annotated[str | None, Query(description="For jobs that name no zone.")] = None,
    form: Annotated[Format | None, Query(alias="format", description="Default: told by the content.")] = None,
) -> Response:
    """Creates or updates the jobs of a file. An entry that is refused is in `problems`, and stops no other.

    It never lets jobs onto the host, as the command's --allow-host does: the token cannot widen the sandbox.
    """
    zone = parse_zone(tz) if tz is not None else None
    return JSONResponse(import_text(context, text, BODY, zone=zone, dry_run=dry_run, form=form).public())


@router.get("/export", response_model=shapes.Export, openapi_extra=like("cron export"))
def export_file(context: Scope) -> Response:
    """All jobs, as a file that /import reads."""
    return JSONResponse(jobs.export_jobs(context))
