"""The socket of WAKELINE_HOOKS_PORT, and the address that `cron hook` puts before a job's path."""

import ipaddress
import os
import re
import socket
from contextlib import suppress

from console.web.address import DEFAULT_HOST, Listen, listen, port_from_env
from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.config.home import Home, write_private
from wakeline.operations.hooks import HOOKS_URL_FILE


def hooks_socket(dashboard_ip: str, listen: Listen = listen) -> socket.socket | None:
    """The listening socket, or None if hooks have no port of their own."""
    port = port_from_env("WAKELINE_HOOKS_PORT")
    if port is None:
        return None
    host = os.environ.get("WAKELINE_HOOKS_HOST", "").strip().strip("[]") or dashboard_ip
    try:
        listener = listen(host, port)
    except WakelineError as error:
        fix = "Set WAKELINE_HOOKS_HOST to an address of this machine, and WAKELINE_HOOKS_PORT to a number above 1023."
        raise WakelineError(error.cause.replace("the dashboard", "the server of hooks"), fix) from None
    if listener is None:
        raise WakelineError(
            f"port {port} is in use", "Stop what listens there, or change WAKELINE_HOOKS_PORT."
        )
    return listener


def url_of(listener: socket.socket) -> str:
    ip, port, *_ = listener.getsockname()
    if ipaddress.ip_address(ip).is_unspecified:
        ip = DEFAULT_HOST
    host = f"[{ip}]" if ":" in ip else ip
    return f"http://{host}:{port}"


def public_url() -> str | None:
    url = os.environ.get("WAKELINE_HOOKS_URL", "").strip().rstrip("/")
    if url and not re.fullmatch(r"https?://[^/?#\s]+[^?#\s]*", url):
        fix = "Write it like https://hooks.example.com."
        raise BadInput(f"{quoted(url)} is not a server's address", fix, field="WAKELINE_HOOKS_URL")
    return url or None


def note_url(home: Home, url: str | None) -> None:
    with suppress(OSError):  # a full disk must not stop a restart
        if url:
            write_private(home.state / HOOKS_URL_FILE, url + "\n")
        else:
            (home.state / HOOKS_URL_FILE).unlink(missing_ok=True)
