"""Messages that are dead or wait."""

from fastapi import APIRouter, Response

from console.web.pages.paging import Page
from console.web.pages.visit import Visiting
from console.web.pages.words import counted
from wakeline.operations import outbox

router = APIRouter()
_MESSAGES = 25
_MOST_AT_ONCE = 1000


@router.get("/outbox")
def list_messages(visit: Visiting) -> Response:
    store = visit.context.store.outbox
    counts = store.counts(visit.profile)
    dead_page = Page.of(visit, counts.dead, _MESSAGES, "dead")
    waiting_page = Page.of(visit, counts.waiting, _MESSAGES, "waiting")
    return visit.page(
        "outbox.html",
        dead=store.dead(visit.profile, _MESSAGES, dead_page.start),
        waiting=store.waiting(visit.profile, _MESSAGES, waiting_page.start),
        dead_page=dead_page,
        waiting_page=waiting_page,
    )


@router.post("/outbox/retry")
def retry_dead(visit: Visiting) -> Response:
    store = visit.context.store.outbox
    # The oldest first, so that a chat gets them in order.
    start = max(store.counts(visit.profile).dead - _MOST_AT_ONCE, 0)
    dead = sorted(store.dead(visit.profile, _MOST_AT_ONCE, start), key=lambda m: m.created_at)
    retried = sum(store.retry(visit.profile, message.content.id) for message in dead)
    return visit.done(f"Trying {counted(retried, 'message')} again.")


@router.post("/outbox/{message_id}/retry")
def retry(visit: Visiting, message_id: str) -> Response:
    outbox.retry_message(visit.context, message_id)
    return visit.done("The message is on its way.")


@router.post("/outbox/{message_id}/drop")
def drop(visit: Visiting, message_id: str) -> Response:
    outbox.drop_message(visit.context, message_id)
    return visit.done("The message is dropped.")
