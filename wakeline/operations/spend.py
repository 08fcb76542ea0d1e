"""Reports a month's use of models by job and by model, for the command line, the API, the dashboard and chats."""

import re
from collections.abc import Mapping
from datetime import date, timedelta

from pydantic import Field

from wakeline.common.errors import BadInput, quoted
from wakeline.model.jobs import Job
from wakeline.model.runs import Record
from wakeline.model.spend import Used, month_of
from wakeline.operations.budgets import BudgetUse, budget_uses, jobs_in, today_in
from wakeline.operations.context import Context
from wakeline.store.spend import JobLabel, PeriodSpend, Tally

# This month and the twelve before it. The store keeps figures for 400 days, so none of these lacks a day.
_MONTHS_KEPT = 13
_CHAT_ID = re.compile(r"chat-[0-9a-f]{12}")  # as `turn_job_id` makes it


class JobSpend(Used):
    id: str
    name: str
    kind: str | None  # None: the job was removed before its kind was recorded
    made_by: str | None  # the job or chat whose agent made it, and whose budget it spends
    removed: bool
    chat: str | None = Field(default=None, exclude=True)  # as in JobLabel

    @property
    def kind_words(self) -> str:
        words = [self.kind, self.removed and "removed"]
        return ", ".join(word for word in words if word)


class ModelSpend(Used):
    model: str | None  # None: the models that were not recorded by name

    @property
    def name(self) -> str:
        return self.model or "(not recorded)"


class SpendReport(Record):
    profile: str
    month: str
    timezone: str
    total: Used
    budgets: list[BudgetUse]  # empty for a past month, whose budgets may have been others
    jobs: list[JobSpend]
    models: list[ModelSpend]

    @property
    def first_day(self) -> date:
        return date.fromisoformat(f"{self.month}-01")

    @property
    def title(self) -> str:
        return f"{self.first_day:%B %Y}"

    @property
    def headline(self) -> str:
        if not self.jobs:
            return f"{self.title}: no model was asked."
        return f"{self.title}: {self.total.words}."

    @property
    def price_warning(self) -> str | None:
        if not self.total.unpriced_tokens:
            return None
        return (
            f"The price of {self.total.unpriced_tokens:,} tokens is unknown, so costs and cost budgets "
            "leave them out. Set `model.price` for the requests to come."
        )


def kept_months(today: date) -> list[date]:
    """The first day of each month whose figures are kept, newest first."""
    months = [today.replace(day=1)]
    while len(months) < _MONTHS_KEPT:
        months.append((months[-1] - timedelta(days=1)).replace(day=1))
    return months


def _read_month(text: str | None, today: date) -> date:
    months = kept_months(today)
    spellings = {"": months[0], "this": months[0], "last": months[1]}
    for first in months:
        for spelling in (month_of(first), f"{first:%B}", f"{first:%b}", f"{first:%B %Y}", f"{first:%b %Y}"):
            spellings.setdefault(spelling.lower(), first)
    written = " ".join((text or "").lower().split()).removesuffix(" month")
    if written not in spellings:
        raise BadInput(
            f"{quoted(text)} is not a month whose spend is kept",
            f"Write one from {month_of(months[-1])} to {month_of(months[0])}, a month's name, or `last`.",
            field="month",
        )
    return spellings[written]


def read_spend(context: Context, month: str | None = None) -> SpendReport:
    """The report of a month such as `2027-03`, `march` or `last`. The default is this month."""
    store, profile, today = context.store, context.profile.name, today_in(context)
    label = month_of(_read_month(month, today))
    spend = store.spend.of_period(profile, label)
    jobs = jobs_in(context, spend)
    budgets = []
    if label == month_of(today):
        budgets = budget_uses(context, today, spend, jobs)
    return SpendReport(
        profile=profile,
        month=label,
        timezone=context.profile.usable_settings.zone.key,
        total=spend.total.used(),
        budgets=budgets,
        jobs=sorted(_by_job(spend, jobs), key=_dearest_first),
        models=sorted(_by_model(spend), key=_dearest_first),
    )


def _dearest_first(row: JobSpend | ModelSpend) -> tuple[float, int, str]:
    return -(row.cost or 0), -row.tokens, row.name


def _by_job(spend: PeriodSpend, jobs: Mapping[str, Job]) -> list[JobSpend]:
    """A row for each job. A maker's row leaves out the jobs that it made, so that the rows add up to the total."""
    tallies, makers = dict(spend.accounts), {}
    for (maker, job_id), tally in spend.made.items():
        tallies[maker] -= tally
        tallies[job_id] = tallies.get(job_id, Tally()) + tally
        makers[job_id] = maker
    rows = []
    for job_id, tally in tallies.items():
        if tally == Tally():
            continue
        label = _label(job_id, spend, jobs)
        rows.append(
            JobSpend(
                **vars(tally.used()),
                id=job_id,
                name=label.name,
                kind=label.kind,
                chat=label.chat,
                made_by=makers.get(job_id),
                removed=job_id not in jobs and label.kind != "chat",
            )
        )
    return rows


def _label(job_id: str, spend: PeriodSpend, jobs: Mapping[str, Job]) -> JobLabel:
    if job_id in jobs:
        return JobLabel.of(jobs[job_id])
    if job_id in spend.labels:
        return spend.labels[job_id]
    # Release 0.1.0 stored only the id.
    if _CHAT_ID.fullmatch(job_id):
        return JobLabel(name=job_id, kind="chat", chat=job_id)
    return JobLabel(name=job_id, kind=None)


def _by_model(spend: PeriodSpend) -> list[ModelSpend]:
    rows = [ModelSpend(**vars(tally.used()), model=model) for model, tally in spend.models.items()]
    rest = spend.total - sum(spend.models.values(), Tally())
    if rest != Tally():
        rows.append(ModelSpend(**vars(rest.used()), model=None))
    return rows
