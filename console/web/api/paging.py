"""How the API pages a list: `limit` and `cursor` in the request, and a Link header in the response."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request, Response
from fastapi.responses import JSONResponse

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
    response = JSONResponse([as_json(item) for item in page.items])
    if page.next:
        # The link is relative, so that it is right behind a proxy too.
        url = request.url.include_query_params(cursor=page.next)
        response.headers["Link"] = f'<{url.path}?{url.query}>; rel="next"'
    return response
