"""What a check has in view, whether or not that has changed. It is shown when a watcher is checked by hand."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Sight:
    summary: str  # a sentence that says what the lines are
    lines: Sequence[str] = ()
    notes: Sequence[str] = ()  # what may not be as the user expects


def counted(count: int, noun: str = "line") -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"
