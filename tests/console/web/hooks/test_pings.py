import pytest

from tests.support.api import api_client
from tests.support.logs import move_outputs, printed
from wakeline.common.errors import BadInput, WakelineError
from wakeline.operations import jobs, runs, watch_views
from wakeline.operations.searching import SearchQuery, search
from wakeline.store.connection import to_ms
from wakeline.store.keys import key

HOUR = 3600


def listen(rig, seconds=0):
    """Time passes while a web server runs."""
    rig.store.hooks.note_listening(is_back=False)
    rig.wait(seconds)
    rig.redis.hset(key("listening"), "seen_at", to_ms(rig.now))
    rig.tick()


def down(rig, seconds):
    listen(rig)
    rig.tick(seconds)
    rig.store.hooks.note_listening(is_back=True)


def found(rig):
    rig.bridge()
    rig.heartbeats()
    return [finding.kind for finding in rig.findings()]


def test_each_ping_is_a_run(web, rig):
    path = web.job("ping", expect_every="1h")
    for method, ending in [
        ("GET", ""),
        ("HEAD", "/"),
        ("POST", "/0"),
        ("GET", "/fail"),
        ("POST", "/7"),
        ("POST", "/log"),
    ]:
        assert web.request(method, path + ending).status_code == 200
    assert rig.statuses() == ["succeeded"] * 3 + ["failed", "failed", "skipped:log"]
    assert (rig.job().last_status, rig.runs()[4].exit_code) == ("failed", 7)
    assert [web.get(path + ending).status_code for ending in ("/256", "/strat", "x")] == [400, 400, 404]


def test_a_failure_and_a_recovery_are_ordinary_alerts(web, rig, webhook):
    path = web.job("ping", expect_every="1h", deliver=webhook.target)
    for ending, log in [("", b"fine"), ("/2", b"x" * 200_000 + b"\ndisk full \xff"), ("", b"fine")]:
        web.post(path + ending, content=log)
        rig.bridge()
    alert, recovery = webhook.texts()
    assert "exit code 2" in alert and "disk full" in alert and "None" not in alert
    assert "recovered" in recovery
    assert "bytes cut" in rig.runs()[1].stdout


def test_a_start_and_its_end_are_one_run(web, rig):
    path = web.job("ping", expect_every="1h")
    web.post(f"{path}/start?rid=a", content="began\n")
    web.get(f"{path}/start?rid=b")
    listen(rig, 90)
    web.post(f"{path}?rid=a", content="ended\n")
    first, second = rig.runs()
    assert (first.status, first.stdout, second.status) == ("succeeded", "began\nended\n", "running")
    assert rig.job().last_duration == 90
    assert runs.cancel_run(rig.context, second.id).status == "cancelled"


def test_a_job_that_keeps_starting_and_never_ends_times_out(web, rig):
    path = web.job("ping", expect_every="1d")
    for _ in range(2):
        web.get(f"{path}/start")
        listen(rig, 0.6 * HOUR)
    assert rig.statuses() == ["cancelled", "timed_out"]


def test_a_start_whose_end_may_have_met_downtime_does_not_fail(web, rig):
    web.get(web.job("ping", expect_every="1d") + "/start")
    down(rig, 60)
    listen(rig, HOUR)
    assert rig.statuses() == ["cancelled"]


@pytest.mark.parametrize(("schedule", "fields"), [("ping", {"expect_every": "2h"}), ("ping 0 8 * * *", {})])
def test_a_late_ping_is_told_and_so_is_its_coming(web, rig, webhook, schedule, fields):
    path = web.job(schedule, deliver=webhook.target, **fields)
    listen(rig, 2 * HOUR - 1)
    assert found(rig) == []
    listen(rig, 2)
    rig.audit(300, each=lambda: (rig.heartbeats(), listen(rig)))
    web.get(path)
    assert found(rig) == []
    rig.audit(120, each=lambda: (rig.heartbeats(), listen(rig)))
    late, clear = webhook.texts()
    assert "should" in late and "All clear" in clear


def test_a_ping_from_a_clock_that_is_ahead_counts_for_its_slot(web, rig):
    path = web.job("ping 0 8 * * *")
    listen(rig, HOUR - 5)
    web.get(path)
    listen(rig, 2 * HOUR)
    assert found(rig) == []


@pytest.mark.parametrize(("schedule", "fields"), [("ping", {"expect_every": "25h"}), ("ping 0 8 * * *", {})])
def test_downtime_excuses_the_ping_that_it_may_have_lost_but_not_the_next(web, rig, schedule, fields):
    web.job(schedule, **fields)
    down(rig, 3 * HOUR)
    listen(rig, 23 * HOUR - 1)
    assert found(rig) == []
    listen(rig, 3 * HOUR)
    assert found(rig) == ["no_success"]


@pytest.mark.parametrize(("schedule", "fields"), [("ping", {"expect_every": "26h"}), ("ping 0 8 * * *", {})])
def test_a_daily_reboot_does_not_hide_a_dead_job(web, rig, schedule, fields):
    web.job(schedule, **fields)
    listen(rig, HOUR - 30)
    for _ in range(4):
        down(rig, 60)
        listen(rig, 24 * HOUR - 60)
    assert found(rig) == ["no_success"]


def test_without_a_web_server_that_is_told_and_no_ping_is_late(web, rig):
    web.job("ping 0 8 * * *")
    listen(rig)
    rig.tick(48 * HOUR)
    assert found(rig) == ["trigger"]


def test_a_job_without_a_url_is_told(rig):
    rig.create("hook")
    rig.tick(HOUR)
    assert found(rig) == ["trigger"] and "cron hook job" in rig.findings()[0].text


def test_a_paused_job_records_pings_and_tells_nothing(web, rig):
    path = web.job("ping", expect_every="1h")
    jobs.set_paused(rig.context, "job", True)
    assert web.get(f"{path}/fail").text == "OK"
    listen(rig, 5 * HOUR)
    assert (rig.statuses(), found(rig)) == (["skipped:off"], [])


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"schedule": "ping"}, "expect_every"),
        ({"schedule": "ping every 1h"}, "expect_every"),
        ({"schedule": "ping 0 25 * * *"}, "25"),
        ({"schedule": "ping @daily", "command": "true"}, "runs nothing"),
        ({"schedule": "ping @daily", "retries": 2}, "does not use"),
        ({"schedule": "@daily", "kind": "ping"}, "waits for pings"),
    ],
)
def test_a_mistake_is_refused(rig, entry, cause):
    with pytest.raises(BadInput, match=cause):
        jobs.create_job(rig.context, entry)


def test_there_is_nothing_to_run_by_hand(web, rig):
    web.job("ping @daily")
    with pytest.raises(WakelineError, match="only waits for pings"):
        runs.run_now(rig.context, "job")


def test_the_dashboard_makes_and_shows_a_ping_job(web, rig):
    with api_client(rig) as api:
        api.post("http://127.0.0.1/new", data={"kind": "ping", "name": "nas", "schedule": "ping 0 3 * * *"})
        assert (
            "ping at 03:00" in api.post("http://127.0.0.1/preview", data={"schedule": "ping 0 3 * * *"}).text
        )
        job_id = jobs.find_job(rig.context, "nas").job.id
        web.get(api.post(f"/jobs/{job_id}/hook").json()["path"] + "/fail")
        pages = ["", "jobs", f"jobs/{job_id}", f"jobs/{job_id}/edit", f"runs/{rig.runs(job_id)[0].id}"]
        for page in pages:
            response = api.get(f"http://127.0.0.1/{page}")
            assert response.status_code == 200 and "nas" in response.text and "Run now" not in response.text


def test_a_body_is_read_and_searched_as_a_log(web, rig):
    path, lines = web.job("ping", expect_every="1h"), "copied\n" * 2000 + "the end"

    def lines_with(text):
        return [match.text for match in search(rig.context, SearchQuery(text)).matches]

    web.post(f"{path}/start", content="began")
    assert lines_with("began") == ["began"]
    web.post(path, content=lines)
    rig.bridge()
    move_outputs(rig)
    assert printed(rig, rig.runs()[0]) == f"began\n{lines}"
    assert lines_with("end") == ["the end"]


def test_a_job_runs_after_a_ping_and_a_log_does_not_skip_it(web, rig):
    path = web.job("ping", expect_every="1h")
    rig.create("after job", id="later")
    for ending in ("/log", "/fail", ""):
        web.get(path + ending)
    assert rig.statuses("later") == ["skipped:upstream", "queued"]


@pytest.mark.parametrize(("field", "value"), [("lock", "disk"), ("params", {"mode": "fast"})])
def test_a_ping_takes_no_lock_and_no_parameters(web, field, value):
    with pytest.raises(BadInput, match=f"{field}: a ping job does not use it"):
        web.job("ping", expect_every="1h", **{field: value})


def test_a_check_of_a_ping_does_not_suggest_a_try(web, rig):
    web.job("ping", expect_every="1h")
    with pytest.raises(BadInput, match="runs list"):
        watch_views.start_check(rig.context, rig.job().job)
