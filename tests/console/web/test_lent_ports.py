"""The web server on the ports that compose's `dashboard` container lends it."""

import os
import socket
from pathlib import Path
from threading import Event, Thread

import httpx2

from console.web.lent_ports import lend_ports, serve_on_lent_ports
from tests.support.ntfy_server import free_port
from tests.support.waiting import until
from wakeline.config.home import Home


def status(port):
    return httpx2.get(f"http://127.0.0.1:{port}/login", timeout=60).status_code


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_it_serves_for_as_long_as_each_loan_lasts(tmp_path, monkeypatch):
    monkeypatch.setattr("console.web.lent_ports._EVERY_ADDRESS", "127.0.0.1")
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    port, hooks_port, stop = free_port(), free_port(), Event()
    monkeypatch.setattr(os, "environ", {**os.environ, "WAKELINE_HOOKS_PORT": str(hooks_port)})
    meeting_point = Path("ports.sock")
    server = Thread(target=serve_on_lent_ports, args=(Home(tmp_path), stop, meeting_point))
    server.start()
    try:
        for _ in range(2):
            with lend_ports(port, meeting_point):
                assert (status(port), status(hooks_port)) == (200, 404)
            until(lambda: not listens(port) and not listens(hooks_port))
    finally:
        stop.set()
        server.join()
