"""Prepares the process of a service: its home, its log, and the signals that stop it."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event
from types import FrameType

from wakeline.common.errors import WakelineError
from wakeline.common.freed_memory import share_one_heap
from wakeline.common.printable import printable
from wakeline.config.home import DEFAULT_PROFILE, Home

INVITATION = "WAKELINE_INVITATION"
# The log lines of these libraries repeat our own, or show URLs, which may hold tokens.
_QUIET = {
    "celery": logging.ERROR,
    "kombu": logging.ERROR,
    "httpcore2": logging.ERROR,
    "httpx2": logging.ERROR,
    "openai": logging.ERROR,
    "anthropic": logging.ERROR,
}


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Drops the lines that Celery's consumer logs each time that it loses its connection to Redis."""
    if record.name != "celery.worker.consumer.consumer":
        return True
    # A full Redis makes the consumer restart again and again. The worker's own line names that cause.
    return record.levelno >= logging.CRITICAL and not str(record.msg).startswith("Frequent restarts")


def own_command(name: str) -> list[str]:
    """The command line of `wakeline NAME`, with the Python that runs this process."""
    # -P keeps the current folder off the import path.
    return [sys.executable, "-P", "-m", "console", name]


def run_without_cli(run: Callable[[], None]) -> None:
    """Runs a process that is no `wakeline` command, and prints its error as a command would."""
    try:
        run()
    except (WakelineError, OSError) as error:
        sys.exit(f"Error: {printable(str(error))}")


@contextmanager
def service_process(name: str, label: str | None = None) -> Iterator[tuple[Home, Event]]:
    """Yields the service's home, and the event that is set when the service should stop.

    Each line of its log has the `label`, or else the name.
    """
    from wakeline.runtime.service import SUPERVISED, Stopped

    if name in ("up", "worker"):
        _join_if_invited(Home())
    home = Home()
    if name in ("beat", "bridge", "redis"):
        home.check_holds_profiles()
    home.make_folders()
    # When a person starts the service, a broken config.yaml or .env stops it here, where they see the error.
    # When `up` or compose restarts it, it goes on, so that it can report the runs that the broken file fails.
    if not os.environ.get(SUPERVISED):
        profile = home.profile(DEFAULT_PROFILE)
        _ = profile.settings, profile.env
    with suppress(Stopped):
        yield home, start_process(label or name)


def _join_if_invited(home: Home) -> None:
    # The variable is removed from the environment, so that no job or plugin inherits it.
    word = os.environ.pop(INVITATION, "").strip()
    if not word:
        return
    from wakeline.runtime.machines.invitation import Invitation
    from wakeline.runtime.machines.joining import join

    try:
        join(home, Invitation.read(word))
    except WakelineError as error:
        if not home.joined:
            raise
        # The machine has joined before, so the variable may just be older than its last `worker join`.
        print(f"Warning: {INVITATION} is not used: {error}", file=sys.stderr)


def start_process(name: str) -> Event:
    """Sets up the log, and returns the event that SIGTERM, SIGINT or SIGHUP sets. A second SIGINT exits at once."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter(f"%(asctime)s {name:6} %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    handler.addFilter(_is_worth_logging)
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.raiseExceptions = False  # a closed terminal must not stop the work
    for logger, level in _QUIET.items():
        logging.getLogger(logger).setLevel(level)
    # Celery imports from the current folder, where a user's worker.py or beat.py may lie.
    os.chdir("/")
    share_one_heap()

    stop = Event()

    def on_signal(number: int, _frame: FrameType | None) -> None:
        if stop.is_set() and number == signal.SIGINT:
            os._exit(130)
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # An ignored signal stays ignored, as SIGHUP is under nohup. SIGINT is always handled.
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:
            signal.signal(number, on_signal)
    return stop
