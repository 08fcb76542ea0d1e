"""What is kept outside Redis, and what happens when Redis comes back empty."""

import json
from datetime import timedelta

import pytest

from beat import job_files, snapshots
from beat.job_files import JobFiles
from gateway_bridge.catalog import Catalog
from tests.support.rig import START
from wakeline.config.home import Home
from wakeline.operations import alerts, backups, jobs
from wakeline.operations.applying import apply_jobs
from wakeline.runtime.snapshots import KEPT_DAYS, lost_store, write_snapshot
from wakeline.store import Store

DAY = 86400


@pytest.fixture
def beat(rig, webhook, monkeypatch):
    monkeypatch.setattr(job_files, "_REST_FACTOR", 0)
    rig.configure(f"delivery: {{home: '{webhook.target}'}}")
    return JobFiles(rig.home, Catalog(), rig.store)


def write_jobs(rig, **entries):
    listed = [
        {"id": name, "command": "true", "schedule": "every 10m", **more} for name, more in entries.items()
    ]
    rig.profile.job_files[0].write_text(json.dumps(listed))


def empty_redis(rig):
    now = rig.now
    rig.reset()
    rig.wait((now - START).total_seconds())
    Store(rig.url).close()


def states(rig):
    return {stored.job.id: stored.state for stored in jobs.list_jobs(rig.context)}


@pytest.mark.parametrize("restarted", [True, False], ids=["beat restarted", "beat running"])
def test_finished_and_paused_jobs_of_a_job_file_stay_so(rig, beat, webhook, restarted):
    write_jobs(
        rig,
        once={"schedule": "in 1m"},
        spent={"repeat": 1},
        half={"repeat": 2},
        by_hand={},
        failing={"schedule": "every 5m", "pause_after": 1},
        later={"schedule": "in 1h"},
    )
    beat.look(at_once=True)
    jobs.set_paused(rig.context, "by_hand", True)
    for seconds in (60, 240, 300):
        rig.tick(after=seconds)
        while rig.broker:
            run = rig.claim()
            rig.finish(run, code=1 if run.job_id == "failing" else 0)
    beat.look()
    before, reason = states(rig), rig.job("failing").paused_reason
    assert list(before.values()) == ["completed", "completed", "scheduled", "paused", "paused", "scheduled"]

    empty_redis(rig)
    if restarted:
        beat = JobFiles(rig.home, Catalog(), rig.store)
    for _ in range(2):
        beat.look(at_once=restarted)
        rig.bridge()
    assert states(rig) == before and rig.job("failing").paused_reason == reason
    assert (rig.job("half").fires, rig.job("later").next_run_at) == (1, START + timedelta(hours=1))
    (told,) = webhook.texts()
    assert "Redis has lost its data" in told and "may not have" not in told
    rig.tick(after=600)
    assert [rig.claim().job_id for _ in list(rig.broker)] == ["half"]


def test_a_job_that_finished_after_the_last_save_does_not_run_again(rig, beat, webhook):
    write_jobs(rig, once={"schedule": "in 10m"}, spent={"repeat": 1})
    beat.look(at_once=True)
    rig.tick(after=600)
    empty_redis(rig)
    beat.look()
    rig.bridge()
    assert states(rig) == {"once": "completed", "spent": "completed"}
    assert "may not have: once, spent." in webhook.texts()[0]


def test_edits_made_while_redis_was_lost_apply(rig, beat):
    write_jobs(rig, edited={}, removed={})
    beat.look(at_once=True)
    jobs.set_paused(rig.context, "edited", True)
    beat.look()
    empty_redis(rig)
    write_jobs(rig, edited={"command": "date"}, added={})
    beat.look(at_once=True)
    assert states(rig) == {"edited": "paused", "added": "scheduled"}
    assert rig.job("edited").job.command == "date"


def test_restoring_a_backup_of_another_store_is_no_loss(rig, beat, webhook, tmp_path):
    rig.store.identity()
    backups.back_up(rig.home, tmp_path / "backup")
    empty_redis(rig)
    write_jobs(rig, a={})
    beat.look(at_once=True)
    backups.restore_backup(rig.home, rig.url, tmp_path / "backup", force=True)
    beat.look(at_once=True)
    rig.bridge()
    assert (states(rig), webhook.texts()) == ({"a": "scheduled"}, [])


def test_a_beat_in_a_home_without_the_file_leaves_the_recovery_to_the_other(rig, beat, tmp_path):
    write_jobs(rig, a={})
    spare = JobFiles(Home(tmp_path / "spare"), Catalog(), rig.store)
    beat.look(at_once=True)
    spare.look(at_once=True)
    empty_redis(rig)
    beat.look()
    spare.look()
    assert states(rig) == {"a": "scheduled"}


def snapshot_files(rig):
    return {path.name: path.read_text() for path in rig.home.state.glob("snapshots/jobs-*.json")}


def restore_as_told(rig):
    empty_redis(rig)
    named = lost_store(rig.home, rig.store).split("`")[1].removeprefix("wakeline restore ")
    backups.restore_snapshot(rig.home, Catalog(), rig.home.root / named)
    return states(rig)


def test_a_pause_reaches_the_snapshot_without_waiting_for_the_hour(rig, monkeypatch):
    monkeypatch.setattr(snapshots, "_LONG_REST_PER_JOB", 0)
    chore = snapshots.Snapshots(rig.home, rig.store)
    rig.create()
    chore.keep()
    jobs.set_paused(rig.context, "job", True)
    chore.keep()
    assert restore_as_told(rig) == {"job": "paused"}


def test_a_new_url_and_a_mute_each_reach_the_snapshot_and_come_back(rig, monkeypatch):
    monkeypatch.setattr(snapshots, "_LONG_REST_PER_JOB", 0)
    chore = snapshots.Snapshots(rig.home, rig.store)
    apply_jobs(rig.context, [{"id": "job", "schedule": "hook", "command": "true"}], "file", "homelab")
    leaked = rig.store.hooks.token("default", "job")
    chore.keep()
    token = rig.store.hooks.token("default", "job", rotate=True)
    chore.keep()
    restore_as_told(rig)
    assert rig.store.hooks.addressee(token, "").job.id == "job"
    assert rig.store.hooks.addressee(leaked, "") is None

    chore.keep()
    muted_until = alerts.mute(rig.context, "job", "3h").muted_until
    chore.keep()
    restore_as_told(rig)
    assert (rig.job().muted_until, rig.job().applied_from) == (muted_until, "homelab")
    assert muted_until == rig.now + timedelta(hours=3)


def test_applying_the_same_file_after_a_restore_changes_nothing(rig):
    schedules = {"once": "in 1m", "later": "in 30d", "hourly": "every 1h", "paused": "0 3 * * *"}
    entries = [{"id": name, "schedule": schedule, "command": "true"} for name, schedule in schedules.items()]
    entries.append({"id": "resumed", "schedule": "0 4 * * *", "command": "true", "enabled": False})
    apply_jobs(rig.context, entries, "file", "homelab")
    jobs.set_paused(rig.context, "paused", True)
    jobs.set_paused(rig.context, "resumed", False)
    rig.tick(after=60)
    write_snapshot(rig.home, rig.store)

    def facts():
        return {each.job.id: (each.job, each.state, each.next_run_at) for each in jobs.list_jobs(rig.context)}

    before = facts()
    restore_as_told(rig)
    apply_jobs(rig.context, entries, "file", "homelab", prune=True)
    assert facts() == before
    assert (rig.job("once").state, rig.job("paused").state) == ("completed", "paused")


def test_an_old_snapshot_does_not_bring_back_a_url_that_was_rotated(rig):
    rig.create("hook")
    leaked = rig.store.hooks.token("default", "job")
    write_snapshot(rig.home, rig.store)
    token = rig.store.hooks.token("default", "job", rotate=True)
    rig.store.jobs.remove("default", "job")
    (path,) = rig.home.state.glob("snapshots/jobs-*.json")
    backups.restore_snapshot(rig.home, Catalog(), path)
    assert rig.store.hooks.addressee(token, "").job.id == "job"
    assert rig.store.hooks.addressee(leaked, "") is None


def test_a_job_of_a_job_file_keeps_its_url_and_its_mute(rig, beat):
    write_jobs(rig, job={"schedule": "hook"})
    beat.look(at_once=True)
    token = rig.store.hooks.token("default", "job")
    alerts.mute(rig.context, "job", "3h")
    beat.look()
    empty_redis(rig)
    beat.look()
    assert rig.store.hooks.addressee(token, "").job.id == "job"
    assert rig.job().muted_until == rig.now + timedelta(hours=3)


@pytest.mark.parametrize("days", [365, -365])
def test_the_newest_snapshot_is_the_one_written_last(rig, days):
    for job_id, leap in (("before", 0), ("during", days), ("after", -days)):
        rig.wait(leap * DAY)
        rig.create(id=job_id)
        write_snapshot(rig.home, rig.store)
    assert list(restore_as_told(rig)) == ["before", "during", "after"]


def test_a_future_snapshot_of_the_first_release_is_not_the_newest(rig):
    rig.create()
    write_snapshot(rig.home, rig.store)
    folder = rig.home.state / "snapshots"
    (folder / "newest").unlink()
    (folder / "jobs-2092-01-01.json").write_text('{"snapshot": 1, "profiles": {"default": []}}')
    assert list(restore_as_told(rig)) == ["job"]


@pytest.mark.parametrize("days", [3, 3650])
def test_a_clock_in_the_past_deletes_and_overwrites_no_snapshot(rig, days):
    rig.create()
    for _ in range(KEPT_DAYS + 2):
        rig.wait(DAY)
        write_snapshot(rig.home, rig.store)
    good = snapshot_files(rig)
    assert len(good) == KEPT_DAYS

    rig.wait(-days * DAY)
    rig.create(id="new")
    write_snapshot(rig.home, rig.store)
    assert snapshot_files(rig).items() > good.items()
    assert list(restore_as_told(rig)) == ["job", "new"]
