"""What each service process sets up for itself: its home, its log, and stopping on a signal."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event
from types import FrameType

from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home

INVITATION = "WAKELINE_INVITATION"
# Their lines repeat ours, or hold URLs, which may hold tokens.
_QUIET = {
    "celery": logging.ERROR,
    "kombu": logging.ERROR,
    "httpx": logging.ERROR,
    "httpcore": logging.ERROR,
    "httpx2": logging.ERROR,
    "openai": logging.ERROR,
    "anthropic": logging.ERROR,
}


def _without_lost_connection(record: logging.LogRecord) -> bool:
    return record.name != "celery.worker.consumer.consumer" or record.levelno >= logging.CRITICAL


def own_command(name: str) -> list[str]:
    # -P keeps the current folder off the import path.
    return [sys.executable, "-P", "-m", "console", name]


@contextmanager
def service_process(name: str) -> Iterator[tuple[Home, Event]]:
    from wakeline.runtime.service import SUPERVISED, Stopped

    home = _joined(Home()) if name in ("up", "worker") else Home()
    if name in ("beat", "bridge", "redis"):
        home.check_holds_profiles()
    home.make_folders()
    # A broken file is refused while a person is there to see it. A service that is started again goes on,
    # so that the runs which the file breaks are reported.
    if not os.environ.get(SUPERVISED):
        profile = home.profile(DEFAULT_PROFILE)
        _ = profile.settings, profile.env
    with suppress(Stopped):
        yield home, start_process(name)


def _joined(home: Home) -> Home:
    # Taken out, so that no job or plugin is handed it.
    if word := os.environ.pop(INVITATION, "").strip():
        from wakeline.runtime.machines.invitation import Invitation
        from wakeline.runtime.machines.joining import join

        try:
            join(home, Invitation.read(word))
        except WakelineError as error:
            if not home.joined:
                raise
            # A service's variable may be older than the last `worker join`.
            print(f"Warning: {INVITATION} is not used: {error}", file=sys.stderr)
    return Home(home.root)


def start_process(name: str) -> Event:
    """Returns the event that SIGTERM, SIGINT or SIGHUP sets. A second SIGINT ends the process at once."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter(f"%(asctime)s {name:6} %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    handler.addFilter(_without_lost_connection)
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.raiseExceptions = False  # a closed terminal must not stop the work
    for logger, level in _QUIET.items():
        logging.getLogger(logger).setLevel(level)
    # Celery imports from the current folder, where a user's worker.py or beat.py may lie.
    os.chdir("/")

    stop = Event()

    def on_signal(number: int, _frame: FrameType | None) -> None:
        if stop.is_set() and number == signal.SIGINT:
            os._exit(130)
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # as under nohup
            signal.signal(number, on_signal)
    return stop
