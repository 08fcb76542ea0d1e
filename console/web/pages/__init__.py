"""The dashboard. A page has a module here that gathers its data, and a template in `templates/`."""

from starlette.routing import Route

from console.web.pages import (
    assets,
    hooks,
    job_changes,
    job_editing,
    jobs,
    login,
    outbox,
    overview,
    questions,
    runs,
    spend,
    tries,
    wakes,
    watch_views,
    workers,
)


def page_routes() -> list[Route]:
    routes = [Route("/static/{name}", assets.asset)]
    for part in (
        login,
        overview,
        job_changes,
        job_editing,
        jobs,
        runs,
        questions,
        tries,
        watch_views,
        hooks,
        wakes,
        outbox,
        workers,
        spend,
    ):
        routes += part.router.routes
    return routes
