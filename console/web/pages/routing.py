"""Turns the functions of the pages into Starlette's routes."""

import inspect
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from console.web.pages.page_request import Form, PageRequest

Page = Callable[..., Response]


class PageRouter:
    """A page is given its path's parameters, and whichever of `request`, `page_request` and `form` it names."""

    def __init__(self) -> None:
        self.routes: list[Route] = []

    def get(self, path: str) -> Callable[[Page], Page]:
        return lambda page: self._add("GET", path, page)

    def post(self, path: str) -> Callable[[Page], Page]:
        return lambda page: self._add("POST", path, page)

    def _add(self, method: str, path: str, page: Page) -> Page:
        wanted = inspect.signature(page).parameters.keys()

        def show(request: Request, body: bytes) -> Response:
            arguments: dict[str, Any] = dict(request.path_params)
            if "request" in wanted:
                arguments["request"] = request
            if "page_request" in wanted:
                arguments["page_request"] = PageRequest(request)
            if "form" in wanted:
                arguments["form"] = _form(body)
            return page(**arguments)

        async def answer(request: Request) -> Response:
            return await run_in_threadpool(show, request, await request.body())

        self.routes.append(Route(path, answer, methods=[method]))
        return page


def _form(body: bytes) -> Form:
    """Browsers end lines with CRLF, which would break a shell command, so they become LF."""
    pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return {name: value.replace("\r\n", "\n") for name, value in pairs}
