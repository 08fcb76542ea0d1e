"""Counts what one run's model requests use, and holds them to the budgets."""

from datetime import date
from threading import Event

from wakeline.config.home import Profile, command_for
from wakeline.model.budgets import Budget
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
        """A spent day is told once, by a notice. A run that outgrows its own budget has failed."""
        if self._daily:
            return Result(status="skipped", reason="budget", output="", notes=(str(self),))
        return Result(status="failed", reason=str(self), output="")


def _amount(tokens: int | None, cost: float | None) -> str:
    parts = [f"{tokens:,} tokens"] if tokens else []
    return " or ".join([*parts, *([f"${cost:g}"] if cost is not None else [])])


class Meter:
    def __init__(self, run: Run, profile: Profile, service_runtime: ServiceRuntime, cancel: Event) -> None:
        job, settings = run.job, profile.settings
        self.usage = run.usage  # of earlier attempts too
        self._lease = Lease.of(run)
        self._outage = model_outage(run)
        self._service_runtime = service_runtime
        self._cancel = cancel
        self._zone = settings.zone
        # What the agent's jobs use counts against the job that made them.
        self._account = job.made_by or job.id
        maker = service_runtime.store.jobs.get(profile.name, job.made_by) if job.made_by else None
        own, shared = (maker.job if maker else job).budget or Budget(), settings.budget
        self._run_tokens = own.run_tokens or shared.run_tokens
        self._run_cost = shared.run_cost if own.run_cost is None else own.run_cost
        self.limits_cost = any(
            cost is not None for cost in (self._run_cost, own.daily_cost, shared.daily_cost)
        )
        self._limits: dict[Scope, DailyLimit] = {}
        scopes: list[tuple[Scope, Budget, str, str]] = [
            ("profile", shared, f"Profile {profile.name}", "Its prompt jobs are"),
            ("job", own, f"Job {(maker.job if maker else job).name}", "It is"),
        ]
        for scope, budget, who, what in scopes:
            if amount := _amount(budget.daily_tokens, budget.daily_cost):
                text = f"{who} has spent its daily budget of {amount}. {what} skipped until midnight."
                if once := job.schedule.kind == "once" and not job.traits.answers_person:
                    text += f" Job {job.name} has missed its one time: {command_for(profile.name)} cron run {job.id}"
                # Each chat is told once of each limit. A turn is answered with the text instead.
                notice = None if job.traits.answers_person else Notice(text=text, job=job)
                self._limits[scope] = DailyLimit(
                    budget, text, notice, digest(job.deliver, amount, once and job.id)
                )

    @property
    def tokens_left(self) -> int | None:
        return self._run_tokens and self._run_tokens - (self.usage.total_tokens if self.usage else 0)

    def check(self) -> None:
        self.reserve(0)

    def reserve(self, tokens: int) -> bool:
        """Raises BudgetSpent. False: requests of other runs may use the rest, so ask again soon."""
        left, cost = self.tokens_left, (self.usage and self.usage.cost) or 0
        if (left is not None and left <= 0) or (self._run_cost is not None and cost >= self._run_cost):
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

    def charge(self, model: str, input_tokens: int, output_tokens: int, cost: float | None) -> None:
        before, spend = self.usage or Usage(model=model), self._service_runtime.store.spend
        total = self.usage = Usage(
            model=model,
            requests=before.requests + 1,
            input_tokens=before.input_tokens + input_tokens,
            output_tokens=before.output_tokens + output_tokens,
            cost=before.cost if cost is None else round((before.cost or 0) + cost, 8),
        )
        tokens = (input_tokens, output_tokens)
        self._service_runtime.retry_until_available(
            lambda: spend.charge(
                self._lease, self._account, self._day(), tokens, cost or 0, total, self._outage
            ),
            self._cancel,
        )

    def _day(self) -> date:
        return self._service_runtime.store.now().astimezone(self._zone).date()
