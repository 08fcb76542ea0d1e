"""Builds the web application: the dashboard and the API, each behind the guards."""

from collections.abc import Collection
from threading import Lock
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import State
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from console.web import downloads, monitoring
from console.web.access import WebAccess
from console.web.address import allowed_hosts, without_base
from console.web.guards import Guards
from console.web.hooks.routes import HookRoutes
from console.web.pages import page_routes
from console.web.pages.errors import show_errors_as_pages
from console.web.refusals import refusal, routing_refusal
from console.web.route_scopes import API_PATHS
from console.web.scope import Site
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.store import Store

if TYPE_CHECKING:
    from fastapi import FastAPI


def _on_error(_request: Request, error: Exception) -> Response:
    assert isinstance(error, WakelineError)
    return refusal(error)


class WebApp:
    """Hands each request to the pages or to the API.

    FastAPI and the API's models take 20 MB, and many homes never call the API. So its first request loads it.
    """

    def __init__(self, site: Site, access: WebAccess, hosts: Collection[str]) -> None:
        self.state = State({"site": site, "access": access})
        self._hosts = hosts
        self._api: FastAPI | None = None
        self._loading = Lock()
        routes = [
            Route("/healthz", monitoring.health),
            Route("/metrics", monitoring.metrics),
            Route(downloads.LINK_PATH, downloads.follow_link),
            *page_routes(),
        ]
        self.pages = Starlette(routes=routes, exception_handlers={HTTPException: routing_refusal})
        self._complete(self.pages)
        # It is added after the guards, so it sees a request before they do.
        self.pages.add_middleware(HookRoutes, home=site.home, open_store=site.store, base=access.base_path)

    def load_api(self) -> "FastAPI":
        with self._loading:
            if self._api is None:
                from console.web.api import make_api

                api = make_api(self.state.access.base_path)
                self._complete(api)
                self._api = api
            return self._api

    def _complete(self, app: Starlette) -> None:
        app.state = self.state
        app.add_middleware(Guards, access=self.state.access, hosts=self._hosts)
        app.add_exception_handler(WakelineError, _on_error)
        show_errors_as_pages(app)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = without_base(scope.get("path", ""), self.state.access.base_path)
        if not path.startswith(API_PATHS):
            await self.pages(scope, receive, send)
            return
        # It is loaded in a thread, so that pages and hooks are answered meanwhile.
        api = self._api or await run_in_threadpool(self.load_api)
        await api(scope, receive, send)


def make_app(
    home: Home,
    store: Store | None = None,
    access: WebAccess | None = None,
    hosts: Collection[str] | None = None,
) -> WebApp:
    """`hosts` are the host names that the server answers to, besides loopback."""
    if hosts is None:
        hosts = allowed_hosts()
    return WebApp(Site(home, store), access or WebAccess(home), hosts)
