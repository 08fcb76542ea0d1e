"""A job with a recurrence, in each place that handles jobs. The rig starts on a Monday at 07:00."""

from dataclasses import replace
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from beat.leap_back import follow_leap_back
from console.cli.app import build_app
from console.web.pages.job_form import entry_from, fingerprints, values_of
from tests.support.api import answer, api_client
from tests.support.chatting import work
from wakeline.common.errors import BadInput
from wakeline.model.job_slots import offset_of
from wakeline.operations import backups, jobs
from wakeline.operations.imports import import_jobs
from wakeline.operations.pauses import pause_all, resume_all
from wakeline.runtime.snapshots import read_snapshot, write_snapshot
from wakeline.store import attempts

HOUR, DAY = 3600, 86400
WORDS = "every 3 days at 8am"
SCHEDULES = [WORDS, "RRULE:FREQ=DAILY;INTERVAL=3;BYHOUR=8", "RRULE:FREQ=DAILY;BYHOUR=8;COUNT=9"]


@pytest.fixture
def api(rig):
    with api_client(rig) as client:
        yield client


@pytest.fixture
def cron(rig, monkeypatch):
    monkeypatch.setenv("WAKELINE_HOME", str(rig.home.root))

    def run(*words):
        result = CliRunner().invoke(build_app(), ["cron", *words], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


def test_active_hours_and_jitter_apply_to_a_recurrence(audited):
    rig = audited.rig
    job = rig.create("RRULE:FREQ=DAILY;INTERVAL=2;BYHOUR=8,12,20", active_hours="9-21", jitter="10m").job
    for _ in range(4):
        rig.wait((rig.job().next_run_at - rig.now).total_seconds())
        audited.work()
        assert audited.found() == []
    plain = [f"{run.scheduled_at - offset_of(job):%d %H:%M:%S}" for run in rig.runs()]
    assert offset_of(job) and plain == ["01 12:00:00", "01 20:00:00", "03 12:00:00", "03 20:00:00"]
    rig.tick(4 * DAY)
    assert [run.slots for run in rig.runs() if run.status == "skipped"] == [3]


def test_a_recurrence_outside_the_active_hours_is_refused(rig):
    with pytest.raises(BadInput, match="never falls inside"):
        rig.create(WORDS, active_hours="9-17")


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_api_keeps_the_start(rig, api, schedule):
    made = answer(api.post("/jobs", json={"id": "job", "schedule": schedule, "command": "true"}), 201)
    described = answer(api.get("/openapi.json"))["components"]["schemas"]["ScheduleResponse"]["properties"]
    assert made["schedule"]["kind"] == "rrule" and made["schedule"].keys() <= described.keys()
    rig.tick(DAY)
    for body in (answer(api.get("/jobs/job")), {"jitter": "5m"}, {"schedule": made["schedule"]}):
        assert answer(api.patch("/jobs/job", json=body))["schedule"] == made["schedule"]
    (exported,) = answer(api.get("/export"))["jobs"]
    assert answer(api.post("/jobs", json=exported | {"id": "copy"}), 201)["schedule"] == made["schedule"]


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_form_keeps_the_start(rig, schedule):
    made = rig.create(schedule).job
    rig.tick(DAY)
    values = values_of(made)
    form = values | fingerprints(values) | {"command": "date"}
    assert jobs.update_job(rig.context, "job", entry_from(form, made)).job.schedule == made.schedule


@pytest.mark.parametrize("through", ["snapshot", "backup"])
def test_a_recurrence_comes_back_with_its_start(rig, tmp_path, through):
    made = rig.create(WORDS, active_hours="6-22", jitter="5m")
    write_snapshot(rig.home, rig.store)
    backups.back_up(rig.home, tmp_path / "backup.tar.gz")
    rig.reset()
    rig.wait(DAY)
    if through == "backup":
        backups.restore_backup(rig.home, rig.url, tmp_path / "backup.tar.gz", force=True)
    else:
        (path,) = rig.home.state.glob("snapshots/jobs-*.json")
        saved = [job.entry for job in read_snapshot(path)["default"]]
        assert import_jobs(rig.context, saved, "saved").problems == []
    assert (rig.job().job, rig.job().next_run_at) == (made.job, made.next_run_at + timedelta(days=3))


def test_list_and_show_say_a_recurrence_in_words(rig, cron):
    rig.create(WORDS)
    assert "every 3 days" in cron("list")
    assert "2091-01-07T08:00" in cron("show", "job")


def test_a_wake_follows_a_recurrence(rig, agent, model, webhook):
    model.script("Here.")
    rig.create(WORDS, note="look", deliver=webhook.target)
    work(rig, agent, HOUR)
    assert (rig.statuses(), rig.job().next_run_at) == (["succeeded"], rig.now + timedelta(days=3))


def test_an_old_worker_leaves_a_recurrence_to_a_newer_one(rig, monkeypatch):
    rig.create(WORDS)
    rig.tick(HOUR)
    with monkeypatch.context() as old:
        old.setattr(attempts, "own_capabilities", list)
        assert rig.claim() is None
    assert rig.runs()[0].waiting_for == "worker"
    rig.tick(20)
    assert rig.claim().attempt == 1


@pytest.fixture(params=[{"rules": ("FREQ=DALY",)}, {"workdays": "DE-XX"}])
def damaged(rig, webhook, request):
    rig.create(WORDS, deliver=webhook.target, active_hours="6-22", expect_every="4d")
    rig.create("0 * * * *", id="other")
    stored = rig.job()
    schedule = stored.job.schedule.model_copy(update=request.param)
    assert rig.store.jobs.save(replace(stored, job=stored.job.model_copy(update={"schedule": schedule})))


def test_a_damaged_rule_is_shown_by_the_commands(damaged, cron):
    assert "other" in cron("list") and "broken schedule" in cron("list")
    assert "its schedule cannot be used" in cron("show", "job")


def test_a_damaged_rule_spoils_no_page(damaged, api):
    for path in ("", "jobs", "jobs/job", "jobs/job/edit", "api/v1/jobs", "metrics"):
        response = api.get(f"http://127.0.0.1/{path}")
        assert (path, response.status_code) == (path, 200)
    assert "wakeline_redis_up 1" in response.text
    assert "its schedule cannot be used" in api.get("http://127.0.0.1/jobs/job").text


def test_a_damaged_rule_spoils_no_list_in_a_chat(damaged, say):
    listed = say("/cron list")
    assert "other" in listed and "its schedule cannot be used" in listed
    assert "its schedule cannot be used" in say("/cron show job")


@pytest.mark.parametrize("ends_by_itself", [True, False])
def test_a_damaged_rule_keeps_no_job_paused(rig, damaged, ends_by_itself):
    pause_all(rig.context, rig.now + timedelta(minutes=10))
    assert rig.findings() == []
    if ends_by_itself:
        rig.tick(600)
    else:
        resume_all(rig.context)
    assert (rig.job().state, rig.job("other").state) == ("scheduled", "scheduled")
    assert [finding.kind for finding in rig.findings()] == ["calendar"]
    jobs.update_job(rig.context, "job", {"schedule": WORDS})
    assert rig.job().next_run_at.hour == 8


def test_a_damaged_rule_does_not_stop_a_restore(rig, damaged, tmp_path):
    backups.back_up(rig.home, tmp_path / "backup.tar.gz")
    rig.reset()
    rig.wait(1.5 * HOUR)
    backups.restore_backup(rig.home, rig.url, tmp_path / "backup.tar.gz", force=True)
    assert rig.statuses("other") == ["skipped:restored"]
    assert "calendar" in [finding.kind for finding in rig.findings()]


def test_a_damaged_rule_does_not_stop_a_clock_that_goes_back(rig, damaged):
    rig.heartbeats()
    rig.leap(-5 * HOUR)
    rig.heartbeats()
    follow_leap_back(rig.store)
    assert rig.job("other").next_run_at.hour == 3
