"""Runs the web server in a thread, and starts it again if it fails.

The web libraries are imported at the first connection, so a server that nobody uses costs no memory.
"""

import logging
import selectors
import socket
from collections.abc import Callable
from threading import Event, Thread
from typing import TYPE_CHECKING

from console.web.access import WebAccess
from console.web.address import Address, Listen, listen
from wakeline.common.freed_memory import release_freed_memory
from wakeline.config.home import Home

if TYPE_CHECKING:
    import uvicorn
    from starlette.types import ASGIApp

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5
_STOP_SECONDS = 2
_RELEASE_SECONDS = 2


async def _release_freed_memory() -> None:
    """Compiling a template or building a large page leaves megabytes behind."""
    release_freed_memory()


class ServerThread:
    def __init__(self, name: str, listener: socket.socket, make_app: Callable[[], "ASGIApp"]) -> None:
        self.socket = listener
        self._name = name
        self._make_app = make_app
        self._stop = Event()
        self._uvicorn: uvicorn.Server | None = None
        self._thread = Thread(target=self._keep_serving, name="web", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._uvicorn:
            self._uvicorn.should_exit = True
            self._thread.join(_STOP_SECONDS + 1)
        self.socket.close()

    def _keep_serving(self) -> None:
        while not self._stop.is_set():
            try:
                if self._has_waiting_connection():
                    self._serve()
            except (Exception, SystemExit):  # uvicorn exits when it cannot start
                if not self._stop.is_set():
                    log.exception("The %s has failed, and starts again at the next request.", self._name)
                    self._close_waiting_connections()
                    self._stop.wait(_RETRY_SECONDS)

    def _has_waiting_connection(self) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self.socket, selectors.EVENT_READ)
            return bool(selector.select(_POLL_SECONDS))

    def _close_waiting_connections(self) -> None:
        """Closes the connections that wait to be accepted, so that their clients do not hang."""
        self.socket.setblocking(False)
        while True:
            try:
                connection, _ = self.socket.accept()
                connection.close()
            except OSError:
                return

    def _serve(self) -> None:
        import uvicorn

        config = uvicorn.Config(
            self._make_app(),
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_STOP_SECONDS,
            callback_notify=_release_freed_memory,
            timeout_notify=_RELEASE_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)
        if not self._stop.is_set():
            # uvicorn closes the socket that it is given. It gets a copy, so that we keep the port if it fails.
            with self.socket.dup() as listener:
                self._uvicorn.run([listener])
        if not self._stop.is_set():
            raise RuntimeError("the server ended by itself")


class WebServer(ServerThread):
    """The server of the dashboard and the API."""

    def __init__(
        self, home: Home, host: str | None = None, port: int | None = None, listen: Listen = listen
    ) -> None:
        self._home = home
        self._access = WebAccess(home)
        self._address = Address(home, host, port, listen)
        self.url = self._address.url
        super().__init__("dashboard", self._address.socket, self._app)

    def start(self) -> None:
        self._access.share_token_with_clients()
        super().start()
        log.info("Dashboard: %s", self._access.login_link(self.url))
        base = self._access.base_path
        for url in {profile.dashboard_url for profile in self._home.profiles()}:
            if url and not url.endswith(base):
                log.warning(
                    "Links in messages will miss the dashboard. Add %s to `dashboard.url`, %s.", base, url
                )

    def _app(self) -> "ASGIApp":
        from console.web.app import make_app

        app = make_app(self._home, access=self._access, hosts=self._address.hosts)
        app.state.site.stopping = self._stop
        return app
