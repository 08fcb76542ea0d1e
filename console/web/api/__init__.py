"""All that programs call: /api/v1, /healthz, /metrics and /mcp."""

from fastapi import FastAPI
from starlette.routing import Route

from console.web.api import monitoring
from console.web.api.mcp import McpEndpoint


def add_api(app: FastAPI) -> None:
    app.include_router(monitoring.router)
    app.router.routes.append(Route("/mcp", McpEndpoint()))
