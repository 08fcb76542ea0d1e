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
    # Only the worker's going ends a supervisor. Handlers, unlike ignored signals, are not passed to commands.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    worker = socket.socket(fileno=0)
    with suppress(ConnectionError):
        while fds := socket.recv_fds(worker, 1, 1)[1]:
            try:
                child = os.fork()
            except OSError as error:
                answer = error.errno or 1
            else:
                if child == 0:
                    os.dup2(os.open(os.devnull, os.O_RDONLY), worker.detach())
                    CommandSupervisor(socket.socket(fileno=fds[0]), folder).serve()
                    os._exit(0)
                answer = 0
            os.close(fds[0])
            worker.sendall(bytes([answer]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
