"""Serves from a thread. The web libraries are imported at the first connection, so an unused server costs nothing."""

import logging
import selectors
from threading import Event, Thread
from typing import TYPE_CHECKING

from console.web.access import WebAccess
from console.web.address import Address
from wakeline.config.home import Home

if TYPE_CHECKING:
    import uvicorn

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.5
_RETRY_SECONDS = 5
_STOP_SECONDS = 2


class WebServer:
    def __init__(self, home: Home, host: str | None = None, port: int | None = None) -> None:
        self._home = home
        self._access = WebAccess(home)
        self._address = Address(home, host, port)
        self.url = self._address.url
        self._stop = Event()
        self._uvicorn: uvicorn.Server | None = None
        self._thread = Thread(target=self._keep_serving, name="web", daemon=True)

    def start(self) -> None:
        self._access.tell_clients()
        self._thread.start()
        log.info("Dashboard: %s", self._access.login_link(self.url))

    def close(self) -> None:
        self._stop.set()
        if self._uvicorn:
            self._uvicorn.should_exit = True
            self._thread.join(_STOP_SECONDS + 1)
        self._address.socket.close()

    def _keep_serving(self) -> None:
        while not self._stop.is_set():
            try:
                if self._is_called():
                    self._serve()
            except (Exception, SystemExit):  # uvicorn exits when it cannot start
                if not self._stop.is_set():
                    log.exception("The dashboard has failed, and starts again at the next request.")
                    self._turn_away()
                    self._stop.wait(_RETRY_SECONDS)

    def _is_called(self) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self._address.socket, selectors.EVENT_READ)
            return bool(selector.select(_LOOK_SECONDS))

    def _turn_away(self) -> None:
        """Those who wait get a closed connection, and not a wait without end."""
        self._address.socket.setblocking(False)
        while True:
            try:
                self._address.socket.accept()[0].close()
            except OSError:
                return

    def _serve(self) -> None:
        import uvicorn

        from console.web.app import make_app

        app = make_app(self._home, access=self._access, hosts=self._address.hosts)
        app.state.site.stopping = self._stop
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)
        if not self._stop.is_set():
            # uvicorn closes the socket that it is given, and the port must outlive a failure.
            with self._address.socket.dup() as listener:
                self._uvicorn.run([listener])
        if not self._stop.is_set():
            raise RuntimeError("the server ended by itself")
