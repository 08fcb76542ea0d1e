"""The page of a job's changes with its buttons that undo them, and the list of removed jobs."""

from starlette.responses import Response

from console.web.pages.jobs import job_by_id
from console.web.pages.page_request import PageRequest
from console.web.pages.routing import PageRouter
from wakeline.common.errors import BadInput
from wakeline.operations.job_history import changes_of
from wakeline.operations.undo import next_to_undo, undo

router = PageRouter()


@router.get("/jobs/{job_id}/changes")
def show_changes(page_request: PageRequest, job_id: str) -> Response:
    shown = changes_of(page_request.context, job_id)
    changes = [each.change for each in shown]
    is_removed = bool(changes) and changes[0].after is None
    if changes:
        version = changes[0].after or changes[0].before
        job, source = (version.job, version.source) if version else (None, None)
    else:
        stored = job_by_id(page_request, job_id)
        job, source = stored.job, stored.source
    return page_request.page(
        "job_changes.html",
        job_id=job_id,
        job=job,
        source=source,
        is_removed=is_removed,
        changes=shown,
        to_undo=next_to_undo(changes, page_request.now),
    )


@router.post("/jobs/{job_id}/undo")
def undo_change(page_request: PageRequest, job_id: str) -> Response:
    """The button names the newest change that its page showed, so a second click or an old page undoes nothing."""
    before, latest = _number(page_request, "before"), _number(page_request, "latest")
    undone = undo(page_request.context, job_id, before=before, latest=latest)
    text = " ".join([undone.summary, *undone.warnings])
    return page_request.done(text, tone="warn" if undone.warnings else "good")


@router.get("/removed-jobs")
def list_removed_jobs(page_request: PageRequest) -> Response:
    removed = page_request.context.store.job_changes.removed(page_request.profile)
    return page_request.page("removed_jobs.html", removed=removed)


def _number(page_request: PageRequest, name: str) -> int | None:
    text = page_request.query(name)
    if not text:
        return None
    try:
        return int(text)
    except ValueError:
        raise BadInput("it is not the number of a change", "Load the page again.", field=name) from None
