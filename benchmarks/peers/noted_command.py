"""The work that every plain queue does in `rate` and `latency`."""

import os
import subprocess
import time

_notes = os.open(os.environ["NOTES"], os.O_WRONLY | os.O_APPEND)


def run(argv: list[str], sent_at: float = 0) -> None:
    """Notes when it was sent, when it ended, and what the command printed."""
    printed = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    os.write(_notes, f"{sent_at} {time.time()} {printed.strip()}\n".encode())
