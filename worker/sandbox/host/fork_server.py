"""The process that forks supervisors, so that they share one Python start-up and most of their memory.

The worker cannot fork them itself: it has threads, and connections that a supervisor must not hold open.
"""

import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from worker.sandbox.host.supervisor import CommandSupervisor


def main(folder: Path) -> None:
    """For each socket that the worker sends, forks a supervisor on it, and answers with one byte: 0 or an errno."""
    # A supervisor must end only when the worker goes, so it withstands these signals. It gets empty handlers
    # because commands would inherit ignored signals.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    worker = socket.socket(fileno=0)
    with suppress(ConnectionError):
        while True:
            _, fds, _, _ = socket.recv_fds(worker, 1, 1)
            if not fds:
                return
            error_number = _fork_supervisor(worker, fds[0], folder)
            os.close(fds[0])
            worker.sendall(bytes([error_number]))


def _fork_supervisor(worker: socket.socket, connection: int, folder: Path) -> int:
    try:
        child = os.fork()
    except OSError as error:
        return error.errno or 1
    if child == 0:
        # The supervisor must not hold the fork server's stdin open.
        os.dup2(os.open(os.devnull, os.O_RDONLY), worker.detach())
        CommandSupervisor(socket.socket(fileno=connection), folder).serve()
        os._exit(0)
    return 0


if __name__ == "__main__":
    main(Path(sys.argv[1]))
