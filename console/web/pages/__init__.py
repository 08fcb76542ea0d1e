"""The dashboard."""

from fastapi import FastAPI

from console.web.pages import login


def add_pages(app: FastAPI) -> None:
    app.include_router(login.router, include_in_schema=False)
