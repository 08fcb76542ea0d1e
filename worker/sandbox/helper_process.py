"""Starts one of our own modules as a process that outlives the worker, to clean up after it."""

import os
import socket
import subprocess
import sys

from worker.celery.cpu_policy import use_normal_policy


def blocking_pair() -> tuple[socket.socket, socket.socket]:
    """A pair of sockets with no timeout. While Celery stops or reconnects, it sets a default timeout."""
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(True)
    return pair


def start_module(module: str, *args: str) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Returns the process, and a socket to its stdin. The process sees its stdin end when the worker dies."""
    ours, theirs = blocking_pair()
    with theirs:
        try:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *args],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))},
                start_new_session=True,  # a signal to the worker's group must not reach it
            )
        except OSError:
            ours.close()
            raise
    use_normal_policy(child.pid)
    return child, ours
