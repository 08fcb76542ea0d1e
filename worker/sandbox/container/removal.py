"""Removes a container, whatever state it is in."""

import time

from worker.sandbox.engine import Engine, EngineDown, EngineRefused

_MAX_WAIT_SECONDS = 15


def remove(engine: Engine, container: str) -> bool:
    """Returns true if the container is gone, and false if the engine could not remove it."""
    deadline = time.monotonic() + _MAX_WAIT_SECONDS
    while True:
        try:
            with engine.api() as api:
                api.remove_container(container, force=True, v=True)
        except EngineDown:
            return False
        except EngineRefused as error:
            if error.status == 409 and time.monotonic() < deadline:  # the engine is removing it already
                time.sleep(0.05)
                continue
            return error.status == 404
        return True
