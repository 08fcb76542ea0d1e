"""The Spend page: a month's tokens and cost, by day, by job and by model, and the budgets."""

from collections.abc import Sequence
from datetime import timedelta

from starlette.responses import Response

from console.web.pages.charts import spend_chart
from console.web.pages.page_request import PageRequest
from console.web.pages.paging import ListPage
from console.web.pages.routing import PageRouter
from wakeline.model.spend import first_of_next_month
from wakeline.operations.budgets import today_in
from wakeline.operations.spend import JobSpend, kept_months, read_spend

router = PageRouter()
_ROWS_PER_PAGE = 15


def _jobs_with_page(page_request: PageRequest, jobs: Sequence[JobSpend]) -> set[str]:
    """A removed job, like the turns of a chat, has a page only while it has runs."""
    queries = page_request.context.store.dashboard_queries
    return {
        job.id
        for job in jobs
        if not (job.removed or job.kind == "chat")
        or queries.count_runs(page_request.profile, "job_runs", job.id)
    }


@router.get("/spend")
def show_spend(page_request: PageRequest) -> Response:
    context = page_request.context
    report, today = read_spend(context, page_request.query("month")), today_in(context)
    first = report.first_day
    days = [first + timedelta(days=number) for number in range((first_of_next_month(first) - first).days)]
    by_day = context.store.dashboard_queries.spend_by_day(page_request.profile, days)
    used_days = [(day, spent) for day, spent in zip(days, by_day, strict=True) if spent.tokens]
    used_days.reverse()
    months = kept_months(today)
    jobs_page = ListPage.of(page_request, len(report.jobs), _ROWS_PER_PAGE)
    return page_request.page(
        "spend.html",
        report=report,
        earlier=max((month for month in months if month < first), default=None),
        later=min((month for month in months if month > first), default=None),
        today=context.store.spend.of_period(page_request.profile, today.isoformat()).total.used(),
        tokens=spend_chart(days, by_day),
        cost=spend_chart(days, by_day, cost=True),
        used_days=used_days,
        with_page=_jobs_with_page(page_request, jobs_page.cut(report.jobs)),
        jobs_page=jobs_page,
        days_page=ListPage.of(page_request, len(used_days), _ROWS_PER_PAGE, "daily"),
        budgets_page=ListPage.of(page_request, len(report.budgets), _ROWS_PER_PAGE, "budgets"),
    )
