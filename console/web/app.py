"""Builds the FastAPI application: the API and the dashboard, behind the guards."""

from collections.abc import Collection

from fastapi import FastAPI, Request, Response

from console.web import downloads
from console.web.access import WebAccess
from console.web.address import allowed_hosts
from console.web.api import add_api
from console.web.guards import Guards
from console.web.hooks.routes import HookRoutes
from console.web.pages import add_pages
from console.web.refusals import refusal
from console.web.scope import Site
from wakeline import __version__
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.store import Store


def _on_error(_request: Request, error: Exception) -> Response:
    assert isinstance(error, WakelineError)
    return refusal(error)


def make_app(
    home: Home,
    store: Store | None = None,
    access: WebAccess | None = None,
    hosts: Collection[str] | None = None,
) -> FastAPI:
    """`hosts` are the host names that the server answers to, besides loopback."""
    access = access or WebAccess(home)
    # FastAPI's own documentation pages are turned off, because they load scripts from other hosts.
    app = FastAPI(
        title="Wakeline",
        version=__version__,
        openapi_url="/api/v1/openapi.json",
        servers=[{"url": access.base_path}] if access.base_path else None,
        docs_url=None,
        redoc_url=None,
    )
    app.state.site = Site(home, store)
    app.state.access = access
    if hosts is None:
        hosts = allowed_hosts()
    app.add_middleware(Guards, access=app.state.access, hosts=hosts)
    # It is added after the guards, so it sees a request before they do.
    app.add_middleware(HookRoutes, home=home, open_store=app.state.site.store, base=access.base_path)
    app.add_exception_handler(WakelineError, _on_error)
    add_api(app)
    app.include_router(downloads.router, include_in_schema=False)
    add_pages(app)  # comes last, because it wraps the error handlers that were added above
    return app
