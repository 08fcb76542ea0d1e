"""The Workers page: workers, queues, beats and bridges, with buttons to drain and resume a worker."""

from starlette.responses import Response

from console.web.pages.page_request import PageRequest
from console.web.pages.routing import PageRouter
from wakeline.operations import workers
from wakeline.operations.status import read_status

router = PageRouter()


@router.get("/workers")
def list_workers(page_request: PageRequest) -> Response:
    missing = page_request.context.store.services.missing_workers()
    return page_request.page("workers.html", found=read_status(page_request.context), missing=missing)


@router.post("/workers/{worker_id}/drain")
def drain(page_request: PageRequest, worker_id: str) -> Response:
    workers.set_drained(page_request.context, worker_id, True)
    return page_request.done(f"{worker_id} finishes its runs, and takes no new ones until you resume it.")


@router.post("/workers/{worker_id}/resume")
def resume(page_request: PageRequest, worker_id: str) -> Response:
    workers.set_drained(page_request.context, worker_id, False)
    return page_request.done(f"{worker_id} takes runs again.")
