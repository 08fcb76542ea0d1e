"""The API's routes for `wakeline pulse`: /wakes and /ledger."""

from typing import Annotated, Any

from fastapi import Path, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from console.web.api import schemas
from console.web.api.jobs import PauseEnd
from console.web.api.paging import PAGE_RESPONSES, Paged, page_response
from console.web.api.request_body import RequestBody
from console.web.api.routing import RequestContext, api_router, same_as
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, pauses, wakes
from wakeline.operations.context import Context
from wakeline.operations.paging import firing_page, job_page
from wakeline.operations.receipts import receipt
from wakeline.operations.watch_views import view_of_saved

router = api_router("wakes")
WakePath = Annotated[str, Path(description="A wake's id or name.")]
ChatQuery = Annotated[str | None, Query(description="Only this chat.")]
_UNTIL = "'in 30d', a date, never, or done."


class NewWake(RequestBody):
    when: str = Field(description="A schedule or a watcher.", examples=["in 2h"])
    note: str = Field(description="What the agent is to do then.")
    chat: str = Field("origin", description="Default: the home channel.")
    until: str | dict[str, Any] | None = Field(None, description=_UNTIL)
    max_fires: int | None = None
    name: str | None = None
    dedup: str | None = Field(None, description="A window (24h by default), or off.")
    session: str | None = Field(None, description="The conversation in Hermes or OpenClaw to continue.")


class Renewal(RequestBody):
    until: str | None = Field(None, description=_UNTIL)


class WakeChat(RequestBody):
    chat: str = Field(examples=["local"])


class WakesOff(WakeChat):
    until: str | None = Field(None, description="When it ends by itself: 2h, 06:00, or a date and time.")


def _chat_address(context: Context, text: str | None) -> str | None:
    if text is None:
        return None
    return str(wakes.one_chat(context, text))


def _wake_id(context: Context, wake: str) -> str:
    return wakes.find_wake(context, wake, None).job.id


@router.get(
    "/wakes",
    response_model=list[schemas.JobResponse],
    responses=PAGE_RESPONSES,
    openapi_extra=same_as("pulse list"),
)
def list_wakes(request: Request, context: RequestContext, window: Paged, chat: ChatQuery = None) -> Response:
    page = job_page(context, window, None, "wake", _chat_address(context, chat))
    return page_response(request, page, StoredJob.public)


@router.post("/wakes", status_code=201, response_model=schemas.SavedJob, openapi_extra=same_as("pulse add"))
def add_wake(context: RequestContext, wake: NewWake) -> Response:
    """One more turn in a chat. POST /jobs with a `note` takes all of a job's fields."""
    chat = str(wakes.one_chat(context, wake.chat))
    entry = wakes.wake_entry(chat, wake.when, wake.note, wake.until, wake.max_fires)
    entry |= {"name": wake.name, "dedup": wake.dedup, "session": wake.session}
    stored = wakes.add_wake(context, entry)
    return JSONResponse(receipt(context, stored, view_of_saved(context, stored)), 201)


@router.delete("/wakes/{wake}", response_model=schemas.JobResponse, openapi_extra=same_as("pulse cancel"))
def cancel_wake(context: RequestContext, wake: WakePath) -> Response:
    return JSONResponse(jobs.remove_job(context, _wake_id(context, wake)).public())


@router.post("/wakes/{wake}/pause", response_model=schemas.JobResponse, openapi_extra=same_as("pulse pause"))
def pause_wake(context: RequestContext, wake: WakePath, until: PauseEnd = None) -> Response:
    job = wakes.find_wake(context, wake, None).job
    end = pauses.read_pause_end(context, until, job.zone)
    return JSONResponse(jobs.set_paused(context, job.id, True, end).public())


@router.post(
    "/wakes/{wake}/resume", response_model=schemas.JobResponse, openapi_extra=same_as("pulse resume")
)
def resume_wake(context: RequestContext, wake: WakePath) -> Response:
    return JSONResponse(jobs.set_paused(context, _wake_id(context, wake), False).public())


@router.post("/wakes/{wake}/renew", response_model=schemas.SavedJob, openapi_extra=same_as("pulse renew"))
def renew_wake(context: RequestContext, wake: WakePath, renewal: Renewal | None = None) -> Response:
    """Gives a wake a new lifetime."""
    until = renewal.until if renewal else None
    stored = wakes.renew_wake(context, wakes.find_wake(context, wake, None), until)
    return JSONResponse(receipt(context, stored))


@router.post("/chat/wakes-off", response_model=wakes.ChatState, openapi_extra=same_as("pulse off"))
def turn_wakes_off(context: RequestContext, body: WakesOff) -> Response:
    """The firings of this chat's wakes are recorded as skipped."""
    chat, until = str(wakes.one_chat(context, body.chat)), pauses.read_pause_end(context, body.until)
    return JSONResponse(wakes.set_off(context, chat, True, until).public())


@router.post("/chat/wakes-on", response_model=wakes.ChatState, openapi_extra=same_as("pulse on"))
def turn_wakes_on(context: RequestContext, body: WakeChat) -> Response:
    return JSONResponse(wakes.set_off(context, str(wakes.one_chat(context, body.chat)), False).public())


@router.get(
    "/ledger",
    response_model=list[schemas.LedgerEntry],
    responses=PAGE_RESPONSES,
    openapi_extra=same_as("pulse ledger"),
)
def ledger(
    request: Request,
    context: RequestContext,
    window: Paged,
    wake: Annotated[str | None, Query(description="Only this wake.")] = None,
    chat: ChatQuery = None,
) -> Response:
    """Each firing of a wake, newest first: what it found, and why it spoke or did not."""
    chat = _chat_address(context, chat)
    if wake:
        wake = _wake_id(context, wake)
    page = firing_page(context, window, chat, wake)
    return page_response(request, page, wakes.ledger_entry)
