import json

import pytest

from tests.support.items import ics, rss
from tests.support.paths import ROOT
from tests.support.site import serving
from tests.support.watching import Site
from wakeline.operations import jobs
from worker.watchers.items import seen
from worker.watchers.sight import Sight
from worker.web import fetch

CASES = ROOT / "tests" / "cases" / "feeds"


@pytest.fixture
def other(watching):
    site = Site()
    watching.callback(site.close)
    return site


def start(watching, body, options=""):
    watching.site.body = body
    watching.start(f"feed {watching.site.url} {options}")


def titles_after(watching, body):
    watching.site.body = body
    return watching.new("title")


@pytest.mark.parametrize(
    ("name", "count", "title", "link_end", "summary"),
    [
        ("github.atom", 2, "0.2.0", "/tag/v0.2.0", "Changes:\none\ntwo"),
        ("bbc.rss", 2, "The second headline", "?at_medium=RSS&at_campaign=rss", "The second summary."),
        ("peertube.rss", 1, "Ein Video", "/w/bUrNgv89egmbvC5Ht6z7G9", "Schöne Grüße."),
        ("microblog.json", 1, "", "/wildflowers.html", "A short post."),
    ],
)
def test_the_feeds_of_real_producers(watching, name, count, title, link_end, summary):
    start(watching, rss())
    watching.site.body = (CASES / name).read_text()
    entries = watching.new()
    assert (len(entries), entries[-1]["title"], entries[-1]["summary"]) == (count, title, summary)
    assert entries[-1]["link"].endswith(link_end)


def test_a_feed_is_parsed_in_a_real_subprocess(with_subprocesses):
    start(with_subprocesses, rss("a"))
    with_subprocesses.site.body = rss("a", "b")
    assert with_subprocesses.check() == ["- b https://example.org/b"]


def test_an_entry_that_leaves_and_comes_back_is_not_new_even_after_a_restart(watching):
    start(watching, rss("a", "b"))
    assert titles_after(watching, rss("c", "d")) == ["c", "d"]
    assert titles_after(watching, rss()) == []
    watching.restart()
    assert titles_after(watching, rss("a", "c", "e")) == ["e"]


def test_an_entry_whose_id_alone_changes_is_not_new(watching):
    feed = (CASES / "bbc.rss").read_text()
    start(watching, feed)
    assert titles_after(watching, feed.replace("#1<", "#4<")) == []


def test_entries_that_share_a_link_are_told_apart(watching):
    def feed(*names):
        entries = "".join(
            f"<item><title>{name}</title><link>https://example.org/</link></item>" for name in names
        )
        return f"<rss version='2.0'><channel>{entries}</channel></rss>"

    start(watching, feed("b", "a"))
    assert titles_after(watching, feed("c", "b", "a")) == ["c"]


def test_the_seen_ids_are_bounded_but_never_lose_what_the_feed_lists(watching, monkeypatch):
    monkeypatch.setattr(seen, "MAX_GONE", 3)
    start(watching, rss("pinned"))
    for number in range(10):
        assert titles_after(watching, rss("pinned", f"n{number}")) == [f"n{number}"]
    (state,) = json.loads(watching.watched().baseline).values()
    assert len(state["ids"].split()) == 5


def test_an_unchanged_feed_is_not_parsed_again(watching):
    start(watching, rss("a"))
    assert titles_after(watching, rss("a", date="Tue, 02 Mar 2027 06:00:00 GMT")) == []
    watching.restart()
    watching.site.headers["ETag"] = '"1"'
    assert watching.check() == watching.check() == []
    assert (watching.parsed, watching.site.requests[-1].headers["If-None-Match"]) == (1, '"1"')


def test_an_entry_in_two_feeds_comes_once(watching, other):
    other.body = rss()
    start(watching, rss(), other.url)
    other.body = rss("a")
    assert titles_after(watching, rss("a", "b")) == ["a", "b"]
    other.body = rss("a", "b")
    assert watching.new() == []


def test_two_feeds_may_count_their_ids_alike(watching, other):
    other.body = rss("a").replace("<item>", '<item><guid isPermaLink="false">1</guid>')
    start(watching, rss(), other.url)
    assert titles_after(watching, rss("b").replace("<item>", '<item><guid isPermaLink="false">1</guid>')) == [
        "b"
    ]


def test_a_broken_feed_holds_up_no_other_of_its_job(watching, other):
    other.body = rss("old")
    start(watching, rss(), other.url)
    other.status, other.body = 503, rss("old", "late")
    assert titles_after(watching, rss("a")) == ["a"]
    assert f"{other.url} answered HTTP 503" in watching.trouble().replace("/ ", " ")
    other.status = 200
    assert (watching.new("title"), watching.rig.job().trouble) == (["late"], None)


def test_adding_a_feed_loses_nothing_of_the_others(watching, other):
    start(watching, rss())
    other.body = rss("old")
    jobs.update_job(watching.rig.context, "job", {"schedule": f"feed {watching.site.url} {other.url}"})
    watching.restart()
    assert titles_after(watching, rss("a")) == ["a"]


def test_matching_filters_entries(watching):
    start(watching, rss(), "matching (?i)^python")
    assert titles_after(watching, rss("Perl", "Python")) == ["Python"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<html><body>Please log in</body></html>", "not an RSS, Atom or JSON feed"),
        ('{"error": "no"}', "not an RSS, Atom or JSON feed"),
        ("", "not an RSS, Atom or JSON feed"),
        (rss("a", "b")[:-40], "breaks off"),
        (rss("x" * 3 * 2**20), "more than 5 MiB"),
    ],
    ids=["page", "json", "empty", "cut", "huge"],
)
def test_a_broken_or_huge_feed_is_a_failed_check(watching, body, cause):
    start(watching, rss("a"))
    watching.site.body, watching.site.headers["ETag"] = body, '"bad"'
    assert cause in watching.trouble()
    watching.site.headers["ETag"] = '"good"'
    assert titles_after(watching, rss("a", "b")) == ["b"]


def test_a_feed_that_never_comes_is_a_failed_check(watching, monkeypatch):
    start(watching, rss("a"))
    monkeypatch.setattr(fetch, "TIMEOUT_SECONDS", 0.05)
    watching.site.open.clear()
    assert "could not be read within" in watching.trouble()


def test_a_small_error_in_a_feed_is_forgiven(watching):
    start(watching, rss())
    assert titles_after(watching, rss("a").replace("<title>a", "<title>salt & pepper")) == ["salt & pepper"]


def test_a_check_by_hand_shows_an_unchanged_feed(watching):
    start(watching, rss("a", "b"), "matching ^b")
    assert watching.sight() == Sight("It sees 2 items. Its filters leave 1.", ["- b https://example.org/b"])


def test_a_feed_is_asked_for_with_its_headers(watching, rig):
    rig.profile.env_file.write_text("KEY=value-of-the-key\n")
    start(watching, rss(), "header 'X-Key: ${KEY}'")
    assert watching.site.requests[0].headers["X-Key"] == "value-of-the-key"


@pytest.mark.parametrize(
    ("schedule", "body"),
    [("feed {}", rss("a")), ("url {} items id", "[]"), ("calendar {}", ics())],
    ids=["feed", "list", "calendar"],
)
def test_a_check_by_hand_says_that_a_redirect_has_lost_the_headers(watching, schedule, body):
    watching.site.body = body
    with serving() as first:
        address = first.page(status=302, Location=watching.site.url)
        watching.start(f"{schedule.format(address)} header 'X-Key: mine'")
        (note,) = watching.sight().notes
    assert "does not get the watcher's headers" in note
    assert "X-Key" not in watching.site.requests[-1].headers
