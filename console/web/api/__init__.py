"""The routes that programs call: /api/v1, /healthz, /metrics and /mcp."""

from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.routing import Route

from console.web.api import (
    administration,
    applying,
    hooks,
    job_history,
    jobs,
    messaging,
    monitoring,
    profiles,
    questions,
    runs,
    wakes,
    watch_views,
)
from console.web.api.fastapi_compat import methods_for_path
from console.web.api.mcp import McpEndpoint
from console.web.api.routing import PREFIX
from console.web.refusals import refusal
from wakeline.common.errors import WakelineError

_ROUTE_MODULES = (
    jobs,
    applying,
    watch_views,
    hooks,
    job_history,
    runs,
    questions,
    wakes,
    messaging,
    profiles,
    administration,
    monitoring,
)


def _on_routing_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    causes = {404: "there is no such route", 405: f"this route takes no {request.method}"}
    cause = causes.get(error.status_code, error.detail)
    response = refusal(WakelineError(cause, f"{PREFIX}/openapi.json lists the routes."), error.status_code)
    response.headers.update(error.headers or {})
    if error.status_code == 405:
        # Starlette's own Allow header names only the methods of the first route that matches the path.
        routes = [route for module in _ROUTE_MODULES for route in module.router.routes]
        methods = methods_for_path(routes, request.scope["path"])
        if methods:
            response.headers["Allow"] = ", ".join(sorted(methods))
    return response


def _with_standard_keywords(schema: Any) -> Any:
    """A copy of an OpenAPI document in which limits have the names that JSON Schema gives them.

    When a field has a validator before its limit, pydantic writes the limit under its own name, such as `ge`.
    """
    if isinstance(schema, list):
        return [_with_standard_keywords(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    keywords = {"ge": "minimum", "le": "maximum"}
    if schema.get("type") == "array":
        keywords["maxLength"] = "maxItems"
    return {keywords.get(name, name): _with_standard_keywords(value) for name, value in schema.items()}


def add_api(app: FastAPI) -> None:
    for module in _ROUTE_MODULES:
        app.include_router(module.router)
    app.router.routes.append(Route("/mcp", McpEndpoint()))
    app.add_exception_handler(HTTPException, _on_routing_error)
    generate_document = app.openapi
    app.openapi = lambda: _with_standard_keywords(generate_document())  # type: ignore[method-assign]
