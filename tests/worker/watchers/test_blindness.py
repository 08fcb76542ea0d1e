"""A watcher that finds nothing: when that becomes its baseline, and when it is trouble."""

import json

import pytest

from tests.support.watching import Watching
from wakeline.operations import jobs
from wakeline.store.connection import from_ms
from wakeline.store.keys import key


@pytest.fixture
def watching(rig, monkeypatch):
    with Watching(rig, monkeypatch) as made:
        yield made


def show(watching, text, media="text/plain"):
    """The file `state` and the site both say this from now on. The site answers 304 to the same ETag."""
    (watching.folder / "state").write_text(f"{text}\n")
    watching.site.body = text
    watching.site.headers = {"Content-Type": media, "ETag": f'"{text.encode().hex()}"'}


def stored_field(rig, name):
    with rig.store.connection.client() as client:
        return client.hget(key("job", "default", "job"), name)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(("misses", "second_firing"), [(2, []), (3, ["+ failed"])])
@pytest.mark.parametrize("subject", ["command 'cat state'", "url {url}"])
def test_a_match_fires_again_only_after_three_misses(watching, subject, misses, second_firing, restarts):
    show(watching, "running")
    watching.start(f"{subject.format(url=watching.site.url)} matching failed")
    show(watching, "failed")
    assert watching.check() == ["+ failed"]
    show(watching, "running")
    for _ in range(misses):
        assert watching.check() == []
        if restarts:
            watching.restart()
    show(watching, "failed")
    assert watching.check() == second_firing
    assert watching.troubles == []


def test_the_same_page_without_an_etag_counts_as_another_miss(watching):
    watching.site.headers = {"Content-Type": "text/plain"}
    watching.site.body = "In stock"
    watching.start(f"url {watching.site.url} matching 'In stock'")
    watching.site.body = "Sold out"
    assert [watching.check() for _ in range(3)] == [[]] * 3
    watching.site.body = "In stock"
    assert watching.check() == ["+ In stock"]


def test_short_misses_do_not_add_up(watching):
    show(watching, "failed")
    watching.start("command 'cat state' matching failed")
    for state in ["running", "running", "failed"] * 2:
        show(watching, state)
        assert watching.check() == []


def test_a_rewritten_file_fires_at_each_new_match(watching):
    show(watching, "running")
    watching.start("file state matching failed")
    for state, lines in [("failed", ["failed"]), ("running", [])] * 2:
        show(watching, state)
        assert [watching.check() for _ in range(3)] == [lines, [], []]


@pytest.mark.parametrize(
    ("options", "good", "bad", "words"),
    [
        ("selector '#p'", "<p id=p>5</p>", "<p>Log in</p>", "the selector '#p' finds nothing"),
        ("selector '#p' matching 5", "<p id=p>5</p>", "<p>Log in</p>", "a login may have expired"),
        ("selector '#p'", "<p id=p>5</p>", "<p id=p></p>", "has no text"),
        ("selector a attribute href", "<a href=5>x</a>", "<a>x</a>", "has the attribute 'href'"),
        ("json price", '{"price": 5}', '{"error": 1}', "the JSON path 'price' finds nothing"),
        ("json a[*].price", '{"a": [{"price": 5}]}', '{"a": [{"cost": 5}]}', "finds nothing"),
    ],
)
def test_finding_nothing_is_trouble_from_the_third_check_until_it_sees(watching, options, good, bad, words):
    show(watching, good)
    watching.start(f"url {watching.site.url} {options}")
    show(watching, bad)
    assert watching.check() == watching.check() == watching.troubles == []
    assert watching.check() == watching.check() == []
    (trouble,) = watching.troubles
    assert words in trouble
    assert watching.watched().trouble == trouble
    show(watching, good)
    assert watching.check() == ["+ 5"]
    assert watching.watched().trouble is None


def test_a_misspelt_path_is_trouble_across_restarts_and_shows_no_secret(watching):
    show(watching, '{"price": 5}')
    watching.start(f"url {watching.site.url}/?key=hunter2 json prise")
    for reports in (0, 1, 1):
        watching.restart()
        watching.check()
        assert len(watching.troubles) == reports
    assert f"'prise' finds nothing in what {watching.site.url}/?*** answers" in watching.watched().trouble


@pytest.mark.parametrize(
    ("options", "page"),
    [
        ("selector p matching 'In stock'", "<p>Sold out</p>"),
        ("selector ul matching .", "<ul></ul>"),
        ("json state matching failed", '{"state": "running"}'),
        ("json incidents[*].name", '{"incidents": []}'),
    ],
)
def test_an_answer_of_nothing_is_no_trouble(watching, options, page):
    show(watching, page)
    watching.start(f"url {watching.site.url} {options}")
    assert [watching.check() for _ in range(3)] == [[]] * 3
    assert watching.troubles == []


def test_trouble_follows_its_cause_with_no_all_clear_between(watching):
    site = watching.site
    site.status, site.body = 503, "{}"
    watching.start(f"url {site.url} json price")
    for status, checks in [(503, 2), (200, 1), (404, 3)]:
        site.status = status
        for _ in range(checks):
            watching.check()
    first, second, third = watching.troubles
    assert "HTTP 503" in first and "finds nothing" in second and "HTTP 404" in third


def test_trouble_keeps_the_time_when_it_began(rig, watching):
    watching.create("file state")
    began = rig.now
    for text in ("one cause", "another cause"):
        rig.store.watchers.set_trouble(watching.watched(), text)
        rig.wait(60)
    assert from_ms(stored_field(rig, "trouble_since")) == began

    jobs.set_paused(rig.context, "job", True)
    jobs.set_paused(rig.context, "job", False)
    rig.store.watchers.set_trouble(watching.watched(), "one cause")
    assert from_ms(stored_field(rig, "trouble_since")) == rig.now

    rig.store.watchers.set_trouble(watching.watched(), None)
    assert stored_field(rig, "trouble_since") is None


def test_storing_trouble_leaves_the_telling_to_the_auditor(rig, watching, webhook):
    watching.create("file state", deliver=webhook.target)
    rig.store.watchers.set_trouble(watching.watched(), "no such folder")
    with rig.store.connection.client() as client:
        assert client.xlen(key("events")) == 0


@pytest.mark.parametrize("in_schedule", [False, True])
def test_a_job_from_a_newer_version_stops_no_other_watcher(rig, watching, caplog, in_schedule):
    watching.create("file state")
    watching.create("file state", id="other")
    job = json.loads(stored_field(rig, "job"))
    (job["schedule"] if in_schedule else job)["from_the_future"] = True
    with rig.store.connection.client() as client:
        client.hset(key("job", "default", "job"), "job", json.dumps(job))
    assert [watched.stored.job.id for watched in rig.store.watchers.of_queues(["default"])] == ["other"]
    assert "Watcher default/job is skipped" in caplog.text
