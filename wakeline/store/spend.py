"""What a profile's models have used each day, shared by all workers."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from wakeline.model.budgets import Budget
from wakeline.model.messages import Notice
from wakeline.model.runs import Usage
from wakeline.store.attempts import Lease
from wakeline.store.connection import Connection

Scope = Literal["job", "profile"]
MICRO = 1_000_000  # cost is stored in millionths of a dollar


@dataclass(frozen=True)
class DailyLimit:
    budget: Budget
    text: str
    notice: Notice | None  # sent the first time on a day that the limit refuses a request with this `told`
    told: str


class Spend:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def reserve(
        self, lease: Lease, account: str, day: date, tokens: int, limits: dict[Scope, DailyLimit]
    ) -> Literal["ok", "wait"] | Scope:
        """Ask to make a request of about this size. A scope is the answer if its budget is spent."""
        answer: Literal["ok", "wait"] | Scope = self._redis.call(
            "reserve_spend",
            **vars(lease),
            account=account,
            day=day.isoformat(),
            tokens=tokens,
            limits=[
                {
                    "scope": scope,
                    "tokens": limit.budget.daily_tokens,
                    "cost": None
                    if limit.budget.daily_cost is None
                    else round(limit.budget.daily_cost * MICRO),
                    "told": limit.told,
                    "notice": limit.notice and limit.notice.model_dump_json(exclude_defaults=True),
                }
                for scope, limit in limits.items()
            ],
        )
        return answer

    def charge(
        self,
        lease: Lease,
        account: str,
        day: date,
        tokens: tuple[int, int],
        cost: float,
        total: Usage,
        outage: str,
    ) -> None:
        """Add one request's tokens, in and out, and note the run's total, which so outlives its worker.

        The answer also ends the named outage of the model. Safe to repeat.
        """
        self._redis.call(
            "charge_spend",
            **vars(lease),
            account=account,
            day=day.isoformat(),
            tokens=sum(tokens),
            input=tokens[0],
            cost=round(cost * MICRO),
            request=total.requests,
            outage=outage,
            usage=total.model_dump_json(),
        )
