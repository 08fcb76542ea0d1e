"""What all routes of /api/v1 do alike: how they read a request, page a list and refuse."""

import logging
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from console.web.api.fastapi_compat import declares_body, query_parameter_names
from console.web.api.shapes import Refusal
from console.web.refusals import refusal
from wakeline.common.documents import decode
from wakeline.common.documents.json_text import parse_json
from wakeline.common.errors import BadInput, WakelineError, quoted, suggestion
from wakeline.operations.paging import Page, Window

T = TypeVar("T")
log = logging.getLogger(__name__)

PREFIX = "/api/v1"
BODY = "the request's body"
# It only describes the token in the OpenAPI document. The guards check it, before any route.
BEARER = Depends(
    HTTPBearer(scheme_name="token", description="`wakeline dashboard --token`", auto_error=False)
)
_REFUSALS = {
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
    detail = failure.errors()[0]
    field = str(detail["loc"][1]) if len(detail["loc"]) > 1 else ""
    inner = detail.get("ctx", {}).get("error")
    if isinstance(inner, BadInput):
        return BadInput(inner.cause, inner.fix, field=field or inner.field)
    if not field:
        return BadInput(f"{BODY} is not a JSON object", 'Send one, such as {"name": "value"}.')
    if detail["type"] == "missing":
        return BadInput("it is missing", "Add it.", field=field)
    return BadInput(f"{quoted(detail['input'])} cannot be used", f"{detail['msg']}.", field=field)


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, known = super().get_route_handler(), query_parameter_names(self)

        async def strictly(request: Request) -> Response:
            try:
                # A misspelt `dry_run` or `profile` would do what was not meant.
                for name in sorted(request.query_params.keys() - known):
                    fix = suggestion(name, known) or f"This route takes {', '.join(sorted(known)) or 'none'}."
                    raise BadInput("there is no such parameter", fix, field=name[:80])
                if declares_body(self):
                    request = _ParsedRequest(request, await request.body())
                return await handle(request)
            except RequestValidationError as failure:
                return refusal(_first_fault(failure))
            except BadInput as error:
                # The operations name some fields as the command line spells them.
                spelt = error.field.startswith("--") or error.field in ("NAME", "TEXT")
                field = error.field.lstrip("-").lower().replace("-", "_") if spelt else error.field
                return refusal(BadInput(error.cause, error.fix, field=field))
            except WakelineError as error:
                return refusal(error)
            except OSError as error:
                cause = f"{error.filename}: " * bool(error.filename) + str(error.strerror or error)
                return refusal(WakelineError(cause, "Check the path, its rights and the disk."), 500)
            except Exception as error:
                log.exception("%s %s failed.", request.method, self.path)
                return refusal(
                    WakelineError(f"the server hit a {type(error).__name__}", "Its log has the cause."), 500
                )

        return strictly


def api_router(tag: str) -> APIRouter:
    """Its routes answer with a JSONResponse of what the command prints, and name its shape as `response_model`."""
    return APIRouter(
        prefix=PREFIX,
        tags=[tag],
        route_class=_Route,
        dependencies=[BEARER],
        responses={status: {"model": Refusal, "description": about} for status, about in _REFUSALS.items()},
        generate_unique_id_function=lambda route: route.name,
    )


def like(*commands: str, **more: Any) -> dict[str, Any]:
    """A route's `openapi_extra`: the commands that do the same."""
    return {"x-commands": list(commands), **more}


async def body_text(request: Request) -> str:
    return decode(await request.body(), BODY)


def text_body(about: str) -> dict[str, Any]:
    return {"description": about, "content": {"text/plain": {"schema": {"type": "string"}}}}


def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(description="From the last page's Link header.")] = None,
) -> Window:
    return Window(limit, cursor)


Paged = Annotated[Window, Depends(_window)]
PAGE: dict[int | str, dict[str, Any]] = {
    200: {"headers": {"Link": {"description": 'The next page, as rel="next".', "schema": {"type": "string"}}}}
}


def page_of(request: Request, page: Page[T], shown: Callable[[T], object]) -> Response:
    response = JSONResponse([shown(item) for item in page.items])
    if page.next:
        # Relative, so that it is right behind a proxy too.
        url = request.url.include_query_params(cursor=page.next)
        response.headers["Link"] = f'<{url.path}?{url.query}>; rel="next"'
    return response
