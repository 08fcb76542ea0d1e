"""Tokens and cost, by day and by job."""

from fastapi import APIRouter, Response

from console.web.pages.charts import spend_chart
from console.web.pages.page_request import CurrentPage
from console.web.pages.paging import ListPage
from wakeline.store.dashboard_queries import total

router = APIRouter()
_SPANS = {"7": 7, "30": 30, "90": 90}
_JOBS, _DAYS = 15, 15


@router.get("/spend")
def show_spend(page_request: CurrentPage) -> Response:
    store, days = page_request.context.store, page_request.days(_SPANS.get(page_request.query("days"), 30))
    by_day = store.dashboard_queries.spend_by_day(page_request.profile, days)
    by_job = sorted(
        store.dashboard_queries.spend_by_job(page_request.profile, days).items(),
        key=lambda item: (-item[1].cost, -item[1].tokens, item[0]),
    )
    used_days = [(day, spent) for day, spent in zip(days, by_day, strict=True) if spent.tokens][::-1]
    jobs_page, days_page = (
        ListPage.of(page_request, len(by_job), _JOBS),
        ListPage.of(page_request, len(used_days), _DAYS, "daily"),
    )
    shown = jobs_page.cut(by_job)
    # A removed job, or a chat's turns, has a name only in its runs.
    names = {
        s.job.id: s.job.name
        for s in store.jobs.get_many(page_request.profile, [job_id for job_id, _ in shown])
    }
    for job_id in dict(shown).keys() - names.keys():
        for run in store.dashboard_queries.runs(page_request.profile, "job_runs", 0, 1, job_id):
            names[job_id] = run.job_name
    return page_request.page(
        "spend.html",
        spans=_SPANS.values(),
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
