"""The API's routes for `wakeline cron`: /jobs, /pause-all, /resume-all, /next-times, /import and /export."""

import json
from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from console.moving_in.importers.formats import Format
from console.moving_in.importers.importing import import_text
from console.web.api import schemas
from console.web.api.job_entry import JobEntry
from console.web.api.paging import PAGE_RESPONSES, Paged, page_response
from console.web.api.request_body import RequestBody
from console.web.api.routing import BODY, PREFIX, RequestContext, api_router, body_text, same_as, text_body
from console.web.api.waiting import RUN_RESPONSES, Wait, start_and_wait
from console.web.guards import MAX_BODY_BYTES_BY_PATH
from console.web.hiding import shown_to
from wakeline.common.documents import MAX_BYTES
from wakeline.common.errors import BadInput
from wakeline.common.fields import Fields, Flag, named_fields, validated
from wakeline.model.entries import Entry
from wakeline.model.jobs import State, StoredJob
from wakeline.model.kinds import Kind
from wakeline.model.messages import digest
from wakeline.model.runs import Run
from wakeline.operations import alerts, jobs, pauses, runs, tags, tries, watch_views
from wakeline.operations.paging import job_page
from wakeline.operations.receipts import receipt
from wakeline.operations.times import MAX_TIMES, times_of
from wakeline.schedules import parse_zone

router = api_router("jobs")
MAX_BODY_BYTES_BY_PATH[f"{PREFIX}/import"] = MAX_BYTES
JobPath = Annotated[str, Path(description="An id, or a unique name without a slash.")]
Check = Annotated[bool, Query(description="Whether to wait for what a new watcher sees, given as `check`.")]
PauseEnd = Annotated[
    str | None, Query(description="When the pause ends by itself.", examples=["2h", "06:00"])
]
Tag = Annotated[str | None, Query(description="Only the jobs with this tag. One that no job has is a 404.")]
MuteEnd = Annotated[
    str | None, Query(description="When the mute ends. Default: in a day.", examples=["2h", "06:00"])
]


class _EnabledField(Fields):
    enabled: Flag | None = None


def _enabled(entry: Entry) -> bool | None:
    """The entry's `enabled` field, or None if it has none."""
    return validated(_EnabledField, {"enabled": named_fields(entry).get("enabled")}).enabled


def _refuse_pause_end(entry: Entry, stored: StoredJob | None = None) -> None:
    """A body cannot set `paused_until`. It may repeat the job's own, as a job that was read and sent back does."""
    given = named_fields(entry).get("paused_until")
    if given and (stored is None or given != stored.public()["paused_until"]):
        raise BadInput("it cannot be set here", "Use POST /jobs/ID/pause?until=WHEN.", field="paused_until")


@router.get(
    "/jobs",
    response_model=list[schemas.JobResponse],
    responses=PAGE_RESPONSES,
    openapi_extra=same_as("cron list"),
)
def list_jobs(
    request: Request,
    context: RequestContext,
    window: Paged,
    state: State | None = None,
    kind: Kind | None = None,
    tag: Tag = None,
) -> Response:
    """Oldest first, paused and completed ones too."""
    if tag is not None:
        tag = tags.known_tag(context, tag)
    page = job_page(context, window, state, kind, tag=tag)
    return page_response(request, page, lambda stored: shown_to(request, stored).public())


@router.post("/jobs", status_code=201, response_model=schemas.SavedJob, openapi_extra=same_as("cron create"))
def create_job(context: RequestContext, entry: JobEntry, check: Check = True) -> Response:
    """The body is a job as a job file has it. Give it an `id`, and a repeated request makes no second job."""
    _refuse_pause_end(entry)
    stored = jobs.create_job(context, entry, paused=_enabled(entry) is False)
    view = watch_views.view_of_saved(context, stored) if check else None
    return JSONResponse(receipt(context, stored, view), 201)


@router.get("/jobs/{job}", response_model=schemas.JobResponse, openapi_extra=same_as("cron show"))
def show_job(request: Request, context: RequestContext, job: JobPath) -> Response:
    return JSONResponse(shown_to(request, jobs.find_job(context, job)).public())


@router.patch("/jobs/{job}", response_model=schemas.SavedJob, openapi_extra=same_as("cron update"))
def update_job(context: RequestContext, job: JobPath, changes: JobEntry, check: Check = True) -> Response:
    """Changes the given fields. A null puts a field back to its default, or removes a variable of `env`."""
    enabled = _enabled(changes)
    fields = named_fields(changes)
    fields.pop("enabled", None)
    if not fields and enabled is None:
        raise BadInput("nothing to change was given", 'Send a field, such as {"schedule": "every 2h"}.')
    stored = jobs.find_job(context, job)
    _refuse_pause_end(changes, stored)
    if fields:
        stored = jobs.update_job(context, job, fields)
    is_paused = stored.state == "paused"
    if enabled is True and is_paused:
        stored = jobs.set_paused(context, stored.job.id, False)
    elif enabled is False and not is_paused:
        stored = jobs.set_paused(context, stored.job.id, True)
    view = watch_views.view_of_saved(context, stored) if check and "schedule" in fields else None
    return JSONResponse(receipt(context, stored, view))


@router.delete("/jobs/{job}", response_model=schemas.JobResponse, openapi_extra=same_as("cron remove"))
def remove_job(context: RequestContext, job: JobPath) -> Response:
    """Its queued runs are cancelled, and its history stays."""
    return JSONResponse(jobs.remove_job(context, job).public())


@router.post("/jobs/{job}/pause", response_model=schemas.JobResponse, openapi_extra=same_as("cron pause"))
def pause_job(context: RequestContext, job: JobPath, until: PauseEnd = None) -> Response:
    found = jobs.find_job(context, job).job
    end = pauses.read_pause_end(context, until, found.zone)
    return JSONResponse(jobs.set_paused(context, found.id, True, end).public())


@router.post("/jobs/{job}/mute", response_model=schemas.JobResponse, openapi_extra=same_as("cron mute"))
def mute_job(context: RequestContext, job: JobPath, until: MuteEnd = None) -> Response:
    return JSONResponse(alerts.mute(context, job, until).public())


@router.post("/jobs/{job}/unmute", response_model=schemas.JobResponse, openapi_extra=same_as("cron unmute"))
def unmute_job(context: RequestContext, job: JobPath) -> Response:
    return JSONResponse(alerts.unmute(context, job).public())


@router.post("/jobs/{job}/resume", response_model=schemas.JobResponse, openapi_extra=same_as("cron resume"))
def resume_job(context: RequestContext, job: JobPath) -> Response:
    return JSONResponse(jobs.set_paused(context, job, False).public())


@router.post("/pause-all", response_model=list[schemas.JobResponse], openapi_extra=same_as("cron pause"))
def pause_all_jobs(context: RequestContext, until: PauseEnd = None, tag: Tag = None) -> Response:
    """Pauses all jobs of the profile, and answers with those that this pause holds."""
    end = pauses.read_pause_end(context, until)
    held = pauses.pause_all(context, end) if tag is None else tags.pause_tagged(context, tag, end)
    return JSONResponse([stored.public() for stored in held])


@router.post("/resume-all", response_model=list[schemas.JobResponse], openapi_extra=same_as("cron resume"))
def resume_all_jobs(context: RequestContext, tag: Tag = None) -> Response:
    """Ends the pause that /pause-all began, and no other. With `tag`, it resumes each paused job that has it."""
    resumed = pauses.resume_all(context) if tag is None else tags.resume_tagged(context, tag)
    return JSONResponse([stored.public() for stored in resumed])


@router.post(
    "/jobs/{job}/repair", response_model=schemas.JobResponse | None, openapi_extra=same_as("cron repair")
)
def repair_job(context: RequestContext, job: JobPath) -> Response:
    """Puts the job back into the indexes, and frees its overlap lock if no run holds it.

    The answer is null when the id is that of a chat's turns, which have no stored job.
    """
    stored = jobs.repair_job(context, job)
    if stored is None:
        return JSONResponse(None)
    return JSONResponse(stored.public())


class RunBody(RequestBody):
    params: dict[str, Any] = Field({}, description="Values for the job's `params`, by name.")


@router.post(
    "/jobs/{job}/run", response_model=Run, responses=RUN_RESPONSES, openapi_extra=same_as("cron run")
)
async def run_job(
    request: Request,
    context: RequestContext,
    job: JobPath,
    body: RunBody | None = None,
    wait: Wait = 0,
    idempotency_key: Annotated[
        str | None, Header(description="A repeat with the same key adds no run.")
    ] = None,
) -> Response:
    """Adds an extra run now. The schedule does not move."""

    def start() -> str:
        job_id = jobs.find_job(context, job).job.id
        run_id = None
        if idempotency_key:
            run_id = digest("by hand", job_id, idempotency_key)[:16]
        return runs.run_now(context, job_id, run_id, (body or RunBody()).params).run.id

    return await start_and_wait(request, context, start, wait)


@router.post("/jobs/{job}/retry", response_model=list[Run], openapi_extra=same_as("cron retry"))
def retry_job(context: RequestContext, job: JobPath) -> Response:
    """Repeats each run whose items are still to be done, or else the job's last failed run."""
    return JSONResponse([started.run.public() for started in alerts.retry_job(context, job)])


class TryBody(RunBody):
    prompt: str | None = Field(None, description="In place of the job's prompt or note, for this try only.")
    change: str | None = Field(None, description="What the job's watcher is to have seen.")


@router.post(
    "/jobs/{job}/try", response_model=Run, responses=RUN_RESPONSES, openapi_extra=same_as("cron try")
)
async def try_job(
    request: Request, context: RequestContext, job: JobPath, body: TryBody | None = None, wait: Wait = 0
) -> Response:
    """Runs the job once, and sends nothing. Its commands and tools really run. See the run's `would_send`."""
    given = body or TryBody()

    def start() -> str:
        return tries.start_try(context, job, given.prompt, given.change, given.params).run.id

    return await start_and_wait(request, context, start, wait)


@router.get("/next-times", response_model=list[str], openapi_extra=same_as("cron next"))
def next_times(
    context: RequestContext,
    schedule: Annotated[str, Query(examples=["0 9 * * 1-5"])],
    tz: Annotated[str | None, Query(description="Default: the profile's zone.")] = None,
    after: Annotated[str | None, Query(description="Default: now.")] = None,
    count: Annotated[int, Query(ge=1, le=MAX_TIMES)] = 5,
) -> Response:
    """When a schedule would fire. If it is probably not meant, the header `Wakeline-Warnings` has a JSON list."""
    found = times_of(context, schedule, tz, after, count)
    headers = {"Wakeline-Warnings": json.dumps(found.warnings)} if found.warnings else None
    return JSONResponse(found.times, headers=headers)


@router.post(
    "/import",
    response_model=schemas.Import,
    openapi_extra=same_as("cron import", requestBody=text_body("A job file or a crontab, of up to 8 MiB.")),
)
def import_file(
    context: RequestContext,
    text: Annotated[str, Depends(body_text)],
    dry_run: Annotated[bool, Query(description="Check and show, but store nothing.")] = False,
    tz: Annotated[str | None, Query(description="For jobs that name no zone.")] = None,
    form: Annotated[Format | None, Query(alias="format", description="Default: told by the content.")] = None,
) -> Response:
    """Creates or updates the jobs of a file. An entry that is refused is in `problems`, and stops no other.

    Unlike `cron import --allow-host`, it never allows jobs on the host, so the token cannot widen the sandbox.
    """
    zone = parse_zone(tz) if tz is not None else None
    return JSONResponse(import_text(context, text, BODY, zone=zone, dry_run=dry_run, form=form).public())


@router.get("/export", response_model=schemas.Export, openapi_extra=same_as("cron export"))
def export_file(context: RequestContext) -> Response:
    """All jobs, as a file that /import reads."""
    return JSONResponse(jobs.export_jobs(context))
