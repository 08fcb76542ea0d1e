"""The contract with the undocumented parts of FastAPI and Starlette that the API reads."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel

from console.web.api.fastapi_compat import declares_body, methods_for_path, query_parameter_names


class Note(BaseModel):
    text: str


def inner(profile: str = ""): ...


def outer(_: Annotated[None, Depends(inner)], limit: int = 1): ...


def show(name: str, _: Annotated[None, Depends(outer)], form: Annotated[str, Query(alias="format")] = ""): ...


def replace(name: str, note: Note): ...


def upload(request: Request): ...


router = APIRouter(prefix="/api")
router.get("/notes/{name}")(show)
router.put("/notes/{name}")(replace)
router.post("/notes")(upload)


def test_query_parameters_include_aliases_and_those_of_nested_dependencies():
    assert query_parameter_names(router.routes[0]) == {"format", "limit", "profile"}


def test_only_a_route_with_a_body_parameter_declares_a_body():
    assert [declares_body(route) for route in router.routes] == [False, True, False]


def test_a_path_has_the_methods_of_every_route_that_matches_it():
    assert methods_for_path(router.routes, "/api/notes/a") == {"GET", "PUT"}
    assert methods_for_path(router.routes, "/api/other") == set()
