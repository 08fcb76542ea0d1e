"""A process that ends a container at its timeout, or when the worker dies.

It is used only for an image without a shell. In any other container, loop.sh does the same work.
"""

import select
import sys
from contextlib import suppress

from wakeline.common.errors import WakelineError
from worker.sandbox.container.removal import remove
from worker.sandbox.engine import Engine

_MAX_WAIT = 10**8  # the most that select takes on macOS
_POLL_SECONDS = 0.5


def main(container: str, seconds: float) -> None:
    """Kills the container `seconds` after its command starts, and removes it if the worker dies."""
    engine = Engine()
    # The engine is asked, because the worker may be frozen just as the command starts.
    while not _has_started(engine, container):
        if _worker_dies_within(_POLL_SECONDS):
            break
    if not _worker_dies_within(min(seconds, _MAX_WAIT)):
        with suppress(WakelineError), engine.api() as api:
            api.kill(container)
        sys.stdin.buffer.read()  # a worker that is alive still needs the container, to read its exit code
    remove(engine, container)


def _has_started(engine: Engine, container: str) -> bool:
    with suppress(WakelineError), engine.api() as api:
        return api.inspect_container(container)["State"]["Status"] in ("running", "paused", "exited")
    return False


def _worker_dies_within(seconds: float) -> bool:
    """The worker writes nothing to stdin, and kills this process when it is done. So stdin ends only at its death."""
    readable, _, _ = select.select([sys.stdin], [], [], seconds)
    return bool(readable)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
