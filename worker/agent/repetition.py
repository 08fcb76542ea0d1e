"""Notices a model that keeps making the same tool calls and getting the same results."""

from collections import Counter
from collections.abc import Sequence

WARN_AT = 3
STOP_AT = 5
WARNING = (
    f"You have made these calls {WARN_AT} times, with the same results. At {STOP_AT} times the run is stopped. "
    "Do something else, or finish. If you are waiting for something, wait for it inside one command."
)


class RepetitionCounter:
    """Counts steps. A step is the tool calls of one reply, with their results.

    A step that the run has not seen before is progress, and starts all counts again. So a cycle of any length
    is caught. Polling is allowed for as long as its result changes.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._repeats: Counter[int] = Counter()

    def count(self, calls: Sequence[tuple[str, str, str]]) -> int:
        """Takes each call's name, arguments and result. Returns how often this step came without progress."""
        step = hash(tuple(calls))
        if step in self._seen:
            self._repeats[step] += 1
        else:
            self._seen.add(step)
            self._repeats.clear()
        return 1 + self._repeats[step]
