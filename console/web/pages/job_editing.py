"""The dashboard's pages that create and edit a job."""

from collections.abc import Mapping
from contextlib import suppress

from starlette.responses import HTMLResponse, Response

from console.web.pages import job_fields
from console.web.pages.job_form import DEFAULT_KIND, entry_from, fingerprints, is_changed, values_of
from console.web.pages.jobs import job_by_id
from console.web.pages.page_request import Form, PageRequest
from console.web.pages.routing import PageRouter
from console.web.pages.schedule_preview import preview_of
from console.web.pages.templating import templates
from console.web.pages.watch_views import page_with_new_check
from console.web.refusals import status_of
from wakeline.common.errors import BadInput, WakelineError
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, tries, watch_views
from wakeline.operations.checks import cautions, surprises
from wakeline.operations.status import missing_service_warnings

router = PageRouter()


def _wrong_control(error: WakelineError | None) -> str:
    """The name of the control that an error is about. Empty if it is about none."""
    if not isinstance(error, BadInput):
        return ""
    name, _, part = error.field.partition(".")
    if name == "until" and part in ("max_fires", "done"):
        return part
    return name


def _hints(page_request: PageRequest, job_id: str | None) -> dict[str, str]:
    """The hints that replace a control's usual one for this job."""
    with suppress(WakelineError):  # the form must show even so, or what was typed is lost
        if job_id and isinstance(job_by_id(page_request, job_id).job.command, tuple):
            return {"command": "It runs with no shell. For pipes or variables, write `bash -c '...'`."}
    return {}


def _form_page(
    page_request: PageRequest,
    form: Mapping[str, str],
    job_id: str | None = None,
    error: WakelineError | None = None,
) -> Response:
    return page_request.page(
        "job_form.html",
        status_of(error) if error else 200,
        form=form,
        job_id=job_id,
        fields=job_fields,
        hints=_hints(page_request, job_id),
        preview=preview_of(page_request, form, job_id),
        error=error,
        wrong=_wrong_control(error),
    )


def _saved(page_request: PageRequest, stored: StoredJob, to: str | None = None) -> Response:
    context, job = page_request.context, stored.job
    warnings = [
        *cautions(context, job),
        *surprises(context, job),
        *missing_service_warnings(context, job.queue),
    ]
    text = " ".join([f"{job.name} is saved.", *warnings]).replace("Add --deliver", "Set “Deliver to”")
    return page_request.done(text, to or page_request.url("jobs", job.id), "warn" if warnings else "good")


@router.get("/new")
def new_job(page_request: PageRequest) -> Response:
    kind = page_request.query("kind")
    if kind is None or kind not in job_fields.KINDS:
        kind = DEFAULT_KIND
    return _form_page(page_request, {"kind": kind})


@router.post("/new")
def create_job(page_request: PageRequest, form: Form) -> Response:
    tries_first = form.get("then") == "try"
    try:
        stored = jobs.create_job(page_request.context, entry_from(form), paused=tries_first)
    except WakelineError as error:
        return _form_page(page_request, form, error=error)
    if tries_first:
        started = tries.start_try(page_request.context, stored.job.id)
        return _saved(page_request, stored, page_request.url("runs", started.run.id))
    if watch_views.is_checked_when_saved(stored):
        return _saved(page_request, stored, page_with_new_check(page_request, stored.job))
    return _saved(page_request, stored)


@router.get("/jobs/{job_id}/edit")
def edit_job(page_request: PageRequest, job_id: str) -> Response:
    stored = job_by_id(page_request, job_id)
    if stored.source:
        raise WakelineError(f"this job comes from {stored.source}", "It can be changed only there.")
    values = values_of(stored.job)
    return _form_page(page_request, values | fingerprints(values), job_id)


@router.post("/jobs/{job_id}/edit")
def update_job(page_request: PageRequest, job_id: str, form: Form) -> Response:
    try:
        stored = jobs.update_job(
            page_request.context, job_id, entry_from(form, job_by_id(page_request, job_id).job)
        )
    except WakelineError as error:
        return _form_page(page_request, form, job_id, error)
    if is_changed(form, "schedule") and watch_views.is_checked_when_saved(stored):
        return _saved(page_request, stored, page_with_new_check(page_request, stored.job))
    return _saved(page_request, stored)


@router.post("/preview")
def preview(page_request: PageRequest, form: Form) -> Response:
    found = preview_of(page_request, form, page_request.query("job"))
    return HTMLResponse(
        templates.get_template("preview.html").render(page_request=page_request, preview=found)
    )
