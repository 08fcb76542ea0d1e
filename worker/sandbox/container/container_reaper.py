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


def main(container: str, seconds: float) -> None:
    """Kills the container `seconds` after its command starts, and removes it if the worker dies.

    The worker writes a byte to stdin when the command starts, and kills this process when the command has ended.
    So if stdin ends, the worker has died.
    """
    engine = Engine()
    has_started = sys.stdin.buffer.read(1)
    if has_started:
        worker_died, _, _ = select.select([sys.stdin], [], [], min(seconds, _MAX_WAIT))
        if not worker_died:
            with suppress(WakelineError), engine.api() as api:
                api.kill(container)
            sys.stdin.buffer.read()  # a worker that is alive still needs the container, to read its exit code
    remove(engine, container)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
