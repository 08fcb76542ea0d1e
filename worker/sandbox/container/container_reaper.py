"""A process that ends a container which has no loop to do so: at its timeout, or when the worker dies."""

import select
import sys
from contextlib import suppress

from wakeline.common.errors import WakelineError
from worker.sandbox.container.removal import remove
from worker.sandbox.engine import Engine

_MAX_WAIT = 10**8  # the most that select takes on macOS


def main(container: str, seconds: float) -> None:
    """The worker writes a byte once the command runs, and kills this process once it has ended."""
    engine = Engine()
    if sys.stdin.buffer.read(1) and not select.select([sys.stdin], [], [], min(seconds, _MAX_WAIT))[0]:
        with suppress(WakelineError), engine.api() as api:
            api.kill(container)
        sys.stdin.buffer.read()
    remove(engine, container)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
