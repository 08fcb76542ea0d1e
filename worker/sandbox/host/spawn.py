"""Starts a command's first process, or says why it cannot."""

import errno
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.host.wire import Order

_WHERE = "on this machine"


def spawn(order: Order, stdout: int, stderr: int) -> int:
    """Returns the pid, which is also the id of a new session and process group. The caller must reap it."""

    def start(argv: Sequence[str]) -> int:
        process = subprocess.Popen(
            argv,
            env=order.env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        process.returncode = 0  # or Popen would reap it behind the caller's back
        return process.pid

    try:
        os.chdir(order.cwd)
    except PermissionError:
        raise causes.closed_folder(Path(order.cwd)) from None
    except OSError:
        raise causes.no_folder(Path(order.cwd)) from None
    try:
        try:
            return start(order.argv)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script without a #! line is run by sh, as execvp and shells do.
            script = _find(order)
            if not script:
                raise
            return start(["/bin/sh", script, *order.argv[1:]])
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
