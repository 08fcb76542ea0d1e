"""The dashboard's button that checks a watcher. The job's page then shows the check whose id is in its address."""

from starlette.responses import Response

from console.web.pages.jobs import job_by_id
from console.web.pages.page_request import PageRequest
from console.web.pages.routing import PageRouter
from wakeline.model.jobs import Job
from wakeline.operations import watch_views

router = PageRouter()


@router.post("/jobs/{job_id}/check")
def check_job(page_request: PageRequest, job_id: str) -> Response:
    return page_request.done(to=page_with_new_check(page_request, job_by_id(page_request, job_id).job))


def page_with_new_check(page_request: PageRequest, job: Job) -> str:
    view = watch_views.start_check(page_request.context, job)
    return page_request.url("jobs", job.id, check=view.id)
