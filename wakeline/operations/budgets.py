"""Works out how much of each daily and monthly budget is used, for `wakeline spend` and `wakeline status`."""

import math
from collections.abc import Iterator, Mapping
from datetime import date

from wakeline.config.home import command_for
from wakeline.model.budgets import Budget
from wakeline.model.jobs import Job
from wakeline.model.runs import Record
from wakeline.model.spend import WARNING_PERCENT, PeriodName, Used, amount_words, month_of, period_limits
from wakeline.operations.context import Context
from wakeline.store.spend import PeriodSpend, Tally

_MAX_WARNINGS = 10


class BudgetUse(Record):
    """One daily or monthly budget, and how much of it is used."""

    job_id: str | None  # None: it is the profile's
    name: str  # of the job or the profile
    period: PeriodName
    max_tokens: int | None
    max_cost: float | None
    used: Used
    percent: int  # rounded down, so 100 means that it is spent
    until: str  # when its period ends, in words

    @property
    def holder(self) -> str:
        if self.job_id is None:
            return f"Profile {self.name}"
        return f"Job {self.name}"

    @property
    def limit_words(self) -> str:
        return amount_words(self.max_tokens, self.max_cost)

    @property
    def is_spent(self) -> bool:
        return self.percent >= 100

    @property
    def is_low(self) -> bool:
        return self.period == "monthly" and self.percent >= WARNING_PERCENT

    @property
    def percent_words(self) -> str:
        if self.is_spent:
            return f"spent until {self.until}"
        if self.max_cost is not None and self.used.unpriced_tokens:
            return f"at least {self.percent}%"
        return f"{self.percent}%"

    @property
    def sentence(self) -> str:
        budget = f"its {self.period} budget of {self.limit_words}"
        if self.is_spent:
            return f"{self.holder} has spent {budget}, and asks no model until {self.until}."
        return f"{self.holder} has used {self.percent_words} of {budget}."


def today_in(context: Context) -> date:
    return context.store.now().astimezone(context.profile.usable_settings.zone).date()


def jobs_in(context: Context, month: PeriodSpend) -> dict[str, Job]:
    """The jobs that have used a model in the month and still exist, by id."""
    ids = sorted({*month.accounts, *(job_id for _, job_id in month.made)})
    return {stored.job.id: stored.job for stored in context.store.jobs.get_many(context.profile.name, ids)}


def budget_uses(
    context: Context, today: date, month: PeriodSpend, jobs: Mapping[str, Job]
) -> list[BudgetUse]:
    """The budgets of the profile and of these jobs, fullest first."""
    profile = context.profile
    periods = {"monthly": month, "daily": context.store.spend.of_period(profile.name, today.isoformat())}
    holders: dict[str | None, tuple[str, Budget]] = {None: (profile.name, profile.usable_settings.budget)}
    for job in jobs.values():
        # A job that an agent made spends the budget of its maker, or its own copy of it if the maker is gone.
        account = job.made_by or job.id
        payer = jobs.get(account, job)
        if payer.budget:
            holders[account] = (payer.name, payer.budget)
    uses = []
    for job_id, (name, budget) in holders.items():
        for limit in period_limits(budget, today):
            spend = periods[limit.period]
            tally = spend.total if job_id is None else spend.accounts.get(job_id, Tally())
            used = tally.used()
            uses.append(
                BudgetUse(
                    job_id=job_id,
                    name=name,
                    period=limit.period,
                    max_tokens=limit.tokens,
                    max_cost=limit.cost,
                    used=used,
                    percent=math.floor(round(limit.share(used) * 100, 9)),
                    until=limit.end,
                )
            )
    return sorted(uses, key=lambda use: -use.percent)


def budget_warnings(context: Context) -> Iterator[str]:
    """A warning for each budget that is spent, and for each monthly one that nearly is."""
    store, profile, today = context.store, context.profile.name, today_in(context)
    month = store.spend.of_period(profile, month_of(today))
    jobs = jobs_in(context, month)
    urgent = [use for use in budget_uses(context, today, month, jobs) if use.is_spent or use.is_low]
    see = f"See `{command_for(profile)} spend`."
    for use in urgent[:_MAX_WARNINGS]:
        yield f"{use.sentence} {see}"
    if len(urgent) > _MAX_WARNINGS:
        yield f"More budgets that are spent, or nearly: {len(urgent) - _MAX_WARNINGS}. {see}"
