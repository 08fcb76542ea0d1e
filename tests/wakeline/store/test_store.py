"""Retention, the format version, profiles, and Redis's own failures."""

import os
import time

import pytest

from gateway_bridge.catalog import Catalog
from tests.support.redis_server import RedisServer
from wakeline.common.errors import StoreUnavailable
from wakeline.model.messages import Notice
from wakeline.operations import jobs
from wakeline.operations.context import Context
from wakeline.store import Store, format
from wakeline.store.keys import key

DAY = 86400


def prune(rig):
    list(rig.store.retention.prune("default", rig.profile.settings.retention))
    rig.reader.maintain_records()


def records(rig, job_id="job"):
    return sorted((rig.profile.records / job_id).iterdir())


def test_a_job_keeps_its_newest_runs_and_records(rig):
    rig.configure("retention: {runs_per_job: 3}")
    rig.create("every 1000d")
    ids = [rig.result(str(n), after=1).id for n in range(450)]
    mine = rig.profile.records / "job" / "notes.md"
    mine.write_text("the user's own")
    prune(rig)
    assert [run.id for run in rig.runs()] == ids[-3:]
    assert [path.stem[-16:] for path in records(rig)] == [*ids[-3:], "notes"]


def test_old_runs_go_but_a_rare_jobs_last_run_stays(rig):
    rig.create("every 1000d")
    rig.result("old", after=1)
    last = rig.result("last", after=1)
    for path in records(rig):
        os.utime(path, (time.time() - 31 * DAY,) * 2)
    rig.wait(31 * DAY)
    prune(rig)
    assert [run.id for run in rig.runs()] == [last.id]
    assert len(records(rig)) == 1


def test_output_is_bounded_for_the_whole_profile(rig):
    rig.configure("retention: {output: 1m}")
    rig.create()
    for _ in range(10):
        rig.result("x" * 250_000, after=1)
    prune(rig)
    assert len(rig.runs()) == 4
    assert len(records(rig)) == 5


def test_a_run_that_the_bridge_has_not_seen_is_never_pruned(rig):
    rig.configure("retention: {runs_per_job: 1}")
    rig.create("every 1000d")
    for _ in range(3):
        rig.by_hand()
        rig.finish(rig.claim())
    rig.wait(40 * DAY)
    prune(rig)
    assert len(rig.runs()) == 3


def test_nothing_is_left_of_a_removed_job(rig, webhook):
    webhook.answer = lambda post: 404
    rig.create(deliver=webhook.target, silent=False, retries=1, retry_delay=0)
    rig.result("a", code=1)
    rig.tick()
    rig.finish(rig.claim(), "b")
    rig.bridge()
    jobs.remove_job(rig.context, "job")
    rig.wait(31 * DAY)
    prune(rig)
    lasting = [name for name in rig.redis.keys("wakeline:p:*") if rig.redis.ttl(name) < 0]
    assert sorted(lasting) == [key("output_bytes", "default"), key("metrics", "default")]
    assert rig.redis.get(key("output_bytes", "default")) == "0"


def test_dropping_a_dead_message_forgets_that_it_was_unreported(rig, webhook):
    webhook.answer = lambda post: 404
    rig.create(deliver=webhook.target, silent=False)
    rig.result("a")
    (message_id,) = rig.redis.hvals(key("unreported", "default"))
    assert rig.store.outbox.drop("default", message_id)
    assert not rig.redis.exists(key("unreported", "default"))


def test_profiles_share_no_job_run_or_record(rig):
    work = rig.home.profile("work")
    work.make_folders()
    rig.create("every 1m", command="echo home")
    context = Context(work, Catalog(), rig.store)
    jobs.create_job(context, {"id": "job", "schedule": "every 1m", "command": "echo work"})
    rig.tick(after=60)
    for run in (rig.claim(), rig.claim()):
        rig.finish(run, run.job.command)
    rig.bridge()
    assert [run.stdout for run in rig.runs()] == ["echo home"]
    assert [run.stdout for run in rig.store.runs.newest("work")] == ["echo work"]
    assert "echo work" in next((work.records / "job").iterdir()).read_text()
    assert rig.store.runs.get("work", rig.runs()[0].id) is None


def test_newer_data_is_refused_at_the_start_and_while_running(rig, shared_redis):
    rig.redis.set(key("format"), format.FORMAT + 1)
    with pytest.raises(format.WrongFormat, match="Upgrade Wakeline"):
        Store(shared_redis.url)
    with rig.service_runtime.log_errors("A tick"):
        rig.service_runtime.heartbeat()
    assert rig.service_runtime.stop.is_set()


def test_older_data_is_migrated_step_by_step(rig, shared_redis, monkeypatch):
    steps, first = [], format.FORMAT
    monkeypatch.setattr(format, "FORMAT", first + 2)
    monkeypatch.setattr(format, "MIGRATIONS", {n: lambda _, n=n: steps.append(n) for n in (first, first + 1)})
    Store(shared_redis.url), Store(shared_redis.url)
    assert (steps, rig.redis.get(key("format"))) == ([first, first + 1], str(first + 2))


def test_a_wrong_password_is_named_and_not_shown():
    with RedisServer("--requirepass", "right") as server, pytest.raises(StoreUnavailable) as caught:
        Store(server.url.replace("//", "//:mistaken@"))
    assert "refused the password" in str(caught.value) and "mistaken" not in str(caught.value)


def test_a_full_redis_is_named_and_unsafe_settings_are_listed():
    with RedisServer() as server:
        store = Store(server.url)
        assert store.services.unsafe_settings() == {"appendonly": "yes", "appendfsync": "always"}
        server.client.config_set("maxmemory", 1)
        for write in (store.services.probe, lambda: store.events.announce("default", Notice(text="x"))):
            with pytest.raises(StoreUnavailable, match="is full"):
                write()


def test_skips_do_not_push_out_a_jobs_last_run(rig):
    rig.configure("retention: {runs_per_job: 2}")
    rig.create("every 1s")
    rig.tick(after=1)
    run = rig.claim()
    for _ in range(5):
        rig.tick(after=1)
    rig.finish(run, code=3)
    rig.bridge()
    prune(rig)
    assert rig.statuses() == ["failed", "skipped:overlap", "skipped:overlap"]
