"""Where the server listens, and under which names it may be asked for."""

import errno
import ipaddress
import logging
import os
import re
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.config.home import Home, write_private

log = logging.getLogger(__name__)

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8750
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]{1,5})?")


def host_name(header: str) -> str | None:
    """The name in a Host header, without its port."""
    found = _HOST.fullmatch(header.lower())
    return (found[1] or found[2]).rstrip(".") if found else None


def is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name == "localhost"


def allowed_hosts() -> frozenset[str]:
    names = set()
    for entry in os.environ.get("WAKELINE_ALLOWED_HOSTS", "").replace(",", " ").split():
        name = host_name(entry) or host_name(f"[{entry}]")
        if name is None:
            fix = "List names or addresses with commas, such as nas.lan,192.168.1.20."
            raise BadInput(f"{quoted(entry)} is not a host name", fix, field="WAKELINE_ALLOWED_HOSTS")
        names.add(name)
    return frozenset(names)


def _asked_port() -> int | None:
    text = os.environ.get("WAKELINE_PORT", "").strip()
    if text and not (re.fullmatch(r"[0-9]{1,5}", text) and int(text) <= 65535):
        raise BadInput(f"{quoted(text)} is not a port", "Give a number up to 65535.", field="WAKELINE_PORT")
    return int(text) if text else None


def _bound(host: str, port: int) -> socket.socket | None:
    """None if the port is taken."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=128)
    except (OSError, TypeError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        if number == errno.EADDRINUSE:
            return None
        why = os.strerror(number) if number > 0 else "there is no such host"
        fix = "Give --host an address of this machine, and --port a number above 1023."
        raise WakelineError(
            f"the dashboard cannot listen on {quoted(host)}, port {port}: {why}", fix
        ) from None
    # Connections inherit it. Without it, each answer on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def last_url(home: Home) -> str | None:
    with suppress(OSError, ValueError):
        return (home.state / "dashboard.url").read_text().strip() or None
    return None


def _last_port(home: Home) -> int:
    with suppress(ValueError):
        return urlsplit(last_url(home) or "").port or 0
    return 0


class Address:
    """A listening socket. A port that nobody asked for gives way to a free one."""

    def __init__(self, home: Home, host: str | None = None, port: int | None = None) -> None:
        host = (host or os.environ.get("WAKELINE_HOST", "")).strip().strip("[]").lower() or DEFAULT_HOST
        port = _asked_port() if port is None else port
        self.hosts = allowed_hosts()
        # The port of last time comes before any other, so that a second home's bookmarks keep working.
        for choice in (DEFAULT_PORT, _last_port(home), 0) if port is None else (port,):
            if listener := _bound(host, choice):
                break
        else:
            raise WakelineError(f"port {port} is in use", "Stop what listens there, or give another --port.")
        self.socket = listener
        bound, taken = listener.getsockname()[:2]
        if port is None and taken != DEFAULT_PORT:
            log.info(
                "Port %d is in use, so the dashboard takes %d. Choose one with --port.", DEFAULT_PORT, taken
            )
        if ipaddress.ip_address(bound).is_unspecified:
            host = "::1" if ":" in bound else DEFAULT_HOST
        self.hosts |= {host}
        self.url = f"http://[{host}]:{taken}" if ":" in host else f"http://{host}:{taken}"
        with suppress(OSError):  # a full disk must not stop a restart
            write_private(home.state / "dashboard.url", self.url + "\n")
