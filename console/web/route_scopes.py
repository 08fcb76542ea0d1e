"""Lists the routes that a scoped token may use. A route that is not listed here is closed to all of them.

Never list one that answers a run's question, changes a job, or shows a secret. A route that shows a job must pass it
through `hiding.py`, which `PageRequest.page` does for the values of a page.
"""

from starlette.requests import Request
from starlette.routing import Match

from console.web.tokens import ScopedToken, TokenScope

API_PATHS = ("/api/", "/mcp")  # the starts of the paths that FastAPI answers
_ROUTES: dict[TokenScope, tuple[str, ...]] = {
    "metrics": ("GET /metrics",),
    "read": (
        "GET /api/v1/openapi.json",
        "GET /api/v1/status",
        "GET /api/v1/spend",
        "GET /api/v1/workers",
        "GET /api/v1/jobs",
        "GET /api/v1/jobs/{job}",
        "GET /api/v1/runs",
        "GET /api/v1/runs/search",
        "GET /api/v1/runs/{run_id}",
        "GET /api/v1/runs/{run_id}/logs",
        "GET /api/v1/outbox",
        "GET /",
        "GET /jobs",
        "GET /jobs/{job_id}",
        "GET /runs",
        "GET /runs/{run_id}",
        "GET /runs/{run_id}/log",
        "GET /wakes",
        "GET /outbox",
        "GET /workers",
        "GET /spend",
        "POST /logout",
    ),
    "run": ("POST /api/v1/jobs/{job}/run",),
}
SCOPE_OF_ROUTE = {route: scope for scope, routes in _ROUTES.items() for route in routes}


def may_use(token: ScopedToken, request: Request) -> bool:
    needed = SCOPE_OF_ROUTE.get(f"{request.method} {_route_path(request)}")
    return needed is not None and token.includes(needed)


def _route_path(request: Request) -> str | None:
    """Finds the route as the router will find it, so that a new `/runs/all` could not pass as `/runs/{run_id}`."""
    if request.scope["path"].startswith(API_PATHS):
        from console.web.api.fastapi_compat import first_matching_path  # pages do not load the API

        return first_matching_path(request.app.routes, request.method, request.scope["path"])
    for route in request.app.routes:
        match, _ = route.matches(request.scope)
        if match == Match.FULL:
            return str(route.path)
    return None
