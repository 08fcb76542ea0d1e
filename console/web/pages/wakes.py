"""The Wakes page: wakes and watchers, their chats and the ledger, with buttons to renew and to turn off."""

from starlette.responses import Response

from console.web.pages.jobs import RUNS_IN_STRIP, job_by_id
from console.web.pages.page_request import Form, PageRequest
from console.web.pages.paging import ListPage, page_of_runs
from console.web.pages.routing import PageRouter
from console.web.pages.words import distance
from wakeline.common.errors import BadInput
from wakeline.operations import browsing, pauses, wakes

router = PageRouter()
_ROWS_PER_PAGE = 25


@router.get("/wakes")
def list_wakes(page_request: PageRequest) -> Response:
    store = page_request.context.store
    rows = list(filter(browsing.is_wake_or_watcher, browsing.search_jobs(page_request.context)))
    page = ListPage.of(page_request, len(rows), _ROWS_PER_PAGE)
    listed = page.cut(browsing.by_urgency(rows, page_request.now))
    ids = [row.id for row in listed]
    shown = store.jobs.get_many(page_request.profile, ids)
    # A chat's address may hold a secret, so a button names one of its wakes instead.
    chats = {each.job.chat: each.job.id for each in shown if each.job.traits.is_wake and each.job.chat}
    served = {queue for service in store.services.alive() for queue in service.queues}
    ledger, ledger_page = page_of_runs(page_request, "ledger", _ROWS_PER_PAGE, parameter="ledger")
    return page_request.page(
        "wakes.html",
        jobs=shown,
        outcomes=store.dashboard_queries.outcomes(page_request.profile, ids, RUNS_IN_STRIP),
        ending={row.id for row in listed if browsing.ends_soon(row, page_request.now)},
        unserved={row.id for row in listed if row.state == "scheduled" and row.queue not in served},
        page=page,
        chats=[
            (chat, wake, store.chats.conversation(page_request.profile, chat, *page_request.days(1)))
            for chat, wake in chats.items()
        ],
        quota=page_request.context.profile.usable_settings.pulse.max_wakes_per_day,
        ledger=ledger,
        ledger_page=ledger_page,
    )


@router.post("/jobs/{job_id}/renew")
def renew(page_request: PageRequest, job_id: str) -> Response:
    job = wakes.renew_wake(page_request.context, job_by_id(page_request, job_id)).job
    return page_request.done(
        f"{job.name} now expires {distance(job.expires or page_request.now, page_request.now)}."
    )


def _set_wakes_off(page_request: PageRequest, job_id: str, off: bool, until: str | None = None) -> Response:
    chat = job_by_id(page_request, job_id).job.chat
    if chat is None:
        raise BadInput("this job belongs to no chat")
    state = wakes.set_off(page_request.context, chat, off, pauses.read_pause_end(page_request.context, until))
    if state.off_until:
        return page_request.done(
            f"Wakes are off in {state.chat}, and come on again {distance(state.off_until, page_request.now)}."
        )
    return page_request.done(f"Wakes are {'off' if off else 'on'} in {state.chat}.")


@router.post("/wakes/{job_id}/off")
def turn_off(page_request: PageRequest, job_id: str, form: Form) -> Response:
    return _set_wakes_off(page_request, job_id, True, form.get("until", "").strip() or None)


@router.post("/wakes/{job_id}/on")
def turn_on(page_request: PageRequest, job_id: str) -> Response:
    return _set_wakes_off(page_request, job_id, False)
