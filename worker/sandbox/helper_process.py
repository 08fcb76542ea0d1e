"""Starts one of our own modules as a process that outlives the worker, to clean up after it."""

import os
import socket
import subprocess
import sys

from worker.celery.cpu_policy import use_normal_policy


def blocking_pair() -> tuple[socket.socket, socket.socket]:
    """While Celery stops or reconnects, it gives every new socket of the process a timeout."""
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(True)
    return pair


def start_module(module: str, *args: str) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """The socket is the other end of the child's stdin, which therefore ends when the worker does."""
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
