"""How the API pages a list: `limit` and `cursor` in the request, and a Link header in the response."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from console.web.downloads import in_parts
from wakeline.operations.paging import Page, PageQuery

T = TypeVar("T")


def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(description="From the last page's Link header.")] = None,
) -> PageQuery:
    return PageQuery(limit, cursor)


Paged = Annotated[PageQuery, Depends(_window)]
# The `responses` of a paged route, for the OpenAPI document.
PAGE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"headers": {"Link": {"description": 'The next page, as rel="next".', "schema": {"type": "string"}}}}
}


def page_response(request: Request, page: Page[T], as_json: Callable[[T], object]) -> Response:
    return JSONResponse([as_json(item) for item in page.items], headers=_link_header(request, page))


def streamed_page_response(request: Request, page: Page[T], items: Iterator[object]) -> Response:
    """For a page whose items may be too large to be in memory together."""
    parts = in_parts(_json_list(items))
    first = next(parts)  # up to here, an error can still get its own status
    headers = _link_header(request, page)
    return StreamingResponse(chain([first], parts), media_type="application/json", headers=headers)


def _json_list(items: Iterator[object]) -> Iterator[bytes]:
    yield b"["
    for number, item in enumerate(items):
        if number:
            yield b","
        yield bytes(JSONResponse(item).body)
    yield b"]"


def _link_header(request: Request, page: Page[T]) -> dict[str, str]:
    if not page.next:
        return {}
    # The link is relative, so that it is right behind a proxy too.
    url = request.url.include_query_params(cursor=page.next)
    return {"Link": f'<{request.app.state.access.base_path}{url.path}?{url.query}>; rel="next"'}
