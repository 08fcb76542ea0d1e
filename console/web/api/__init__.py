"""The routes that programs call: /api/v1 and /mcp."""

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
from console.web.refusals import routing_refusal
from wakeline import __version__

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
    response = routing_refusal(request, error)
    if response.status_code == 405:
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


def make_api(base_path: str) -> FastAPI:
    # FastAPI's own documentation pages are turned off, because they load scripts from other hosts.
    app = FastAPI(
        title="Wakeline",
        version=__version__,
        openapi_url=f"{PREFIX}/openapi.json",
        servers=[{"url": base_path}] if base_path else None,
        docs_url=None,
        redoc_url=None,
    )
    for module in _ROUTE_MODULES:
        app.include_router(module.router)
    app.router.routes.append(Route("/mcp", McpEndpoint()))
    app.add_exception_handler(HTTPException, _on_routing_error)
    generate_document = app.openapi
    app.openapi = lambda: _with_standard_keywords(generate_document())  # type: ignore[method-assign]
    return app
