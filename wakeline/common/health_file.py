"""Writes a service's state to a file, so that a container's health check can read it without starting Python."""

import os
from contextlib import suppress
from pathlib import Path


def note_health(state: str) -> None:
    if path := os.environ.get("WAKELINE_HEALTH_FILE"):
        with suppress(OSError):
            draft = Path(f"{path}.new")
            draft.write_text(f"{os.getpid()} {state}\n")
            draft.replace(path)
