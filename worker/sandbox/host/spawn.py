"""Starts a command's first process, or says why it cannot."""

import errno
import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.host.wire import Order

_WHERE = "on this machine"
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def keep_descriptors_from_commands() -> None:
    """Call it once before `spawn`, which closes none. A descriptor that is received later needs the same."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor > 2:
            with suppress(OSError):  # the listing's own is closed already
                os.set_inheritable(descriptor, False)


def _start(argv: Sequence[str], env: dict[str, str], stdout: int, stderr: int) -> int:
    """Starts a program in a new session. `posix_spawnp` takes less than half the time of `subprocess`."""
    os.putenv("PATH", env.get("PATH", os.defpath))  # it searches our own PATH, and not the one in `env`
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0),
        (os.POSIX_SPAWN_DUP2, stdout, 1),
        (os.POSIX_SPAWN_DUP2, stderr, 2),
    ]
    try:
        return os.posix_spawnp(
            argv[0], tuple(argv), env, file_actions=streams, setsid=True, setsigdef=_IGNORED_BY_PYTHON
        )
    except NotImplementedError:  # a Python that was built for an old C library lacks `setsid`
        process = subprocess.Popen(
            argv, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
        process.returncode = 0  # or Popen would reap it behind the caller's back
        return process.pid


def spawn(order: Order, stdout: int, stderr: int) -> int:
    """Returns the pid, which is also the id of a new session and process group. The caller must reap it."""
    try:
        os.chdir(order.cwd)
    except PermissionError:
        raise causes.closed_folder(Path(order.cwd)) from None
    except OSError:
        raise causes.no_folder(Path(order.cwd)) from None
    try:
        try:
            return _start(order.argv, order.env, stdout, stderr)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script without a #! line is run by sh, as execvp and shells do.
            script = _find(order)
            if not script:
                raise
            return _start(["/bin/sh", script, *order.argv[1:]], order.env, stdout, stderr)
    except OSError as error:
        raise _explain(error, order) from None
    finally:
        os.chdir("/")  # an idle supervisor must not keep a disk from being unmounted


def _find(order: Order) -> str | None:
    return shutil.which(order.argv[0], path=order.env.get("PATH", os.defpath))


def _explain(error: OSError, order: Order) -> WakelineError:
    program = order.argv[0]
    match error.errno:
        case errno.ENOENT if _find(order):
            return causes.no_interpreter(program, _WHERE)
        case errno.ENOENT | errno.ENOTDIR | errno.ENAMETOOLONG | errno.ELOOP:
            return causes.no_program(program, _WHERE)
        case errno.EACCES | errno.EPERM | errno.ENOEXEC:
            return causes.not_executable(program)
        case errno.E2BIG:
            return causes.too_long()
    return causes.system_refused(error)
