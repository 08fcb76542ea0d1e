"""All that programs call: /api/v1, /healthz, /metrics and /mcp."""

from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.routing import Route

from console.web.api import jobs, monitoring, profiles, runs, talk, upkeep, wakes
from console.web.api.fastapi_compat import methods_for_path
from console.web.api.mcp import McpEndpoint
from console.web.api.routing import PREFIX
from console.web.refusals import refusal
from wakeline.common.errors import WakelineError

_PARTS = (jobs, runs, wakes, talk, profiles, upkeep, monitoring)


def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    causes = {404: "there is no such route", 405: f"this route takes no {request.method}"}
    cause = causes.get(error.status_code, error.detail)
    response = refusal(WakelineError(cause, f"{PREFIX}/openapi.json lists the routes."), error.status_code)
    response.headers.update(error.headers or {})
    if error.status_code == 405:
        # Starlette's own Allow header names only the methods of the first route that matches the path.
        routes = [route for part in _PARTS for route in part.router.routes]
        methods = methods_for_path(routes, request.scope["path"])
        if methods:
            response.headers["Allow"] = ", ".join(sorted(methods))
    return response


def _standard(part: Any) -> Any:
    """pydantic leaves a limit under its own name where a validator precedes it."""
    if isinstance(part, list):
        return [*map(_standard, part)]
    if not isinstance(part, dict):
        return part
    names = {"ge": "minimum", "le": "maximum"} | (
        {"maxLength": "maxItems"} if part.get("type") == "array" else {}
    )
    return {names.get(name, name): _standard(value) for name, value in part.items()}


def add_api(app: FastAPI) -> None:
    for part in _PARTS:
        app.include_router(part.router)
    app.router.routes.append(Route("/mcp", McpEndpoint()))
    app.add_exception_handler(HTTPException, _no_route)
    describe = app.openapi
    app.openapi = lambda: _standard(describe())  # type: ignore[method-assign]
