"""Counts the tokens and money that model requests use each day, and holds all workers to the daily budgets."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from wakeline.model.budgets import Budget
from wakeline.model.messages import Notice
from wakeline.model.runs import Usage
from wakeline.store.attempts import Lease
from wakeline.store.connection import Connection
from wakeline.store.events import notice_json

Scope = Literal["job", "profile"]
MICRO = 1_000_000  # cost is stored in millionths of a dollar


@dataclass(frozen=True)
class DailyLimit:
    budget: Budget
    text: str
    notice: Notice | None  # sent when the limit refuses a request
    told: str  # the notice is sent once a day for each value of this


def _limit_args(scope: Scope, limit: DailyLimit) -> dict[str, object]:
    args: dict[str, object] = {
        "scope": scope,
        "tokens": limit.budget.daily_tokens,
        "told": limit.told,
        "notice": notice_json(limit.notice),
    }
    if limit.budget.daily_cost is not None:
        args["cost"] = round(limit.budget.daily_cost * MICRO)
    return args


class Spend:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def reserve(
        self, lease: Lease, account: str, day: date, tokens: int, limits: dict[Scope, DailyLimit]
    ) -> Literal["ok", "wait"] | Scope:
        """Ask to make a request of about so many tokens, for the job whose id is `account`.

        Returns `ok`, `wait` (until the requests under way have been charged), or the scope whose budget is spent.
        """
        answer: Literal["ok", "wait"] | Scope = self._redis.call(
            "reserve_spend",
            **vars(lease),
            account=account,
            day=day.isoformat(),
            tokens=tokens,
            limits=[_limit_args(scope, limit) for scope, limit in limits.items()],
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
        """Add one request's tokens, as (input, output), and its cost to the day's spend. It is safe to repeat.

        The run's `total` is stored too, so that it outlives the worker. The model has answered, so `outage` ends.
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
