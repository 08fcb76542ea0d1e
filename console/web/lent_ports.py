"""Lets the web server in compose's `beat` container listen on the ports of the `dashboard` container.

`beat` is on the machine's network. `dashboard` has a network of its own, where its ports are published and a proxy can
join it. So `dashboard` opens the listening sockets, and lends them over a Unix socket. A socket stays in the network
in which it was opened. The loan lasts until either container hangs up.
"""

import json
import logging
import os
import select
import socket
import sys
from contextlib import closing
from pathlib import Path
from threading import Event

from console.processes import run_without_cli
from console.web.address import listen, port_from_env
from console.web.servers import Servers
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home

log = logging.getLogger(__name__)

MEETING_POINT = Path("/run/wakeline/ports.sock")
# The server takes these from the `dashboard` container, which is where an override file sets them.
_VARIABLES = (
    "WAKELINE_ALLOWED_HOSTS",
    "WAKELINE_BASE_PATH",
    "WAKELINE_HOOKS_PORT",
    "WAKELINE_HOOKS_URL",
    "WAKELINE_TOKEN",
)
_EVERY_ADDRESS = "0.0.0.0"
_MAX_MESSAGE_BYTES = 2**16
_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5


def lend_ports(port: int, meeting_point: Path = MEETING_POINT) -> socket.socket:
    """Waits for a borrower, and sends it the listening sockets. Returns the connection to it."""
    with socket.socket(socket.AF_UNIX) as server:
        meeting_point.unlink(missing_ok=True)
        server.bind(str(meeting_point))
        meeting_point.chmod(0o600)
        server.listen()
        borrower, _ = server.accept()
    descriptors = []
    for number in (port, port_from_env("WAKELINE_HOOKS_PORT")):
        if number is None:
            continue
        listener = listen(_EVERY_ADDRESS, number)
        if listener is None:
            raise WakelineError(f"port {number} is in use", "Change WAKELINE_PORT or WAKELINE_HOOKS_PORT.")
        descriptors.append(listener.detach())
    variables = {name: os.environ.get(name, "") for name in _VARIABLES}
    socket.send_fds(borrower, [json.dumps(variables).encode()], descriptors)
    for descriptor in descriptors:
        os.close(descriptor)
    return borrower


def serve_on_lent_ports(home: Home, stop: Event, meeting_point: Path = MEETING_POINT) -> None:
    """Serves whenever the `dashboard` container runs, until `stop` is set."""
    while not stop.is_set():
        try:
            with socket.socket(socket.AF_UNIX) as lender:
                lender.connect(str(meeting_point))
                _serve_until_hung_up(home, stop, lender)
        except (FileNotFoundError, ConnectionError):  # it is stopped, or has lent its ports to another `beat`
            stop.wait(_POLL_SECONDS)
        except (OSError, WakelineError) as error:
            log.error("The dashboard cannot start: %s", error)
            stop.wait(_RETRY_SECONDS)


def _serve_until_hung_up(home: Home, stop: Event, lender: socket.socket) -> None:
    message, descriptors, _, _ = socket.recv_fds(lender, _MAX_MESSAGE_BYTES, 2)
    if not descriptors:
        raise ConnectionResetError
    listeners = [socket.socket(fileno=descriptor) for descriptor in descriptors]
    os.environ.update(json.loads(message))
    by_port = {listener.getsockname()[1]: listener for listener in listeners}
    port = listeners[0].getsockname()[1]
    with closing(Servers(home, _EVERY_ADDRESS, port, lambda _host, number: by_port[number])) as servers:
        servers.start()
        while not stop.is_set():
            hung_up, _, _ = select.select([lender], [], [], _POLL_SECONDS)
            if hung_up:
                return


def main() -> None:
    connection = lend_ports(int(sys.argv[1]))
    print("The dashboard's server and its log are in the container `beat`.", file=sys.stderr)
    # All that is left is to hold the connection until it ends, which `cat` does in a hundredth of Python's memory.
    os.dup2(connection.fileno(), 0)
    os.execvp("cat", ["cat"])


if __name__ == "__main__":
    run_without_cli(main)
