"""The server's listening socket, its URL, and the host names that it answers to."""

import errno
import ipaddress
import logging
import os
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.config.home import Home, write_private

log = logging.getLogger(__name__)

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8750
_BASE_PATH = re.compile(r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]{1,5})?")

# What opens a listening socket for a host and a port, as `listen` does.
Listen = Callable[[str, int], socket.socket | None]


def host_name(header: str) -> str | None:
    """The name in a Host header, without its port. None if the header is malformed."""
    found = _HOST.fullmatch(header.lower())
    if not found:
        return None
    ipv6_address, name = found.groups()
    return (ipv6_address or name).rstrip(".")


def is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name == "localhost"


def allowed_hosts() -> frozenset[str]:
    """The names in WAKELINE_ALLOWED_HOSTS."""
    names = set()
    for entry in os.environ.get("WAKELINE_ALLOWED_HOSTS", "").replace(",", " ").split():
        name = host_name(entry) or host_name(f"[{entry}]")
        if name is None:
            fix = "List names or addresses with commas, such as nas.lan,192.168.1.20."
            raise BadInput(f"{quoted(entry)} is not a host name", fix, field="WAKELINE_ALLOWED_HOSTS")
        names.add(name)
    return frozenset(names)


def base_path() -> str:
    """WAKELINE_BASE_PATH as `/wakeline`, or an empty text if the server has the whole of its host."""
    text = os.environ.get("WAKELINE_BASE_PATH", "").strip()
    path = f"/{text.strip('/')}".removesuffix("/")
    if not _BASE_PATH.fullmatch(path):
        fix = "Write it like /wakeline, with letters, digits and the signs . - _ ~ between the slashes."
        raise BadInput(f"{quoted(text)} is not a path", fix, field="WAKELINE_BASE_PATH")
    return path


def without_base(path: str, base: str) -> str:
    """The path as the routes spell it. A proxy may have taken the base off already, and a health check has none."""
    if not base or not f"{path}/".startswith(f"{base}/"):
        return path
    # The router would answer a slash at the end with a redirect, which would leave the base.
    return path.removeprefix(base).rstrip("/") or "/"


def port_from_env(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    if not text:
        return None
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
        raise BadInput(f"{quoted(text)} is not a port", "Give a number up to 65535.", field=name)
    return int(text)


def listen(host: str, port: int) -> socket.socket | None:
    """A socket that listens on this port, or None if the port is in use."""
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
    # Connections inherit TCP_NODELAY. Without it, each response on a reused connection is delayed by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def last_url(home: Home) -> str | None:
    """The URL at which this home's server last listened."""
    with suppress(OSError, ValueError):
        return (home.state / "dashboard.url").read_text().strip() or None
    return None


def _last_port(home: Home) -> int:
    with suppress(ValueError):
        return urlsplit(last_url(home) or "").port or 0
    return 0


def _listen_on_free_port(home: Home, host: str, port: int | None, listen: Listen) -> socket.socket:
    # If the default port is taken, say by another home, this home's last port is tried before a random one (0).
    # That keeps its bookmarks working.
    choices = [DEFAULT_PORT, _last_port(home), 0] if port is None else [port]
    for choice in choices:
        listener = listen(host, choice)
        if listener:
            return listener
    raise WakelineError(f"port {port} is in use", "Stop what listens there, or give another --port.")


class Address:
    """A listening socket with its URL. If no port is given and the default is in use, it takes a free one."""

    def __init__(
        self, home: Home, host: str | None = None, port: int | None = None, listen: Listen = listen
    ) -> None:
        host = host or os.environ.get("WAKELINE_HOST", "")
        host = host.strip().strip("[]").lower() or DEFAULT_HOST
        if port is None:
            port = port_from_env("WAKELINE_PORT")
        self.hosts, base = allowed_hosts(), base_path()
        self.socket = _listen_on_free_port(home, host, port, listen)
        bound_ip, bound_port, *_ = self.socket.getsockname()
        if port is None and bound_port != DEFAULT_PORT:
            message = "Port %d is in use, so the dashboard takes %d. Choose one with --port."
            log.info(message, DEFAULT_PORT, bound_port)
        if ipaddress.ip_address(bound_ip).is_unspecified:  # 0.0.0.0 cannot stand in a link
            host = "::1" if ":" in bound_ip else DEFAULT_HOST
        self.hosts |= {host}
        url_host = f"[{host}]" if ":" in host else host
        self.url = f"http://{url_host}:{bound_port}{base}"
        with suppress(OSError):  # a full disk must not stop a restart
            write_private(home.state / "dashboard.url", self.url + "\n")
