"""The Spend page: tokens and cost, by day and by job."""

from fastapi import APIRouter, Response

from console.web.pages.charts import spend_chart
from console.web.pages.page_request import CurrentPage, PageRequest
from console.web.pages.paging import ListPage
from wakeline.store.dashboard_queries import total

router = APIRouter()
_PERIODS = {"7": 7, "30": 30, "90": 90}  # the values that ?days= may have
_ROWS_PER_PAGE = 15


def _job_names(page_request: PageRequest, job_ids: list[str]) -> dict[str, str]:
    store = page_request.context.store
    names = {stored.job.id: stored.job.name for stored in store.jobs.get_many(page_request.profile, job_ids)}
    # A removed job, like the turns of a chat, has a name only in its runs.
    for job_id in set(job_ids) - names.keys():
        for run in store.dashboard_queries.runs(page_request.profile, "job_runs", 0, 1, job_id):
            names[job_id] = run.job_name
    return names


@router.get("/spend")
def show_spend(page_request: CurrentPage) -> Response:
    store = page_request.context.store
    days = page_request.days(_PERIODS.get(page_request.query("days"), 30))
    by_day = store.dashboard_queries.spend_by_day(page_request.profile, days)
    by_job = sorted(
        store.dashboard_queries.spend_by_job(page_request.profile, days).items(),
        key=lambda item: (-item[1].cost, -item[1].tokens, item[0]),
    )
    used_days = [(day, spent) for day, spent in zip(days, by_day, strict=True) if spent.tokens]
    used_days.reverse()
    jobs_page = ListPage.of(page_request, len(by_job), _ROWS_PER_PAGE)
    days_page = ListPage.of(page_request, len(used_days), _ROWS_PER_PAGE, "daily")
    shown = jobs_page.cut(by_job)
    names = _job_names(page_request, [job_id for job_id, _ in shown])
    return page_request.page(
        "spend.html",
        periods=_PERIODS.values(),
        days=len(days),
        today=by_day[-1],
        spent=total(by_day),
        budget=page_request.context.profile.usable_settings.budget,
        tokens=spend_chart(page_request, by_day),
        cost=spend_chart(page_request, by_day, cost=True),
        by_job=shown,
        names=names,
        jobs_page=jobs_page,
        by_day=days_page.cut(used_days),
        days_page=days_page,
    )
