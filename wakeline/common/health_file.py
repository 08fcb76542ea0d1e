"""A service's sign of life for a container's health check, which then need not start Python."""

import os
from contextlib import suppress
from pathlib import Path


def note_health(state: str) -> None:
    if path := os.environ.get("WAKELINE_HEALTH_FILE"):
        with suppress(OSError):
            draft = Path(f"{path}.new")
            draft.write_text(f"{os.getpid()} {state}\n")
            draft.replace(path)
