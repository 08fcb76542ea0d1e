"""What all routes of /api/v1 share: how they read a request, and how they answer an error."""

import logging
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from console.web.api.fastapi_compat import declares_body, query_parameter_names
from console.web.api.schemas import Refusal
from console.web.refusals import refusal
from console.web.scope import site_of
from wakeline.common.documents import decode
from wakeline.common.documents.json_text import parse_json
from wakeline.common.errors import BadInput, WakelineError, quoted, suggestion
from wakeline.operations.context import Context

log = logging.getLogger(__name__)

PREFIX = "/api/v1"
BODY = "the request's body"  # what error messages call it
# This dependency only describes the token in the OpenAPI document. The guards check it, before any route.
BEARER = Depends(
    HTTPBearer(scheme_name="token", description="`wakeline dashboard --token`", auto_error=False)
)
_ERROR_STATUSES = {
    401: "The token is missing or wrong.",
    403: "The request comes from another site, or names a foreign host.",
    404: "Nothing goes by that name.",
    409: "It cannot be done as things stand.",
    413: "The request is too large.",
    422: "The input cannot be used, and nothing was stored.",
    503: "Redis is away. The same request may work later.",
}


class _ParsedRequest(Request):
    """A request whose body is parsed as JSON by the parser for job files, so that both give the same errors.

    The Content-Type is ignored, because `curl -d` labels every body as a form.
    """

    def __init__(self, request: Request, content: bytes) -> None:
        headers = [(name, value) for name, value in request.scope["headers"] if name != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._content = content
        self._document: object = None
        if content:
            self._document = parse_json(decode(content, BODY), BODY)

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._document


def _first_fault(failure: RequestValidationError) -> BadInput:
    """The first of FastAPI's validation errors, with a cause and a fix."""
    detail = failure.errors()[0]
    location = detail["loc"]  # such as ("query", "limit"), or ("body",) for the body as a whole
    field = str(location[1]) if len(location) > 1 else ""
    inner = detail.get("ctx", {}).get("error")
    if isinstance(inner, BadInput):
        return BadInput(inner.cause, inner.fix, field=field or inner.field)
    if not field:
        return BadInput(f"{BODY} is not a JSON object", 'Send one, such as {"name": "value"}.')
    if detail["type"] == "missing":
        return BadInput("it is missing", "Add it.", field=field)
    return BadInput(f"{quoted(detail['input'])} cannot be used", f"{detail['msg']}.", field=field)


def _check_parameters(request: Request, known: set[str]) -> None:
    """Refuses an unknown query parameter. If a misspelt `dry_run` were ignored, the request would take effect."""
    unknown = request.query_params.keys() - known
    if unknown:
        name = min(unknown)
        listed = ", ".join(sorted(known)) or "none"
        fix = suggestion(name, known) or f"This route takes {listed}."
        raise BadInput("there is no such parameter", fix, field=name[:80])


def _api_field_name(field: str) -> str:
    """The operations name some fields as the command line does. This turns `--max-fires` into `max_fires`."""
    if field.startswith("--") or field in ("NAME", "TEXT"):
        return field.lstrip("-").lower().replace("-", "_")
    return field


def _os_error(error: OSError) -> WakelineError:
    cause = str(error.strerror or error)
    if error.filename:
        cause = f"{error.filename}: {cause}"
    return WakelineError(cause, "Check the path, its rights and the disk.")


class _StrictRoute(APIRoute):
    """A route that refuses unknown query parameters, and answers every error in the same JSON form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known_parameters = query_parameter_names(self)

        async def handle_strictly(request: Request) -> Response:
            try:
                _check_parameters(request, known_parameters)
                if declares_body(self):
                    request = _ParsedRequest(request, await request.body())
                return await handle(request)
            except RequestValidationError as failure:
                return refusal(_first_fault(failure))
            except BadInput as error:
                return refusal(BadInput(error.cause, error.fix, field=_api_field_name(error.field)))
            except WakelineError as error:
                return refusal(error)
            except OSError as error:
                return refusal(_os_error(error), 500)
            except Exception as error:
                log.exception("%s %s failed.", request.method, self.path)
                cause = f"the server hit a {type(error).__name__}"
                return refusal(WakelineError(cause, "Its log has the cause."), 500)

        return handle_strictly


def request_context(
    request: Request,
    profile: Annotated[str | None, Query(description="Default: the home's chosen profile.")] = None,
) -> Context:
    return site_of(request).context(profile)


RequestContext = Annotated[Context, Depends(request_context)]


def api_router(tag: str) -> APIRouter:
    """A router under /api/v1.

    By convention a route returns a JSONResponse with what its command prints under `--json`. Its `response_model`
    only describes that in the OpenAPI document.
    """
    return APIRouter(
        prefix=PREFIX,
        tags=[tag],
        route_class=_StrictRoute,
        dependencies=[BEARER],
        responses={
            status: {"model": Refusal, "description": about} for status, about in _ERROR_STATUSES.items()
        },
        generate_unique_id_function=lambda route: route.name,
    )


def same_as(*commands: str, **more: Any) -> dict[str, Any]:
    """A route's `openapi_extra`, which names the commands that do the same as the route."""
    return {"x-commands": list(commands), **more}


async def body_text(request: Request) -> str:
    return decode(await request.body(), BODY)


def text_body(about: str) -> dict[str, Any]:
    """The OpenAPI description of a body that a route reads with `body_text`."""
    return {"description": about, "content": {"text/plain": {"schema": {"type": "string"}}}}
