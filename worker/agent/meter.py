"""Counts what one run's model requests use, and holds them to the budgets."""

from dataclasses import replace
from datetime import date
from threading import Event

from wakeline.config.home import Profile, command_for
from wakeline.model.budgets import Budget
from wakeline.model.jobs import Job
from wakeline.model.messages import Notice, digest
from wakeline.model.runs import Result, Run, Usage
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.attempts import Lease
from wakeline.store.outage_names import model_outage
from wakeline.store.spend import DailyLimit, Scope


class BudgetSpent(Exception):
    def __init__(self, text: str, *, daily: bool) -> None:
        super().__init__(text)
        self._daily = daily

    def result(self) -> Result:
        """A spent daily budget skips the run, and a notice tells the chat once. A run over its own budget fails."""
        if self._daily:
            return Result(status="skipped", reason="budget", output="", notes=(str(self),))
        return Result(status="failed", reason=str(self), output="")


def _amount(tokens: int | None, cost: float | None) -> str:
    """A budget in words. Empty if it has no limit."""
    parts = []
    if tokens:
        parts.append(f"{tokens:,} tokens")
    if cost is not None:
        parts.append(f"${cost:g}")
    return " or ".join(parts)


def _daily_limit(budget: Budget, holder: str, skipped: str, job: Job, profile: Profile) -> DailyLimit | None:
    """The budget's daily limit, with what to say when it is reached. `holder` and `skipped` start its sentences."""
    amount = _amount(budget.daily_tokens, budget.daily_cost)
    if not amount:
        return None
    text = f"{holder} has spent its daily budget of {amount}. {skipped} skipped until midnight."
    # Each chat is told once of each limit. This part of the notice's key gives a one-time job a notice of its own.
    one_time_job: str | bool = False
    if job.schedule.kind == "once" and not job.traits.answers_person:
        text += f" Job {job.name} has missed its one time: {command_for(profile.name)} cron run {job.id}"
        one_time_job = job.id
    # A chat turn needs no notice, because it is answered with the text.
    notice = None if job.traits.answers_person else Notice(text=text, job=job)
    return DailyLimit(budget, text, notice, digest(job.deliver, amount, one_time_job))


class Meter:
    def __init__(self, run: Run, profile: Profile, service_runtime: ServiceRuntime, cancel: Event) -> None:
        job = run.job
        self.usage = run.usage  # of earlier attempts too
        self._lease = Lease.of(run)
        self._outage = model_outage(run)
        self._service_runtime = service_runtime
        self._cancel = cancel
        self._zone = profile.settings.zone
        # A job that an agent made spends the budget of the job that made it.
        self._account = job.made_by or job.id
        payer = job
        if job.made_by:
            maker = service_runtime.store.jobs.get(profile.name, job.made_by)
            if maker:
                payer = maker.job
        own = payer.budget or Budget()
        shared = profile.settings.budget
        self._run_tokens = own.run_tokens or shared.run_tokens
        self._run_cost = shared.run_cost if own.run_cost is None else own.run_cost
        self.limits_cost = any(
            cost is not None for cost in (self._run_cost, own.daily_cost, shared.daily_cost)
        )
        limits: dict[Scope, DailyLimit | None] = {
            "profile": _daily_limit(shared, f"Profile {profile.name}", "Its prompt jobs are", job, profile),
            "job": _daily_limit(own, f"Job {payer.name}", "It is", job, profile),
        }
        self._limits = {scope: limit for scope, limit in limits.items() if limit is not None}
        if run.is_try:  # a try sends nothing, so the notice is left to the next real run
            self._limits = {scope: replace(limit, notice=None) for scope, limit in self._limits.items()}

    @property
    def tokens_left(self) -> int | None:
        """What is left of the run's own budget, or None if it has none."""
        if not self._run_tokens or self.usage is None:
            return self._run_tokens
        return self._run_tokens - self.usage.total_tokens

    def check(self) -> None:
        """Raises BudgetSpent if a budget is spent already."""
        self.reserve(0)

    def reserve(self, tokens: int) -> bool:
        """Reserves tokens of the daily budgets for one request. Raises BudgetSpent if any budget is spent.

        Returns false if requests of other runs have reserved the rest. They may use less, so ask again soon.
        """
        if self._run_budget_is_spent():
            raise BudgetSpent(
                f"its budget of {_amount(self._run_tokens, self._run_cost)} a run is spent", daily=False
            )
        spend = self._service_runtime.store.spend
        answer = self._service_runtime.retry_until_available(
            lambda: spend.reserve(self._lease, self._account, self._day(), tokens, self._limits), self._cancel
        )
        if answer in ("ok", "wait"):
            return answer == "ok"
        raise BudgetSpent(self._limits[answer].text, daily=True)

    def _run_budget_is_spent(self) -> bool:
        tokens_left = self.tokens_left
        if tokens_left is not None and tokens_left <= 0:
            return True
        if self._run_cost is None:
            return False
        cost = self.usage.cost if self.usage else None
        return (cost or 0) >= self._run_cost

    def charge(self, model: str, input_tokens: int, output_tokens: int, cost: float | None) -> None:
        """Adds what one request used to the run's usage, and to the day's in the store."""
        before = self.usage or Usage(model=model)
        total_cost = before.cost
        if cost is not None:
            total_cost = round((before.cost or 0) + cost, 8)
        total = Usage(
            model=model,
            requests=before.requests + 1,
            input_tokens=before.input_tokens + input_tokens,
            output_tokens=before.output_tokens + output_tokens,
            cost=total_cost,
        )
        self.usage = total
        spend = self._service_runtime.store.spend
        tokens = (input_tokens, output_tokens)
        self._service_runtime.retry_until_available(
            lambda: spend.charge(
                self._lease, self._account, self._day(), tokens, cost or 0, total, self._outage
            ),
            self._cancel,
        )

    def _day(self) -> date:
        return self._service_runtime.store.now().astimezone(self._zone).date()
