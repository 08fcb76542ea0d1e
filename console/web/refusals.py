"""Turns a WakelineError into an HTTP status and a JSON response."""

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
