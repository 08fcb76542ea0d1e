"""The only module that reads undocumented attributes of FastAPI's and Starlette's routes.

`tests/console/web/api/test_fastapi_compat.py` fails if a new version of either library changes them.
"""

from collections.abc import Iterable, Sequence

from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute, iter_route_contexts
from starlette.routing import BaseRoute, Route


def query_parameter_names(route: APIRoute) -> set[str]:
    """The query parameters that a route and its dependencies declare, as a URL spells them."""
    return _query_names(route.dependant)


def _query_names(dependant: Dependant) -> set[str]:
    names = {parameter.alias for parameter in dependant.query_params}
    for dependency in dependant.dependencies:
        names |= _query_names(dependency)
    return names


def declares_body(route: APIRoute) -> bool:
    """Whether FastAPI fills a parameter of this route from the request's body."""
    return route.body_field is not None


def methods_for_path(routes: Iterable[BaseRoute], path: str) -> set[str]:
    """The HTTP methods of all the routes that match this path."""
    methods: set[str] = set()
    for route in routes:
        if isinstance(route, Route) and route.path_regex.match(path):
            methods.update(route.methods or ())
    return methods


def first_matching_path(routes: Sequence[BaseRoute], method: str, path: str) -> str | None:
    """The path, such as /jobs/{job}, of the route that an application with these routes gives a request to."""
    for route in iter_route_contexts(routes):
        takes_method = not route.methods or method in route.methods
        if takes_method and route.path_regex.match(path):
            return route.path
    return None
