"""A worker leaves a run to others if it is too old for its job, or has only its reserved slots left."""

import json
from contextlib import ExitStack

from tests.support.audited import GRACE
from wakeline.model.capabilities import needs_of, own_capabilities
from wakeline.model.targets import Target
from wakeline.operations import incoming
from wakeline.store import attempts
from wakeline.store.keys import key
from wakeline.store.queues import Ticket
from worker.celery.reserved_slots import ReservedSlots


def test_a_job_needs_only_what_is_newer_than_the_first_release(rig):
    plain = rig.create("every 2m", until="in 2d", env={"A": "b"}).job
    new = rig.create("url http://127.0.0.1:9 selector a attribute href", id="new", verify="true").job
    assert (needs_of(plain), needs_of(new)) == ([], ["schedule.attribute", "verify"])
    assert set(needs_of(new)) < set(own_capabilities())


def test_a_worker_that_is_too_old_for_a_job_does_not_take_it_and_is_named(audited, monkeypatch):
    rig = audited.rig
    rig.create("in 1s", verify="true")
    rig.create("in 1s", id="plain")
    with monkeypatch.context() as old:
        old.setattr(attempts, "own_capabilities", lambda: ["verify_twice", "pipefail"])
        audited.pass_time(GRACE + 2)
    (run,) = rig.runs()
    assert (run.status, run.attempt, run.waiting_for) == ("queued", 0, "worker")
    assert rig.statuses("plain") == ["succeeded"]
    assert audited.told[0].endswith(
        "Worker worker is too old for `verify`. Upgrade Wakeline on that machine."
    )
    audited.pass_time(15)
    assert [(run.status, run.attempt, run.waiting_for) for run in rig.runs()] == [("succeeded", 1, None)]


def test_a_claimed_run_whose_job_cannot_be_read_is_put_back(rig):
    rig.create()
    run_id, name = rig.by_hand(), key("job", "default", "job")
    known = rig.redis.hget(name, "job")
    rig.redis.hset(name, "job", json.dumps(json.loads(known) | {"colour": "red"}))
    assert rig.claim() is None
    fields = rig.redis.hmget(key("run", "default", run_id), "status", "attempt", "reason")
    assert fields == ["queued", "0", "worker w1 is too old for `colour`"]
    rig.redis.hset(name, "job", known)
    rig.tick(20)
    assert rig.claim().attempt == 1


def ticket(job_id, pool="commands"):
    return Ticket("default", "run", job_id, f"wakeline.default.{pool}", 1)


def test_the_last_quarter_of_the_slots_is_for_jobs_that_have_none():
    slots = ReservedSlots({"commands": 8, "agent": 1})
    with ExitStack() as held:
        assert [held.enter_context(slots.taking(ticket("hog"))) for _ in range(6)] == [False] * 6
        with slots.taking(ticket("hog")) as crowded:
            assert crowded
        for other in (ticket("backup"), ticket("digest", "agent"), ticket("hog", "messages")):
            with slots.taking(other) as crowded:
                assert not crowded
    with slots.taking(ticket("hog")) as crowded:
        assert not crowded


def test_a_crowded_worker_declines_only_a_job_that_may_overlap(rig):
    rig.create(overlap="allow")
    rig.create(id="other")
    rig.by_hand()
    assert rig.store.attempts.claim(rig.pop(), "w1", "a", crowded=True) is None
    assert [(run.status, run.waiting_for) for run in rig.runs()] == [("queued", "slot")]
    rig.by_hand("other")
    assert rig.store.attempts.claim(rig.pop(), "w1", "b", crowded=True)
    rig.tick(1)
    assert rig.claim().waiting_for is None


def test_reminders_and_slash_commands_are_not_queued_with_commands(rig):
    rig.create("in 1s", text="Call.")
    rig.create("in 1s", id="verified", text="Call.", verify="true")
    incoming.receive_message(rig.context, Target("local"), "1", "ann", "/help", "local")
    rig.tick(1)
    pools = {ticket.job_id[:4]: ticket.queue.rpartition(".")[2] for ticket in rig.broker}
    assert pools == {"job": "messages", "chat": "messages", "veri": "commands"}
