"""A Python with this folder on its PYTHONPATH can look up and reach loopback only."""

import sys

_LOOPBACK = (None, "", "localhost", "127.0.0.1", "::1")


def _refuse_others(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in _LOOPBACK:
        raise OSError(f"the tests allow loopback only, not {host!r}")


sys.addaudithook(_refuse_others)
