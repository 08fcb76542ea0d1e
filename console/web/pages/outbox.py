"""The Outbox page: dead and waiting messages, with buttons to retry or drop them."""

from starlette.responses import Response

from console.web.pages.page_request import PageRequest
from console.web.pages.paging import ListPage
from console.web.pages.routing import PageRouter
from console.web.pages.words import counted
from wakeline.operations import outbox

router = PageRouter()
_MESSAGES_PER_PAGE = 25
_MAX_RETRIED = 1000


@router.get("/outbox")
def list_messages(page_request: PageRequest) -> Response:
    store = page_request.context.store.outbox
    counts = store.counts(page_request.profile)
    dead_page = ListPage.of(page_request, counts.dead, _MESSAGES_PER_PAGE, "dead")
    waiting_page = ListPage.of(page_request, counts.waiting, _MESSAGES_PER_PAGE, "waiting")
    return page_request.page(
        "outbox.html",
        dead=store.dead(page_request.profile, _MESSAGES_PER_PAGE, dead_page.start),
        waiting=store.waiting(page_request.profile, _MESSAGES_PER_PAGE, waiting_page.start),
        dead_page=dead_page,
        waiting_page=waiting_page,
    )


@router.post("/outbox/retry")
def retry_dead(page_request: PageRequest) -> Response:
    store = page_request.context.store.outbox
    # The oldest first, so that a chat gets them in order.
    start = max(store.counts(page_request.profile).dead - _MAX_RETRIED, 0)
    dead = sorted(store.dead(page_request.profile, _MAX_RETRIED, start), key=lambda m: m.created_at)
    retried = 0
    for message in dead:
        if store.retry(page_request.profile, message.content.id):
            retried += 1
    return page_request.done(f"Trying {counted(retried, 'message')} again.")


@router.post("/outbox/{message_id}/retry")
def retry(page_request: PageRequest, message_id: str) -> Response:
    outbox.retry_message(page_request.context, message_id)
    return page_request.done("The message is on its way.")


@router.post("/outbox/{message_id}/drop")
def drop(page_request: PageRequest, message_id: str) -> Response:
    outbox.drop_message(page_request.context, message_id)
    return page_request.done("The message is dropped.")
