"""Bar charts. The template draws them as SVG, in percentages, so that they fit any width."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
    places: int  # bars that fit; fewer stand at the right
    label: Callable[[float], str]
    first: str
    last: str

    @property
    def top(self) -> float:
        """A round number that no bar exceeds."""
        most = max((bar.value for bar in self.bars), default=0) or 1
        unit = 10.0 ** math.floor(math.log10(most))
        return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= most * 0.999999)


def duration_chart(page_request: PageRequest, outcomes: Sequence[RunOutcome]) -> Chart | None:
    bars = [
        Bar(
            o.seconds,
            f"{o.at.astimezone(page_request.zone):%a %d %b %H:%M}: {o.status.replace('_', ' ')}, {span(o.seconds)}",
            o.status,
            page_request.url("runs", o.run_id),
        )
        for o in outcomes
        if o.seconds is not None
    ]
    return Chart(bars, max(len(bars), 15), span, "older", "newest") if bars else None


def spend_chart(page_request: PageRequest, by_day: Sequence[Spent], *, cost: bool = False) -> Chart:
    days = page_request.days(len(by_day))
    bars = [
        Bar(
            spent.cost if cost else spent.tokens,
            f"{day:%a %d %b}: {spent.tokens:,} tokens, {dollars(spent.cost)}",
        )
        for day, spent in zip(days, by_day, strict=True)
    ]
    return Chart(bars, len(bars), dollars if cost else compact, f"{days[0].day} {days[0]:%b}", "today")
