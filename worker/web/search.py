"""Asks the search service of `agent.search`. Each provider is one function, and one row of `_PROVIDERS`."""

import asyncio
import html
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from wakeline import __version__
from wakeline.common.errors import WakelineError
from wakeline.common.masking import Mask, shown_url
from wakeline.config.search_settings import SearchProvider, SearchService
from worker.web.keyless_search import ddgs_results

MAX_RESULTS = 8
TIMEOUT_SECONDS = 45
# The pauses before a request is sent again. Brave's smallest plan takes one request a second.
RETRY_SECONDS = (1.0, 3.0)
_PASSING_STATUSES = (429, 500, 502, 503, 504)
_MAX_DETAIL = 200

_CHECK_KEY = "Check `agent.search.api_key`."
_CHECK_URL = "Check `agent.search.url`."
_CHECK_PLAN = "Check the limits of your plan, or search less often."


@dataclass(frozen=True)
class SearchResult:
    title: str
    url: str
    snippet: str
    date: str  # as the service gives it, or empty


async def search(service: SearchService, query: str) -> list[SearchResult]:
    """The best results, or none if nothing matches. Raises WakelineError if the search has failed."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            results = await _PROVIDERS[service.provider](service, query)
    except TimeoutError:
        raise WakelineError(f"{_named(service)} did not answer within {TIMEOUT_SECONDS} s.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = f"{_named(service)} could not be reached: {str(error) or type(error).__name__}"
        raise WakelineError(cause, "Check the network and `agent.search.url`.") from None
    except _UnknownAnswer:
        raise WakelineError(f"{_named(service)} did not answer with search results", _CHECK_URL) from None
    return [result for result in results if result.url.startswith(("http://", "https://"))][:MAX_RESULTS]


async def _ddgs(_: SearchService, query: str) -> list[SearchResult]:
    return _results(await ddgs_results(query, MAX_RESULTS), url="href", snippet="body")


async def _brave(service: SearchService, query: str) -> list[SearchResult]:
    request = httpx2.Request(
        "GET",
        _address(service, "/res/v1/web/search"),
        params={"q": query, "count": MAX_RESULTS, "text_decorations": "false"},
        headers={"X-Subscription-Token": service.api_key},
    )
    # Brave answers 422 both to a wrong key and to a query that is too long.
    fixes = {401: _CHECK_KEY, 402: _CHECK_PLAN, 422: f"{_CHECK_KEY} If it is right, shorten the query."}
    answer = await _send(service, request, fixes)
    if answer.get("type") == "search" and not answer.get("web"):  # nothing matches
        return []
    return _results(_inside(answer, "web", "results"), snippet="description", date="page_age")


async def _tavily(service: SearchService, query: str) -> list[SearchResult]:
    request = httpx2.Request(
        "POST",
        _address(service, "/search"),
        json={"query": query, "max_results": MAX_RESULTS, "search_depth": "basic"},
        headers={"Authorization": f"Bearer {service.api_key}"},
    )
    answer = await _send(service, request, {401: _CHECK_KEY, 432: _CHECK_PLAN, 433: _CHECK_PLAN})
    return _results(answer.get("results"), snippet="content", date="published_date")


async def _searxng(service: SearchService, query: str) -> list[SearchResult]:
    request = httpx2.Request("GET", _address(service, "/search"), params={"q": query, "format": "json"})
    if service.api_key:  # SearXNG has no keys, but a proxy in front of it may ask for one
        request.headers["Authorization"] = f"Bearer {service.api_key}"
    fixes = {
        401: "Give the login in `agent.search.url`, or a token in `agent.search.api_key`.",
        403: "Add `json` to `search.formats` in SearXNG's settings.yml.",
        429: "Set `server.limiter: false` in SearXNG's settings.yml.",
    }
    answer = await _send(service, request, fixes)
    results = _results(answer.get("results"), snippet="content", date="publishedDate")
    failed_engines = answer.get("unresponsive_engines")
    if failed_engines and not results:
        cause = (
            f"{_named(service)} has no results, and these engines failed: {str(failed_engines)[:_MAX_DETAIL]}"
        )
        raise WakelineError(cause, "Try later, or turn on other engines in SearXNG.")
    return results


_PROVIDERS: dict[SearchProvider, Callable[[SearchService, str], Awaitable[list[SearchResult]]]] = {
    "ddgs": _ddgs,
    "brave": _brave,
    "tavily": _tavily,
    "searxng": _searxng,
}


class _UnknownAnswer(Exception):
    """The service's answer does not have the form that its provider uses."""


def _named(service: SearchService) -> str:
    if service.url:
        return f"{service.provider} at {shown_url(service.url)}"
    return service.provider


def _address(service: SearchService, path: str) -> httpx2.URL:
    """The service's address with `path` at its end. The owner may have written the path there already."""
    url = httpx2.URL(service.url)
    return url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path, query=None)


async def _send(service: SearchService, request: httpx2.Request, fixes: Mapping[int, str]) -> dict[str, Any]:
    """Returns the JSON of a successful answer. `fixes` says what the owner can do about each HTTP status."""
    request.headers.update({"Accept": "application/json", "User-Agent": f"Wakeline/{__version__}"})
    # Loading the certificates takes long enough to hold up other runs.
    verify = await asyncio.to_thread(httpx2.create_ssl_context)
    # Redirects are not followed, so that the key goes to no other server. `search` limits the time.
    async with httpx2.AsyncClient(verify=verify, follow_redirects=False, timeout=None) as client:
        response = await client.send(request)
        for pause in RETRY_SECONDS:
            if response.status_code not in _PASSING_STATUSES:
                break
            await asyncio.sleep(pause)
            response = await client.send(request)
    if not response.is_success:
        raise _refusal(service, response, fixes)
    answer = _json_of(response)
    if not isinstance(answer, dict):
        raise _UnknownAnswer
    return answer


def _refusal(service: SearchService, response: httpx2.Response, fixes: Mapping[int, str]) -> WakelineError:
    cause = f"{_named(service)} answered HTTP {response.status_code}"
    answer = _json_of(response)
    detail = _inside(answer, "error", "detail") or _inside(answer, "detail", "error")  # Brave's, or Tavily's
    if detail:
        masked = Mask(filter(None, [service.api_key])).text(str(detail))
        cause += f": {masked[:_MAX_DETAIL]}"
    if response.has_redirect_location:
        target = response.url.join(response.headers["location"])
        return WakelineError(f"{cause}, a redirect to {shown_url(str(target))}", _CHECK_URL)
    fix = {404: _CHECK_URL, 429: _CHECK_PLAN, **fixes}.get(response.status_code, "")
    return WakelineError(cause, fix)


def _json_of(response: httpx2.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return None


def _inside(value: object, *keys: str) -> object:
    """What nested JSON objects hold under these keys, or None."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _results(items: object, *, snippet: str, url: str = "url", date: str = "date") -> list[SearchResult]:
    """Reads a provider's list of results. The keyword arguments are its names for the fields."""
    if not isinstance(items, list):
        raise _UnknownAnswer
    return [
        SearchResult(
            title=html.unescape(_line(item, "title")),
            url=_line(item, url),
            snippet=html.unescape(_line(item, snippet)),
            date=_line(item, date),
        )
        for item in items
    ]


def _line(item: object, key: str) -> str:
    return " ".join(str(_inside(item, key) or "").split())
