"""Shows errors to a logged-in browser as pages. Other clients still get them as JSON."""

import inspect
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from console.web.guards import is_authenticated, scoped_token_of, wants_page
from console.web.pages.page_request import PageRequest
from console.web.refusals import refusal, status_of
from wakeline.common.errors import WakelineError

_BUG = WakelineError(
    "Wakeline hit an error of its own", "The log of `wakeline up` or `wakeline serve` has the cause."
)
_TITLES = {404: "Not found", 503: "Wakeline is not available", 500: "Something broke"}


def _error_page(request: Request, error: Exception) -> Response:
    page_request = PageRequest(request, any_profile=True)
    if isinstance(error, WakelineError):
        if request.method == "POST":
            return page_request.done(str(error), tone="bad")
        status = status_of(error)
    elif isinstance(error, HTTPException):
        status = error.status_code
        error = WakelineError("there is no such page", "Check the address.")
    else:
        status, error = 500, _BUG
    title = _TITLES.get(status, "That did not work")
    return page_request.page("error.html", status, title=title, error=str(error), temporary=status == 503)


def _with_error_page(json_handler: Any) -> Any:
    """Wraps an exception handler, which may be None, so that a logged-in browser gets a page instead."""

    async def handle(request: Request, error: Exception) -> Any:
        # A page lists the profiles, so a stranger who causes an error on a public path must not get one.
        token = scoped_token_of(request)
        if wants_page(request) and is_authenticated(request) and (token is None or token.includes("read")):
            return await run_in_threadpool(_error_page, request, error)
        if json_handler is None:
            return refusal(_BUG, 500)
        response = json_handler(request, error)
        if inspect.isawaitable(response):
            return await response
        return response

    return handle


def show_errors_as_pages(app: Starlette) -> None:
    for error_class in (WakelineError, HTTPException, Exception):
        app.add_exception_handler(error_class, _with_error_page(app.exception_handlers.get(error_class)))
