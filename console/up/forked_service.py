"""Starts a service as a fork of `up`, so that all services share the memory of the code that they have in common.

A fork is still a process of its own, and can crash alone. A process with threads must not fork, and `up` has them once
its web server runs. So only the first start is a fork, and a service that is started again is a new program.
"""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from wakeline.config.settings import Settings
from wakeline.model.heartbeats import Service
from wakeline.model.jobs import Job
from wakeline.model.runs import Run

# What more than one process needs, beside what `up` has imported for itself.
_SHARED_MODULES = (
    "wakeline.operations.runs",
    "wakeline.operations.incoming",
    # Celery and uvicorn both import these.
    "click",
    "logging.handlers",
    "multiprocessing",
)


def can_fork() -> bool:
    """On macOS, the system's libraries do not work in a fork."""
    return sys.platform == "linux" and threading.active_count() == 1


def load_shared_code() -> None:
    for name in _SHARED_MODULES:
        import_module(name)
    for model in (Job, Run, Service, Settings):
        model.model_rebuild()  # pydantic would otherwise build each one at its first use, in every process
    gc.collect()
    # The collector writes to each object that it looks at, and each page that is written to is no longer shared.
    gc.freeze()


class ForkedService:
    """A fork that calls `run`, and that `ps` shows as `wakeline NAME`.

    It has the part of `subprocess.Popen`'s interface that `Child` uses.
    """

    def __init__(self, name: str, env: Mapping[str, str], run: Callable[[], None]) -> None:
        self.returncode: int | None = None
        # Until the fork has reset its handlers, those of `up` would take its signals.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self.pid = os.fork()
            if self.pid == 0:
                _run_service(name, env, run, mask)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self) -> int | None:
        return self._reap(0)

    def _reap(self, options: int) -> int | None:
        if self.returncode is None:
            pid, status = os.waitpid(self.pid, options)
            if pid:
                self.returncode = os.waitstatus_to_exitcode(status)
        return self.returncode


def _run_service(
    name: str, env: Mapping[str, str], run: Callable[[], None], mask: set[int | signal.Signals]
) -> NoReturn:
    """It never returns, because the code further up the stack belongs to `up`."""
    code = 1
    try:
        _leave_up_behind(name, env)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        run()
        code = 0
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        else:
            code = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(code)


def _leave_up_behind(name: str, env: Mapping[str, str]) -> None:
    """Makes this process what a new `wakeline NAME` would be."""
    os.setpgid(0, 0)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    # A service must not hold the locks and sockets of `up`. Objects here still know their numbers, so each is pointed
    # at /dev/null. If it were closed, a new file could get that number.
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in {0, *map(int, os.listdir("/proc/self/fd"))} - {1, 2, nothing}:
        os.dup2(nothing, descriptor, inheritable=descriptor == 0)
    _set_title(f"python -m console {name}")
    os.environ.update(env)
    sys.argv = [sys.argv[0], name]


def _set_title(title: str) -> None:
    """Changes what `ps` shows. It has no effect once the environment has been rewritten."""
    os.environ["SPT_NOENV"] = "1"  # setproctitle would otherwise blank /proc/self/environ
    from setproctitle import setproctitle

    setproctitle(title)
    del os.environ["SPT_NOENV"]
