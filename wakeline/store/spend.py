"""Counts the tokens and money that model requests use each day and month, and holds all workers to the budgets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from wakeline.model.chats import turn_job_id
from wakeline.model.jobs import Job
from wakeline.model.messages import Notice
from wakeline.model.runs import Record, Usage
from wakeline.model.spend import WARNING_PERCENT, PeriodLimit, Used, month_of
from wakeline.store.attempts import Lease
from wakeline.store.connection import Connection
from wakeline.store.events import notice_json
from wakeline.store.keys import key

Scope = Literal["job", "profile"]
MICRO = 1_000_000  # cost is stored in millionths of a dollar
_MAX_MODEL_NAME = 200


@dataclass(frozen=True)
class GuardedLimit:
    """A limit of a job or of the profile, with the notices that it sends."""

    scope: Scope
    limit: PeriodLimit
    text: str  # says that it is spent
    notice: Notice | None  # sent when the limit refuses a request
    told: str  # that notice is sent once in the period for each value of this
    warning: Notice | None  # sent once in the period, when WARNING_PERCENT is used


class JobLabel(Record):
    """What is remembered of a job that has spent something, since it may be removed before anyone looks."""

    name: str
    kind: str | None
    chat: str | None = None  # for a wake or a chat's turns: the job id of that chat's turns

    @classmethod
    def of(cls, job: Job) -> "JobLabel":
        return cls(name=job.name, kind=job.kind, chat=job.chat and turn_job_id(job.chat))


@dataclass(frozen=True)
class Tally:
    """Counters as they are stored, which can be added and subtracted without rounding."""

    tokens: int = 0
    cost: int = 0
    unpriced: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.tokens + other.tokens, self.cost + other.cost, self.unpriced + other.unpriced)

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(self.tokens - other.tokens, self.cost - other.cost, self.unpriced - other.unpriced)

    def used(self) -> Used:
        if self.unpriced and self.unpriced == self.tokens:
            return Used(tokens=self.tokens, cost=None, unpriced_tokens=self.unpriced)
        return Used(tokens=self.tokens, cost=self.cost / MICRO, unpriced_tokens=self.unpriced)


@dataclass
class PeriodSpend:
    """What was used in one day or month. A day has only `total` and `accounts`."""

    total: Tally = Tally()
    accounts: dict[str, Tally] = field(default_factory=dict)  # by job id, each with the jobs that it made
    made: dict[tuple[str, str], Tally] = field(default_factory=dict)  # by the ids of the maker and the job
    models: dict[str, Tally] = field(default_factory=dict)
    labels: dict[str, JobLabel] = field(default_factory=dict)  # by job id


def _period_spend(fields: dict[str, str]) -> PeriodSpend:
    spend = PeriodSpend()
    counters: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for name, value in fields.items():
        row, _, counter = name.rpartition(":")
        if row == "label":
            spend.labels[counter] = JobLabel.model_validate_json(value)
        elif counter in ("tokens", "cost", "unpriced"):
            counters[row][counter] = int(value)
    for row, counts in counters.items():
        group, _, name = row.partition(":")
        tally = Tally(**counts)
        if group == "job":
            spend.accounts[name] = tally
        elif group == "model":
            spend.models[name] = tally
        elif group == "made":
            maker, _, job_id = name.partition(":")
            spend.made[maker, job_id] = tally
        else:
            spend.total = tally
    return spend


def _limit_args(guarded: GuardedLimit, notice: Notice | None) -> dict[str, object]:
    limit = guarded.limit
    args: dict[str, object] = {
        "scope": guarded.scope,
        "period": limit.label,
        "tokens": limit.tokens,
        "told": guarded.told,
        "notice": notice_json(notice),
    }
    if limit.cost is not None:
        args["cost"] = round(limit.cost * MICRO)
    return args


class Spend:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def reserve(
        self, lease: Lease, account: str, day: date, tokens: int, limits: Sequence[GuardedLimit]
    ) -> Literal["ok", "wait"] | GuardedLimit:
        """Ask to make a request of about so many tokens, for the job whose id is `account`.

        Returns `ok`, `wait` (until the requests under way have been charged), or the first limit that is spent.
        """
        answer: Literal["ok", "wait"] | int = self._redis.call(
            "reserve_spend",
            **vars(lease),
            account=account,
            month=month_of(day),
            tokens=tokens,
            limits=[_limit_args(limit, limit.notice) for limit in limits],
        )
        if isinstance(answer, int):
            return limits[answer - 1]
        return answer

    def charge(
        self,
        lease: Lease,
        account: str,
        day: date,
        tokens: tuple[int, int],
        cost: float | None,
        total: Usage,
        outage: str,
        job: Job | None = None,
        limits: Iterable[GuardedLimit] = (),
    ) -> None:
        """Add one request's tokens, as (input, output), and its cost to the day and the month. It is safe to repeat.

        The run's `total` is stored too, so that it outlives the worker. The model has answered, so `outage` ends.
        `job` made the request. It is not the `account` if an agent made it.
        """
        self._redis.call(
            "charge_spend",
            **vars(lease),
            account=account,
            job_id=job.id if job else account,
            label=job and JobLabel.of(job).model_dump_json(exclude_none=True),
            model=total.model[:_MAX_MODEL_NAME],
            day=day.isoformat(),
            month=month_of(day),
            tokens=sum(tokens),
            input=tokens[0],
            cost=round((cost or 0) * MICRO),
            is_priced=cost is not None,
            request=total.requests,
            outage=outage,
            usage=total.model_dump_json(),
            percent=WARNING_PERCENT,
            limits=[_limit_args(limit, limit.warning) for limit in limits if limit.warning],
        )

    def of_period(self, profile: str, label: str) -> PeriodSpend:
        """What was used on a day such as `2027-03-04`, or in a month such as `2027-03`."""
        (fields,) = self._redis.hashes([key("spend", profile, label)])
        return _period_spend(fields)
