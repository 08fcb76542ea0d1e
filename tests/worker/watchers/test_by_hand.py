"""`cron check`: what it shows, what it leaves alone, and what it says when it cannot look."""

import os

import pytest

from tests.support.api import answer, api_client, error_of
from tests.support.site import serving
from tests.support.waiting import until
from tests.support.watching import Watching
from wakeline.operations import jobs, watch_views
from wakeline.store.keys import key
from wakeline.store.watchers import Change
from worker.watchers import by_hand
from worker.watchers.check import Observation


@pytest.fixture
def watching(rig, monkeypatch):
    with Watching(rig, monkeypatch) as made:
        made.stop_worker = made.answer_checks()
        yield made


def check(rig):
    return watch_views.check_now(rig.context, rig.job().job)


def stored_fields(rig):
    with rig.store.connection.client() as client:
        return client.hgetall(key("job", "default", "job"))


def test_a_check_shows_a_change_and_leaves_it_to_the_watcher(rig, watching):
    watching.site.body = "<p id=a>1</p><p>other</p>"
    watching.start(f"url {watching.site.url} selector #a")
    assert check(rig).would_fire is False
    watching.site.body, before = "<p id=a>2</p>", stored_fields(rig)
    view = check(rig)
    assert (view.status, view.lines, view.would_fire, view.change) == ("ok", ("2",), True, ("- 1", "+ 2"))
    assert stored_fields(rig) == before
    assert watching.check() == ["- 1", "+ 2"]


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ("file log", "has 16 bytes.\n  fine\n  ERROR full"),
        ("file log matching ERROR", "matches 1 of the last 2 lines"),
        ("file .", "holds 1 name.\n  log"),
        ("file none", "does not exist"),
        ("process PID", "is running"),
        ("process no-such-name", "No process is named"),
        ("command 'cat log' matching nothing", "2 lines, of which its patterns leave 0"),
        ("command 'seq 150'", "  100\n  (and 50 more)"),
        ("command 'echo try=$WAKELINE_TRY'", "try=1"),
        ("command 'echo oops >&2; exit 3'", "exit code 3: oops"),
    ],
)
def test_what_a_paused_watcher_sees(rig, watching, schedule, words):
    watching.append("fine\nERROR full\n")
    watching.create(schedule.replace("PID", str(os.getpid())))
    jobs.set_paused(rig.context, "job", True)
    before = stored_fields(rig)
    assert words in check(rig).in_words()
    assert stored_fields(rig) == before


def test_a_selector_that_finds_nothing_fails_the_first_check(rig, watching):
    watching.create(f"url {watching.site.url} selector #typo")
    view = check(rig)
    assert view.status == "failed" and "finds nothing" in view.problem


def test_secrets_are_masked(rig, watching):
    rig.profile.env_file.write_text("TOKEN=hunter22\n")
    watching.append("key hunter22\n")
    watching.create("file log")
    assert check(rig).lines == ("key ***",)


@pytest.mark.parametrize(
    ("kind", "note"), [("", "Windows-1252"), ("; charset=utf-8", "cannot be read as utf-8")]
)
def test_a_doubtful_charset_is_noted(rig, watching, kind, note):
    with serving() as site:
        watching.create(f"url {site.page('цена;1'.encode('cp1251'), f'text/csv{kind}')}")
        assert note in check(rig).notes[0]


def test_a_kind_of_check_needs_no_code_for_this(rig, watching, monkeypatch):
    class Plain:
        def look(self, baseline):
            return Observation("seen", Change(["an item"]))

    monkeypatch.setattr(by_hand, "check_for", lambda context: Plain())
    watching.create("file log")
    assert check(rig).lines == ("an item",)


def test_the_worker_of_another_queue_does_not_stand_in(rig, watching):
    rig.heartbeats()
    watching.create("file log", queue="nas")
    view = check(rig)
    assert view.status == "unchecked" and "No worker serves queue nas" in view.problem


def test_a_worker_that_hangs_or_stops_ends_the_wait(rig, watching, monkeypatch):
    monkeypatch.setattr(by_hand.ChecksByHand, "_answer", lambda *_: None)
    watching.create("file log")
    job = rig.job().job
    view = watch_views.check_now(rig.context, job, seconds=0)
    assert view.status == "pending"
    rig.wait(job.timeout + 100)
    assert "did not answer" in watch_views.current_view(rig.context, job, view.id).problem
    watching.stop_worker()
    until(lambda: "stopped before" in watch_views.current_view(rig.context, job, view.id).problem)


def test_the_api_shows_what_a_new_watcher_sees(rig, watching):
    watching.append("one\n")
    with watching.loop(), api_client(rig) as api:
        body = {"id": "job", "schedule": "file log", "text": "Look:"}
        assert answer(api.post("/jobs", json=body), 201)["check"]["lines"] == ["one"]
        assert answer(api.post("/jobs/job/check"))["lines"] == ["one"]
        assert "check" not in answer(api.patch("/jobs/job", json={"text": "See:"}))
        assert "check" not in answer(api.patch("/jobs/job?check=false", json={"schedule": "file other"}))


def test_the_command_of_a_new_paused_job_is_not_run(rig, watching):
    with api_client(rig) as api:
        body = {"schedule": "command 'touch ran'", "text": "Look:", "enabled": False}
        assert "check" not in answer(api.post("/jobs", json=body), 201)


@pytest.mark.parametrize("schedule", ["every 1h", "event deployed"])
def test_a_job_with_nothing_to_check_is_refused(rig, schedule):
    rig.create(schedule)
    with api_client(rig) as api:
        assert "does not watch" in error_of(api.post("/jobs/job/check"), 422)["cause"]


def test_a_chat_is_shown_what_a_watcher_sees(rig, watching, say):
    watching.append("one\n")
    with watching.loop():
        assert "has 4 bytes.\n  one" in say("/cron add file log unordered tell me what is new")
    (job_id,) = rig.store.jobs.ids("default")
    rig.store.watchers.hold(rig.service_runtime.id, ["default"])
    assert "has 4 bytes.\n  one" in say(f"/cron check {job_id}")
