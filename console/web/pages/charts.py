"""The data of the bar charts. The `bars` macro in parts.html draws them as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from console.web.pages.page_request import PageRequest
from console.web.pages.words import compact, dollars, span
from wakeline.store.dashboard_queries import RunOutcome, Spent


@dataclass(frozen=True)
class Bar:
    value: float
    title: str
    status: str = "plain"
    url: str | None = None


@dataclass(frozen=True)
class Chart:
    bars: Sequence[Bar]
    capacity: int  # how many bars fit; if there are fewer, they are aligned to the right
    label: Callable[[float], str]  # formats a value for the vertical axis
    left_caption: str
    right_caption: str

    @property
    def top(self) -> float:
        """A round number that no bar exceeds."""
        most = max((bar.value for bar in self.bars), default=0) or 1
        unit = 10.0 ** math.floor(math.log10(most))
        return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= most * 0.999999)


def duration_chart(page_request: PageRequest, outcomes: Sequence[RunOutcome]) -> Chart | None:
    """One bar for each run that has a duration. None if no run has one."""
    bars = []
    for outcome in outcomes:
        if outcome.seconds is None:
            continue
        when = outcome.at.astimezone(page_request.zone)
        title = f"{when:%a %d %b %H:%M}: {outcome.status.replace('_', ' ')}, {span(outcome.seconds)}"
        bars.append(Bar(outcome.seconds, title, outcome.status, page_request.url("runs", outcome.run_id)))
    if not bars:
        return None
    return Chart(bars, max(len(bars), 15), span, "older", "newest")


def spend_chart(days: Sequence[date], by_day: Sequence[Spent], *, cost: bool = False) -> Chart:
    """One bar for each day. It shows tokens, or dollars if `cost` is true."""
    bars = [
        Bar(
            spent.cost if cost else spent.tokens,
            f"{day:%a %d %b}: {spent.tokens:,} tokens, {dollars(spent.cost)}",
        )
        for day, spent in zip(days, by_day, strict=True)
    ]
    first, last = (f"{day.day} {day:%b}" for day in (days[0], days[-1]))
    return Chart(bars, len(bars), dollars if cost else compact, first, last)
