"""The Workers page: workers, queues, beats and bridges, with buttons to drain and resume a worker."""

from fastapi import APIRouter, Response

from console.web.pages.page_request import CurrentPage
from wakeline.operations import workers
from wakeline.operations.status import read_status

router = APIRouter()


@router.get("/workers")
def list_workers(page_request: CurrentPage) -> Response:
    missing = page_request.context.store.services.missing_workers()
    return page_request.page("workers.html", found=read_status(page_request.context), missing=missing)


@router.post("/workers/{worker_id}/drain")
def drain(page_request: CurrentPage, worker_id: str) -> Response:
    workers.set_drained(page_request.context, worker_id, True)
    return page_request.done(f"{worker_id} finishes its runs, and takes no new ones until you resume it.")


@router.post("/workers/{worker_id}/resume")
def resume(page_request: CurrentPage, worker_id: str) -> Response:
    workers.set_drained(page_request.context, worker_id, False)
    return page_request.done(f"{worker_id} takes runs again.")
