"""How an error looks over HTTP."""

from starlette.responses import JSONResponse

from wakeline.common.errors import BadInput, NotFound, StoreUnavailable, WakelineError
from wakeline.store.format import WrongFormat


def status_of(error: WakelineError) -> int:
    if isinstance(error, StoreUnavailable | WrongFormat):
        return 503
    if isinstance(error, NotFound):
        return 404
    return 422 if isinstance(error, BadInput) else 409


def refusal(error: WakelineError, status: int | None = None) -> JSONResponse:
    status = status or status_of(error)
    field = error.field if isinstance(error, BadInput) else ""
    body = {"error": {"message": str(error), "cause": error.cause, "fix": error.fix, "field": field or None}}
    return JSONResponse(body, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
