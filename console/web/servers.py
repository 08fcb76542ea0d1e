"""All that `up` and `serve` listen with: the dashboard's server, and that of WAKELINE_HOOKS_PORT."""

import logging
from contextlib import ExitStack, closing
from functools import partial
from threading import Event, Thread
from typing import TYPE_CHECKING

from console.web.address import Listen, listen
from console.web.hooks.address import hooks_socket, note_url, public_url, url_of
from console.web.server import ServerThread, WebServer
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.store import Store

if TYPE_CHECKING:
    from starlette.types import ASGIApp

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 5  # shared/listening.lua relies on it


class Servers:
    def __init__(
        self, home: Home, host: str | None = None, port: int | None = None, listen: Listen = listen
    ) -> None:
        self._home = home
        self._stop = Event()
        self._hooks: ServerThread | None = None
        self._hooks_url = public_url()
        with ExitStack() as opened:
            self._dashboard = opened.enter_context(closing(WebServer(home, host, port, listen)))
            listener = hooks_socket(self._dashboard.socket.getsockname()[0], listen)
            if listener:
                self._hooks = opened.enter_context(
                    closing(ServerThread("server of hooks", listener, self._hooks_app))
                )
                self._hooks_url = self._hooks_url or url_of(listener)
            self._opened = opened.pop_all()
        note_url(home, self._hooks_url)

    def start(self) -> None:
        self._dashboard.start()
        if self._hooks:
            self._hooks.start()
            log.info("Hooks and pings: %s", url_of(self._hooks.socket))
        Thread(target=self._keep_noting_that_it_listens, name="listening", daemon=True).start()

    def close(self) -> None:
        self._stop.set()
        self._opened.close()

    def _hooks_app(self) -> "ASGIApp":
        from console.web.hooks.routes import HookRoutes

        return HookRoutes(None, self._home, partial(Store.of, self._home))

    def _keep_noting_that_it_listens(self) -> None:
        """From these notes the auditor knows when a ping could not have arrived."""
        store, is_back = None, True
        while not self._stop.is_set():
            try:
                store = store or Store.of(self._home)
                store.hooks.note_listening(is_back=is_back)
                is_back = False
            except WakelineError:
                is_back = True
            self._stop.wait(_HEARTBEAT_SECONDS)
