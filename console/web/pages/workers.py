"""Workers, queues and the other services. They serve all profiles."""

from fastapi import APIRouter, Response

from console.web.pages.visit import Visiting
from wakeline.operations import workers
from wakeline.operations.status import read_status

router = APIRouter()


@router.get("/workers")
def list_workers(visit: Visiting) -> Response:
    missing = visit.context.store.services.missing_workers()
    return visit.page("workers.html", found=read_status(visit.context), missing=missing)


@router.post("/workers/{worker_id}/drain")
def drain(visit: Visiting, worker_id: str) -> Response:
    workers.set_drained(visit.context, worker_id, True)
    return visit.done(f"{worker_id} finishes its runs, and takes no new ones until you resume it.")


@router.post("/workers/{worker_id}/resume")
def resume(visit: Visiting, worker_id: str) -> Response:
    workers.set_drained(visit.context, worker_id, False)
    return visit.done(f"{worker_id} takes runs again.")
