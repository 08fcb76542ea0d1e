"""Turns a WakelineError into an HTTP status and a JSON response."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from wakeline.common.errors import BadInput, NotFound, StoreUnavailable, WakelineError
from wakeline.store.format import WrongFormat


def status_of(error: WakelineError) -> int:
    if isinstance(error, StoreUnavailable | WrongFormat):
        return 503
    if isinstance(error, NotFound):
        return 404
    if isinstance(error, BadInput):
        return 422
    return 409


def refusal(error: WakelineError, status: int | None = None) -> JSONResponse:
    """The JSON response for an error. By default the error's class decides the status."""
    status = status or status_of(error)
    details = {"message": str(error), "cause": error.cause, "fix": error.fix, "field": None}
    if isinstance(error, BadInput) and error.field:
        details["field"] = error.field
    response = JSONResponse({"error": details}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def routing_refusal(request: Request, error: Exception) -> JSONResponse:
    """The JSON response for a path or a method that has no route."""
    assert isinstance(error, HTTPException)
    causes = {404: "there is no such route", 405: f"this route takes no {request.method}"}
    cause = causes.get(error.status_code, error.detail)
    response = refusal(WakelineError(cause, "/api/v1/openapi.json lists the routes."), error.status_code)
    response.headers.update(error.headers or {})
    return response
