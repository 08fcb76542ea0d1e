"""The dashboard's page with the secret URL of a hook or a ping."""

from starlette.responses import Response

from console.web.pages.jobs import job_by_id
from console.web.pages.page_request import PageRequest
from console.web.pages.routing import PageRouter
from wakeline.operations import hooks

router = PageRouter()


@router.get("/jobs/{job_id}/hook")
def show_address(page_request: PageRequest, job_id: str) -> Response:
    job = job_by_id(page_request, job_id).job
    return page_request.page("job_hook.html", job=job, address=hooks.hook_address(page_request.context, job))


@router.post("/jobs/{job_id}/hook/rotate")
def rotate_address(page_request: PageRequest, job_id: str) -> Response:
    hooks.hook_address(page_request.context, job_by_id(page_request, job_id).job, rotate=True)
    return page_request.done(
        "This is the new URL. Give it to the sender.", page_request.url("jobs", job_id, "hook")
    )
