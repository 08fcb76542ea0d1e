"""Jobs are stopped in ways that Wakeline itself never would. The owner must hear of each, and be able to mend it."""

import re

import pytest

from gateway_bridge.sending.auditing import Auditing
from tests.support.audited import GRACE
from wakeline.model.targets import Target
from wakeline.operations import incoming, jobs, outbox
from wakeline.store.keys import key

JOB, PLACES, LINE = (key(name, "default", "job") for name in ("job", "overlap_locks", "wait_queue"))
YEAR_MS = 365 * 86_400_000


def every_10s(audited):
    audited.rig.create("every 10s")


def queued(audited):
    audited.rig.create("every 10s")
    audited.rig.tick(10)
    return audited.rig.pop().run_id


def running(audited):
    audited.rig.create("every 10s", timeout=5)
    run = audited.start()
    audited.running.clear()
    return run.id


def on_event(audited):
    audited.rig.create("event deploy")


def on_file(audited):
    audited.rig.create("file log")


def at_boot(audited):
    audited.rig.create("@reboot")


def move_a_year_on(redis, _):
    redis.hincrby(JOB, "next_run_at", YEAR_MS)
    redis.zincrby(key("due"), YEAR_MS, "default/job")


def forget_next_run(redis, _):
    redis.hdel(JOB, "next_run_at")
    redis.zrem(key("due"), "default/job")


def end_without_freeing(redis, run):
    redis.hset(key("run", "default", run), "status", "succeeded")
    redis.zrem(key("leases"), f"default/{run}")


def move_into_line(redis, run):
    redis.hdel(PLACES, run)
    redis.zrem(key("pending"), f"default/{run}")
    redis.rpush(LINE, run)


SABOTAGE = {
    "out of the due index": (every_10s, lambda redis, _: redis.zrem(key("due"), "default/job")),
    "due in a year": (every_10s, lambda redis, _: redis.zincrby(key("due"), YEAR_MS, "default/job")),
    "next run in a year": (every_10s, move_a_year_on),
    "no next run": (every_10s, forget_next_run),
    "lock held by nobody": (every_10s, lambda redis, _: redis.hset(PLACES, "0123456789abcdef", "schedule")),
    "lock held for ever by a lost attempt": (every_10s, lambda redis, _: redis.hset(PLACES, "abc#1", "lost")),
    "run never published": (queued, lambda redis, run: redis.zrem(key("pending"), f"default/{run}")),
    "queued run deleted": (queued, lambda redis, run: redis.delete(key("run", "default", run))),
    "run in line behind nobody": (queued, move_into_line),
    "running without a lease": (running, lambda redis, run: redis.zrem(key("leases"), f"default/{run}")),
    "running run deleted": (running, lambda redis, run: redis.delete(key("run", "default", run))),
    "ended without freeing its lock": (running, end_without_freeing),
    "deaf to its event": (
        on_event,
        lambda redis, _: redis.delete(key("listeners", "default", "event:deploy")),
    ),
    "out of the watchers": (on_file, lambda redis, _: redis.delete(key("watchers"))),
    "out of the boot jobs": (at_boot, lambda redis, _: redis.delete(key("boot_jobs"))),
}


def sabotage_and_listen(audited, name):
    prepare, harm = SABOTAGE[name]
    audited.pass_time(1)
    harm(audited.rig.redis, prepare(audited))
    audited.pass_time(GRACE + 2)
    assert len(audited.told) == 1, "the owner was not told"
    assert re.match(r"Job job .*Run `wakeline cron repair job`\.$", audited.told[0])


@pytest.mark.parametrize("name", SABOTAGE)
def test_the_owner_is_told_and_the_command_mends_it(audited, name):
    sabotage_and_listen(audited, name)
    rig = audited.rig
    successes = rig.statuses().count("succeeded") if rig.job().job.schedule.kind == "interval" else None
    jobs.repair_job(rig.context, "job")
    audited.pass_time(GRACE)
    assert audited.found() == []
    assert [text.split(":")[0] for text in audited.told[1:] if "was lost" not in text] == ["All clear"]
    assert successes is None or rig.statuses().count("succeeded") > successes


@pytest.mark.parametrize("name", SABOTAGE)
def test_without_the_auditor_nobody_is_told(audited, monkeypatch, name):
    monkeypatch.setattr(Auditing, "audit", lambda _: None)
    with pytest.raises(AssertionError, match="the owner was not told"):
        sabotage_and_listen(audited, name)


@pytest.mark.parametrize(
    "harm", [lambda redis: redis.hset(JOB, "job", "{}"), lambda redis: redis.delete(JOB)]
)
def test_a_job_that_cannot_be_read_is_told_and_can_be_removed(audited, harm):
    rig = audited.rig
    rig.create("every 10s")
    rig.create("every 10s", id="other")
    harm(rig.redis)
    audited.pass_time(GRACE)
    (text,) = audited.told
    assert text.startswith("Job job cannot be read") and "`wakeline cron remove job`" in text
    assert rig.statuses("other") == ["succeeded"] * 4
    assert [stored.job.id for stored in jobs.list_jobs(rig.context)] == ["other"]
    assert not jobs.remove_unreadable_job(rig.context, "other")
    assert jobs.remove_unreadable_job(rig.context, "job")
    assert audited.found() == []


def test_a_chat_whose_turns_are_locked_for_nobody_is_told(audited):
    rig = audited.rig
    run_id = incoming.receive_message(rig.context, Target("local"), "1", "ann", "/help", "local")
    rig.redis.zrem(key("pending"), f"default/{run_id}")
    audited.pass_time(GRACE + 2)
    (text,) = audited.told
    assert text.startswith("The reply in chat local was due at")
    assert jobs.repair_job(rig.context, re.search(r"cron repair (\S+)`", text)[1]) is None
    audited.pass_time(1)
    assert rig.store.runs.get("default", run_id).status == "succeeded"
    assert rig.redis.exists(key("turn_jobs", "default")) == 0


@pytest.mark.parametrize("index", ["chats", "chat_line"])
def test_a_message_that_no_bridge_knows_of_is_told(audited, webhook, index):
    rig = audited.rig
    rig.create("every 1d", deliver=f"{webhook.target}/other", silent=False)
    rig.by_hand()
    rig.finish(rig.claim(), "report")
    rig.reader.read()
    rig.redis.delete(*rig.redis.keys(key(index, "default", "*")))
    audited.pass_time(GRACE + 2)
    (text,) = audited.told
    outbox.retry_message(rig.context, re.search(r"outbox retry (\w+)`", text)[1])
    audited.pass_time(1)
    assert webhook.texts("/hook/other") == ["report"]


def test_results_that_no_bridge_decides_are_told(audited):
    rig = audited.rig
    rig.create("every 1d")
    rig.by_hand()
    rig.finish(rig.claim(), code=1)
    rig.audit(GRACE + 2)
    assert audited.told == [
        "No result or alert has become a message for 41s. "
        "No bridge is reading them. See the bridge's log, and restart it."
    ]
