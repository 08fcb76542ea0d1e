"""Wakes and watchers, their chats, and the ledger."""

from fastapi import APIRouter, Response

from console.web.pages.jobs import STRIP, job_at
from console.web.pages.paging import Page, page_of_runs
from console.web.pages.visit import Visit, Visiting
from console.web.pages.words import distance
from wakeline.common.errors import BadInput
from wakeline.operations import browsing, wakes

router = APIRouter()
_ROWS = 25


@router.get("/wakes")
def list_wakes(visit: Visiting) -> Response:
    store = visit.context.store
    rows = list(filter(browsing.is_wake_or_watcher, browsing.search_jobs(visit.context)))
    page = Page.of(visit, len(rows), _ROWS)
    listed = page.cut(browsing.by_urgency(rows, visit.now))
    ids = [row.id for row in listed]
    shown = store.jobs.get_many(visit.profile, ids)
    # A chat's address may hold a secret, so a button names one of its wakes instead.
    chats = {s.job.chat: s.job.id for s in shown if s.job.kind == "wake" and s.job.chat}
    served = {queue for service in store.services.alive() for queue in service.queues}
    ledger, ledger_page = page_of_runs(visit, "ledger", _ROWS, parameter="ledger")
    return visit.page(
        "wakes.html",
        jobs=shown,
        outcomes=store.dashboard_queries.outcomes(visit.profile, ids, STRIP),
        ending={row.id for row in listed if browsing.ends_soon(row, visit.now)},
        unserved={row.id for row in listed if row.state == "scheduled" and row.queue not in served},
        page=page,
        chats=[
            (chat, wake, store.chats.conversation(visit.profile, chat, *visit.days(1)))
            for chat, wake in chats.items()
        ],
        quota=visit.context.profile.usable_settings.pulse.max_wakes_per_day,
        ledger=ledger,
        ledger_page=ledger_page,
    )


@router.post("/jobs/{job_id}/renew")
def renew(visit: Visiting, job_id: str) -> Response:
    job = wakes.renew_wake(visit.context, job_at(visit, job_id)).job
    return visit.done(f"{job.name} now expires {distance(job.expires or visit.now, visit.now)}.")


def _switch(visit: Visit, job_id: str, off: bool) -> Response:
    chat = job_at(visit, job_id).job.chat
    if chat is None:
        raise BadInput("this job belongs to no chat")
    return visit.done(
        f"Wakes are {'off' if off else 'on'} in {wakes.set_off(visit.context, chat, off).chat}."
    )


@router.post("/wakes/{job_id}/off")
def turn_off(visit: Visiting, job_id: str) -> Response:
    return _switch(visit, job_id, True)


@router.post("/wakes/{job_id}/on")
def turn_on(visit: Visiting, job_id: str) -> Response:
    return _switch(visit, job_id, False)
