"""Counts what one run's model requests use, and holds them to the budgets."""

from dataclasses import replace
from datetime import date
from threading import Event
from typing import Literal

from wakeline.config.home import Profile, command_for
from wakeline.model.budgets import Budget
from wakeline.model.jobs import Job
from wakeline.model.messages import Notice, digest
from wakeline.model.runs import Result, Run, Usage
from wakeline.model.spend import WARNING_PERCENT, PeriodLimit, amount_words, period_limits
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.attempts import Lease
from wakeline.store.outage_names import model_outage
from wakeline.store.spend import GuardedLimit, Scope


class BudgetSpent(Exception):
    def __init__(self, text: str, *, skips: bool) -> None:
        super().__init__(text)
        self._skips = skips

    def result(self) -> Result:
        """A spent day or month skips the run, and a notice tells the chat once. A run over its own budget fails."""
        if self._skips:
            return Result(status="skipped", reason="budget", output="", notes=(str(self),))
        return Result(status="failed", reason=str(self), output="")


def _guarded(scope: Scope, limit: PeriodLimit, job: Job, payer: Job, profile: Profile) -> GuardedLimit:
    """A limit of the profile or of `payer`, with what to say when a run of `job` reaches it."""
    command = command_for(profile.name)
    holder, skipped = f"Job {payer.name}", "It is"
    if scope == "profile":
        holder, skipped = f"Profile {profile.name}", "Its prompt jobs are"
    budget = f"its {limit.period} budget of {limit.words}"

    text = f"{holder} has spent {budget}. {skipped} skipped until {limit.end}."
    # Each chat is told once of each limit. This part of the notice's key gives a one-time job a notice of its own.
    one_time_job: str | bool = False
    if job.schedule.kind == "once" and not job.traits.answers_person:
        text += f" Job {job.name} has missed its one time: {command} cron run {job.id}"
        one_time_job = job.id
    # A chat turn needs no notice, because it is answered with the text.
    notice = None if job.traits.answers_person else Notice(text=text, job=job)

    warning = None
    if limit.warns:
        warning = Notice(
            text=f"{holder} has passed {WARNING_PERCENT}% of {budget}. "
            f"Once that is spent, {skipped.lower()} skipped until {limit.end}. See: {command} spend",
            job=payer,
            alert=True,
            home_first=scope == "profile",
        )
    return GuardedLimit(scope, limit, text, notice, digest(job.deliver, limit.words, one_time_job), warning)


class Meter:
    def __init__(self, run: Run, profile: Profile, service_runtime: ServiceRuntime, cancel: Event) -> None:
        job = run.job
        self.usage = run.usage  # of earlier attempts too
        self._lease = Lease.of(run)
        self._is_try = run.is_try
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
        self._job, self._payer, self._profile = job, payer, profile
        self._budgets: dict[Scope, Budget] = {"profile": shared, "job": own}
        self.limits_cost = own.limits_cost or shared.limits_cost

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
        """Reserves tokens of the daily and monthly budgets for one request. Raises BudgetSpent if any budget is spent.

        Returns false if requests of other runs have reserved the rest. They may use less, so ask again soon.
        """
        if self._run_budget_is_spent():
            raise BudgetSpent(
                f"its budget of {amount_words(self._run_tokens, self._run_cost)} a run is spent", skips=False
            )

        def ask_store() -> Literal["ok", "wait"] | GuardedLimit:
            day = self._day()
            return self._service_runtime.store.spend.reserve(
                self._lease, self._account, day, tokens, self._limits(day)
            )

        answer = self._service_runtime.retry_until_available(ask_store, self._cancel)
        if isinstance(answer, GuardedLimit):
            raise BudgetSpent(answer.text, skips=True)
        return answer == "ok"

    def _limits(self, day: date) -> list[GuardedLimit]:
        """Monthly limits come first, so that nobody is told to wait for midnight when the month is spent too."""
        limits = [
            _guarded(scope, limit, self._job, self._payer, self._profile)
            for scope, budget in self._budgets.items()
            for limit in period_limits(budget, day)
        ]
        if self._is_try:  # a try sends nothing, so the notices are left to the next real run
            limits = [replace(limit, notice=None, warning=None) for limit in limits]
        return sorted(limits, key=lambda guarded: guarded.limit.period != "monthly")

    def _run_budget_is_spent(self) -> bool:
        tokens_left = self.tokens_left
        if tokens_left is not None and tokens_left <= 0:
            return True
        if self._run_cost is None:
            return False
        cost = self.usage.cost if self.usage else None
        return (cost or 0) >= self._run_cost

    def charge(self, model: str, input_tokens: int, output_tokens: int, cost: float | None) -> None:
        """Adds what one request used to the run's usage, and to the day's and the month's in the store."""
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

        def tell_store() -> None:
            day = self._day()
            limits = self._limits(day)
            spend.charge(
                self._lease, self._account, day, tokens, cost, total, self._outage, self._job, limits
            )

        self._service_runtime.retry_until_available(tell_store, self._cancel)

    def _day(self) -> date:
        return self._service_runtime.store.now().astimezone(self._zone).date()
