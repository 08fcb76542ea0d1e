"""What models have used in a day or a month, and the limits that a budget sets on that."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from wakeline.model.budgets import Budget
from wakeline.model.runs import Record

PeriodName = Literal["daily", "monthly"]
WARNING_PERCENT = 80


def dollars(cost: float) -> str:
    """A cost to the cent, or with four decimals if it is only a few cents."""
    if cost >= 0.1 or cost == round(cost, 2):
        return f"${cost:,.2f}"
    return f"${max(cost, 0.0001):.4f}"


def month_of(day: date) -> str:
    """The month as it is stored and typed, such as `2027-03`."""
    return f"{day:%Y-%m}"


def first_of_next_month(day: date) -> date:
    return (day.replace(day=1) + timedelta(days=31)).replace(day=1)


class Used(Record):
    """What some model requests have used together."""

    tokens: int = 0
    cost: float | None = 0  # US dollars, of the tokens whose price is known. None if no price is known.
    unpriced_tokens: int = 0  # how many of the tokens have no known price

    @property
    def cost_words(self) -> str:
        if self.cost is None:
            return "unknown"
        if self.unpriced_tokens:
            return f"{dollars(self.cost)} + unknown"
        return dollars(self.cost)

    @property
    def words(self) -> str:
        if self.cost is None:
            return f"{self.tokens:,} tokens, price unknown"
        return f"{self.tokens:,} tokens, {self.cost_words}"


@dataclass(frozen=True)
class PeriodLimit:
    """The part of a budget that holds for one day or one month."""

    period: PeriodName
    tokens: int | None
    cost: float | None
    label: str  # the day or the month, as it is stored
    end: str  # follows the word "until"
    warns: bool = False  # a notice is sent at WARNING_PERCENT

    @property
    def words(self) -> str:
        return amount_words(self.tokens, self.cost)

    def share(self, used: Used) -> float:
        """How much of the limit is used, where 1 is all of it. Of tokens and cost, the fuller one counts."""
        if self.cost == 0:
            return 1
        shares = []
        if self.tokens:
            shares.append(used.tokens / self.tokens)
        if self.cost:
            shares.append((used.cost or 0) / self.cost)
        return max(shares)


def amount_words(tokens: int | None, cost: float | None) -> str:
    """A limit in words. Empty if there is none."""
    parts = []
    if tokens:
        parts.append(f"{tokens:,} tokens")
    if cost is not None:
        parts.append(dollars(cost))
    return " or ".join(parts)


def period_limits(budget: Budget, today: date) -> list[PeriodLimit]:
    """The limits that the budget sets, longest period first."""
    month_end = f"1 {first_of_next_month(today):%B}"
    limits = (
        PeriodLimit(
            "monthly", budget.monthly_tokens, budget.monthly_cost, month_of(today), month_end, warns=True
        ),
        PeriodLimit("daily", budget.daily_tokens, budget.daily_cost, today.isoformat(), "midnight"),
    )
    return [limit for limit in limits if limit.words]
