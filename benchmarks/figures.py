"""What was measured, and the arithmetic on it."""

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
    work: str
    unit: str
    ours: list[float]
    peers: dict[str, list[float]]
    # The ratio of the medians, with the better peer's. Either way a larger figure is the numerator.
    goal: Literal["times less", "times as much at most", "times the rate"]
    target: float
    enough: float | None = None  # below this, the ratio does not matter

    @property
    def rival(self) -> str:
        pick = max if self.goal == "times the rate" else min
        return pick(self.peers, key=lambda name: median(self.peers[name]))

    @property
    def ratio(self) -> float:
        ours, theirs = median(self.ours), median(self.peers[self.rival])
        return theirs / ours if self.goal == "times less" else ours / theirs

    @property
    def limit(self) -> float:
        """The figure at which Wakeline would just meet the target."""
        theirs = median(self.peers[self.rival])
        limit = theirs / self.target if self.goal == "times less" else theirs * self.target
        return max(limit, self.enough or 0)

    @property
    def holds(self) -> bool:
        ours = median(self.ours)
        return ours >= self.limit if self.goal == "times the rate" else ours <= self.limit


class Series(BaseModel):
    """One quantity through the soak, at even steps."""

    name: str
    unit: str
    samples: list[float]
    slack: float  # growth that is too small to count

    @property
    def peaks(self) -> list[float]:
        """Of each third. Retention works in strokes, so single samples rise and fall."""
        count = len(self.samples)
        return [max(self.samples[count * n // 3 : count * (n + 1) // 3]) for n in range(3)]

    @property
    def level(self) -> bool:
        *earlier, last = self.peaks
        return last <= max(earlier) + self.slack


class Row(BaseModel):
    comparisons: list[Comparison] = []
    series: list[Series] = []
    facts: dict[str, float] = {}
    day: date | None = None
    busy: bool = False  # something else used the machine when it began or ended
    seconds: float = 0


class Results(BaseModel):
    setup: dict[str, str] = {}
    rows: dict[str, Row] = {}

    @classmethod
    def load(cls) -> Self:
        return cls.model_validate_json(_FILE.read_text()) if _FILE.exists() else cls()

    def save(self) -> None:
        _FILE.write_text(self.model_dump_json(exclude_defaults=True) + "\n")


def shown(value: float) -> str:
    """To three digits, or whole."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"
