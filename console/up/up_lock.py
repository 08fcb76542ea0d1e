"""The lock that lets only one `wakeline up` run in a home."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from wakeline.common.errors import WakelineError
from wakeline.config.home import Home


@contextmanager
def holding_up_lock(home: Home) -> Iterator[None]:
    """Raises at once if another process holds it."""
    with (home.state / "up.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            fix = "See `wakeline status`, or set another WAKELINE_HOME."
            raise WakelineError(f"`wakeline up` is already running in {home.root}", fix) from None
        yield
