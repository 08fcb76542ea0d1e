"""The models of results.json, and the arithmetic that tells whether a figure meets its target."""

import math
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from statistics import median
from typing import Literal, Self

from pydantic import BaseModel

_FILE = Path(__file__).with_name("results.json")
OURS = "Wakeline"


def percentile(samples: Sequence[float], percent: int) -> float:
    """The smallest sample that so many percent do not exceed."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


class Comparison(BaseModel):
    """Wakeline's samples for one piece of work beside each peer's, and the target for their ratio."""

    work: str
    unit: str
    ours: list[float]
    peers: dict[str, list[float]]
    others: dict[str, list[float]] = {}  # these are shown too, but the target does not refer to them
    # How to read `target`. It is a ratio of two medians: Wakeline's and the best peer's.
    goal: Literal["times less", "times as much at most", "times the rate"]
    target: float
    enough: float | None = None  # below this, the ratio does not matter

    @property
    def rival(self) -> str:
        """The name of the best peer."""
        pick = max if self.goal == "times the rate" else min
        return pick(self.peers, key=lambda name: median(self.peers[name]))

    @property
    def ratio(self) -> float:
        ours, theirs = median(self.ours), median(self.peers[self.rival])
        if self.goal == "times less":
            return theirs / ours
        return ours / theirs

    @property
    def limit(self) -> float:
        """The figure at which Wakeline would just meet the target."""
        theirs = median(self.peers[self.rival])
        limit = theirs / self.target if self.goal == "times less" else theirs * self.target
        return max(limit, self.enough or 0)

    @property
    def holds(self) -> bool:
        ours = median(self.ours)
        if self.goal == "times the rate":
            return ours >= self.limit
        return ours <= self.limit


class Series(BaseModel):
    """One quantity through the soak, at even steps."""

    name: str
    unit: str
    samples: list[float]
    slack: float  # growth that is too small to count

    @property
    def peaks(self) -> list[float]:
        """The highest sample of each third. Retention deletes in batches, so single samples rise and fall."""
        count = len(self.samples)
        return [max(self.samples[count * n // 3 : count * (n + 1) // 3]) for n in range(3)]

    @property
    def level(self) -> bool:
        """Whether the quantity has stopped growing."""
        *earlier, last = self.peaks
        return last <= max(earlier) + self.slack


class Row(BaseModel):
    comparisons: list[Comparison] = []
    series: list[Series] = []
    facts: dict[str, float] = {}
    day: date | None = None
    machine: str = ""
    busy: bool = False  # something else used the machine when it began or ended
    seconds: float = 0

    @property
    def meets_targets(self) -> bool:
        return all(c.holds for c in self.comparisons) and all(series.level for series in self.series)


class Results(BaseModel):
    setup: dict[str, str] = {}
    rows: dict[str, Row] = {}

    @classmethod
    def load(cls) -> Self:
        return cls.model_validate_json(_FILE.read_text()) if _FILE.exists() else cls()

    def save(self) -> None:
        _FILE.write_text(self.model_dump_json(exclude_defaults=True) + "\n")


def shown(value: float) -> str:
    """The value to three digits, or as a whole number if it is larger."""
    if abs(value) >= 99.95:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def with_unit(value: float, unit: str) -> str:
    """As in `12 ms`, but `12/s` and `12%`."""
    if unit.startswith(("%", "/")):
        return f"{shown(value)}{unit}"
    return f"{shown(value)} {unit}"
