"""The dashboard. A page has a module here that gathers its data, and a template in `templates/`."""

from fastapi import FastAPI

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
from console.web.pages.errors import show_errors_as_pages


def add_pages(app: FastAPI) -> None:
    for part in (
        assets,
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
        app.include_router(part.router, include_in_schema=False)
    show_errors_as_pages(app)
