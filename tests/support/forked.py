"""Runs the real command in a process of its own, forked from one that has done its imports.

The tests give hundreds of commands, and importing is four fifths of what one costs.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from functools import cache

_SECONDS = 120
# Python reads these when it starts.
_AT_START = ("PYTHON", "LANG", "LC_")


def can_fork(env):
    def at_start(variables):
        return {name: value for name, value in variables.items() if name.startswith(_AT_START)}

    return at_start(env) == at_start(_server()[1])


@cache
def _server():
    """It ends when this process does, which closes the socket."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    env = dict(os.environ)
    server = subprocess.Popen(
        [sys.executable, "-P", __file__, str(theirs.fileno())],
        env=env,
        pass_fds=[theirs.fileno()],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    theirs.close()
    return ours, env, server


def run(argv, env, cwd, input):
    line, far_end = socket.socketpair()
    with (
        line,
        tempfile.TemporaryFile("w+") as stdin,
        tempfile.TemporaryFile("w+") as stdout,
        tempfile.TemporaryFile("w+") as stderr,
    ):
        stdin.write(input), stdin.seek(0)
        with far_end:
            socket.send_fds(_server()[0], [b"."], [f.fileno() for f in (far_end, stdin, stdout, stderr)])
        line.settimeout(2 * _SECONDS)
        line.sendall(json.dumps([argv, env, str(cwd)]).encode() + b"\n")
        code = int(line.recv(16))
        stdout.seek(0), stderr.seek(0)
        return subprocess.CompletedProcess(argv, code, stdout.read(), stderr.read())


def _serve(orders):
    """Returns only in a process that is to be the command."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([orders, sys.stdin], [], [])[0]:
        line, *streams = socket.recv_fds(orders, 1, 4)[1]
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            with open(line, closefd=False) as file:
                argv, env, cwd = json.loads(file.readline())
            if command := os.fork():
                signal.signal(signal.SIGALRM, lambda *_: os.kill(command, signal.SIGKILL))
                signal.alarm(_SECONDS)
                os.write(line, b"%d" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
                os._exit(0)
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            for descriptor in (line, *streams, orders.detach()):
                os.close(descriptor)
            return argv, env, cwd
        for descriptor in (line, *streams):
            os.close(descriptor)
    sys.exit()


if __name__ == "__main__":
    import time

    import rich.table  # noqa: F401

    import wakeline.runtime.broker  # noqa: F401
    from console.cli.app import build_app
    from console.main import main

    build_app()  # imports every command, once for all the forks
    sys.argv, variables, folder = _serve(socket.socket(fileno=int(sys.argv[1])))
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    os.chdir(folder)
    main()
