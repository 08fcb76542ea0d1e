"""Writes a service's state to a file, so that a container's health check can read it without starting Python."""

import os
from contextlib import suppress
from pathlib import Path


def note_health(kind: str, state: str) -> None:
    """Services that share a process have `{kind}` in the file's path, so that each writes a file of its own."""
    if path := os.environ.get("WAKELINE_HEALTH_FILE", "").replace("{kind}", kind):
        write_health(Path(path), state)


def write_health(path: Path, state: str) -> None:
    with suppress(OSError):
        draft = Path(f"{path}.new")
        draft.write_text(f"{os.getpid()} {state}\n")
        draft.replace(path)
