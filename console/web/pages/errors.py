"""A browser gets an error as a page; any other client gets what it got before."""

import inspect
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from console.web.guards import is_let_in, wants_page
from console.web.pages.page_request import PageRequest
from console.web.refusals import refusal, status_of
from wakeline.common.errors import WakelineError

_BUG = WakelineError(
    "Wakeline hit an error of its own", "The log of `wakeline up` or `wakeline serve` has the cause."
)
_TITLES = {404: "Not found", 503: "Wakeline is not available", 500: "Something broke"}


def _page(request: Request, error: Exception) -> Response:
    page_request = PageRequest(request, any_profile=True)
    if isinstance(error, WakelineError):
        if request.method == "POST":
            return page_request.done(str(error), tone="bad")
        status = status_of(error)
    elif isinstance(error, HTTPException):
        status, error = error.status_code, WakelineError("there is no such page", "Check the address.")
    else:
        status, error = 500, _BUG
    title = _TITLES.get(status, "That did not work")
    return page_request.page("error.html", status, title=title, error=str(error), passing=status == 503)


def _handler(other: Any) -> Any:
    async def handle(request: Request, error: Exception) -> Any:
        # A page names the profiles, and a stranger can cause an error on an open path.
        if wants_page(request) and is_let_in(request):
            return await run_in_threadpool(_page, request, error)
        answer = other(request, error) if other else refusal(_BUG, 500)
        return await answer if inspect.isawaitable(answer) else answer

    return handle


def show_errors_as_pages(app: FastAPI) -> None:
    for kind in (WakelineError, HTTPException, Exception):
        app.add_exception_handler(kind, _handler(app.exception_handlers.get(kind)))
