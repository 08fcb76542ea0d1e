"""Each search provider, against its stand-in."""

import asyncio
import socket

import pytest

from tests.support.search import KEY, SearchStandIn
from wakeline.common.errors import WakelineError
from wakeline.config.search_settings import SearchService
from worker.web import search as searching
from worker.web.search import SearchResult

WITH_API = ["brave", "tavily", "searxng"]
QUERY = "茶 & prices #2"


@pytest.fixture
def stand_in(request, monkeypatch, tmp_path):
    monkeypatch.setattr(searching, "RETRY_SECONDS", (0, 0))
    with SearchStandIn(request.param) as server:
        if request.param == "ddgs":
            server.replace_engines_of_ddgs(tmp_path, monkeypatch)
        yield server


def on(*providers):
    return pytest.mark.parametrize("stand_in", providers, indirect=True)


def search(stand_in, key=KEY, url=None):
    return asyncio.run(searching.search(SearchService(stand_in.provider, url or stand_in.url, key), QUERY))


@on(*WITH_API, "ddgs")
def test_results_come_as_plain_text_with_their_links(stand_in):
    stand_in.results[0] = ("Tea & prices", "https://news.test/tea?a=1&b=2", "Tea is\n dearer.")
    assert search(stand_in) == [
        SearchResult("Tea & prices", "https://news.test/tea?a=1&b=2", "Tea is dearer.", "")
    ]
    assert stand_in.queries == [QUERY]


@on(*WITH_API)
def test_finding_nothing_is_no_failure(stand_in):
    stand_in.results = []
    assert search(stand_in) == []


@on("searxng")
def test_only_the_first_results_with_a_web_address_are_kept(stand_in):
    links = [f"https://news.test/{number}?a&copy=2" for number in range(30)]
    stand_in.results = [("a", link, "") for link in ["magnet:?xt=1", None, *links]]
    assert [result.url for result in search(stand_in)] == links[:8]


@on("brave", "tavily")
def test_a_wrong_key_is_named_and_not_tried_again(stand_in):
    with pytest.raises(WakelineError, match=r"HTTP 4\d\d: .*invalid.*agent\.search\.api_key"):
        search(stand_in, key="mistyped")
    assert len(stand_in.headers) == 1


@on("brave", "tavily")
def test_a_spent_plan_is_named(stand_in):
    stand_in.credits = 0
    with pytest.raises(WakelineError, match=r"limit.*Check the limits of your plan"):
        search(stand_in)


@on("brave")
def test_a_rate_limit_or_overload_is_waited_out(stand_in):
    stand_in.next_answers = [(429, {"error": {"code": "RATE_LIMITED"}}), (503, "<html>")]
    assert search(stand_in)


@on("searxng")
def test_a_searxng_without_json_says_how_to_turn_it_on(stand_in):
    stand_in.formats = ["html"]
    with pytest.raises(WakelineError, match=r"Add `json` to `search\.formats`"):
        search(stand_in)


@on("searxng")
def test_failed_engines_fail_the_search_only_if_nothing_was_found(stand_in):
    stand_in.failed_engines = [["duckduckgo", "CAPTCHA"]]
    assert search(stand_in)
    stand_in.results = []
    with pytest.raises(WakelineError, match=r"these engines failed: .*CAPTCHA"):
        search(stand_in)


@on("searxng")
def test_the_address_may_have_the_path_and_a_login(stand_in):
    assert search(stand_in, key="", url=stand_in.url.replace("//", "//me:pw@") + "/search/")
    assert stand_in.headers[0]["Authorization"] == "Basic bWU6cHc="


@on("ddgs")
def test_engines_that_refuse_ddgs_are_a_failure(stand_in):
    stand_in.credits = 0
    with pytest.raises(WakelineError, match=r"ddgs gave no results.*choose another provider"):
        search(stand_in)
    assert len(stand_in.headers) == 1


@on("brave")
@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ((200, "<html>Sign in</html>"), "did not answer with search results"),
        ((200, {"status": "ok"}), "did not answer with search results"),
        ((302, ""), r"a redirect to http://127\.0\.0\.1:\d+/login"),
        ((400, {"error": {"detail": f"bad {KEY}"}}), r"HTTP 400: bad \*\*\*$"),
    ],
)
def test_an_odd_answer_is_a_failure(stand_in, answer, error):
    stand_in.next_answers = [answer]
    with pytest.raises(WakelineError, match=error):
        search(stand_in)
    assert len(stand_in.headers) == 1


def test_a_service_that_is_down_or_hangs_is_a_failure(monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        service = SearchService("searxng", f"http://127.0.0.1:{silent.getsockname()[1]}", "")
        with pytest.raises(WakelineError, match="could not be reached"):
            asyncio.run(searching.search(service, "tea"))
        silent.listen()
        monkeypatch.setattr(searching, "TIMEOUT_SECONDS", 0.2)
        with pytest.raises(WakelineError, match=r"did not answer within 0\.2 s"):
            asyncio.run(searching.search(service, "tea"))
