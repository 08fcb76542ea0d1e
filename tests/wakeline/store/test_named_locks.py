"""Jobs that share a `lock`."""

import random

import pytest

from tests.support.audited import GRACE
from tests.support.chatting import work
from wakeline.model.runs import Result
from wakeline.operations import jobs, runs, tries
from wakeline.operations.checks import surprises
from wakeline.store.attempts import Lease
from wakeline.store.keys import key


def queue(rig, *names, **fields):
    for name in names:
        rig.create("manual", id=name, lock="disk", **fields)
    return [rig.by_hand(name) for name in names]


def claim_all(rig, after=0):
    """Offers each ticket to a worker, the newest first, until none is left. Returns the runs that started."""
    started = []
    rig.tick(after)
    while rig.broker:
        started.append(rig.claim(rig.pop(-1)))
        rig.tick()
    return [run for run in started if run]


def names(started):
    return [run.job_id for run in started]


@pytest.fixture
def holder(rig):
    queue(rig, "holder", timeout=100)
    return rig.claim()


def test_runs_take_the_lock_one_at_a_time_in_order(rig, holder):
    queue(rig, "a", "b", "c")
    assert claim_all(rig) == []
    (waiting,) = rig.runs("b")
    assert (waiting.status, waiting.waiting_for, waiting.started_at) == ("queued", "lock", None)
    assert waiting.reason == f"lock disk is held by job holder (run {holder.id})"
    for expected in "abc":
        rig.finish(holder)
        (holder,) = claim_all(rig)
        assert holder.job_id == expected
    rig.finish(holder)
    assert rig.redis.keys("*lock-*") == []


def test_a_newcomer_does_not_pass_a_run_whose_turn_has_come(rig, holder):
    queue(rig, "a")
    claim_all(rig)
    rig.finish(holder)
    queue(rig, "b")
    assert names(claim_all(rig, after=60)) == ["a"]


def test_the_setting_lets_more_run_and_applies_to_those_that_wait(rig):
    rig.configure("locks: {disk: 2}")
    queue(rig, *"abcde", timeout=100)
    running = claim_all(rig)
    assert len(running) == 2
    rig.configure("locks: {Disk: 4, other: none}")
    rig.wait(30)
    rig.store.attempts.renew({Lease.of(run): [] for run in running})
    assert len(claim_all(rig)) == 2
    assert "locks.other is passed over" in rig.profile.settings.cautions[0]


def test_a_run_whose_machine_is_off_does_not_hold_up_the_others(rig, holder):
    queue(rig, "away", queue="nas")
    queue(rig, "here")
    claim_all(rig)
    rig.finish(holder)
    rig.tick()
    assert rig.pop().job_id == "away"
    rig.tick(30)
    assert rig.claim(next(ticket for ticket in rig.broker if ticket.job_id == "here"))


@pytest.mark.parametrize("step", ["cancel", "remove", "unlock"])
def test_the_turn_of_a_run_that_leaves_the_line_goes_to_the_next(rig, holder, step):
    first, _ = queue(rig, "a", "b")
    claim_all(rig)
    rig.finish(holder)
    if step == "cancel":
        runs.cancel_run(rig.context, first)
    elif step == "remove":
        jobs.remove_job(rig.context, "a")
    else:
        jobs.update_job(rig.context, "a", {"lock": None})
        rig.wait(30)
    assert "b" in names(claim_all(rig))


@pytest.mark.parametrize("end", ["timeout", "cancel", "late result", "dead worker"])
def test_a_lost_attempt_keeps_the_lock_until_it_is_surely_over(rig, holder, end):
    queue(rig, "a")
    assert claim_all(rig, after=11) == [] and rig.statuses("holder") == ["lost"]
    if end == "timeout":
        rig.wait(95)
    elif end == "cancel":
        runs.cancel_run(rig.context, holder.id)
    elif end == "late result":
        rig.finish(holder)
    else:
        rig.store.attempts.fail_dead_worker("w1")
    assert names(claim_all(rig)) == ["a"]


def test_a_retry_may_start_beside_its_own_lost_attempt(rig):
    queue(rig, "holder", retries=1)
    rig.claim()
    queue(rig, "a")
    claim_all(rig, after=11)
    (retry,) = claim_all(rig, after=5)
    rig.finish(retry)
    assert (retry.job_id, claim_all(rig)) == ("holder", [])


def test_a_run_that_waits_for_its_retry_holds_no_lock(rig):
    queue(rig, "flaky", retries=1)
    run = rig.claim()
    queue(rig, "a")
    claim_all(rig)
    rig.finish(run, code=1)
    assert names(claim_all(rig)) == ["a"]


def test_a_run_that_waits_out_an_outage_holds_no_lock(rig):
    rig.create("every 1h", lock="disk")
    (run,) = claim_all(rig, after=3600)
    queue(rig, "a")
    claim_all(rig)
    token = rig.redis.hget(key("run", "default", run.id), "token")
    assert rig.store.outages.wait_out(run, token, Result(status="failed", outage="engine:x", reason="down"))
    assert names(claim_all(rig)) == ["a"]


def test_a_run_that_waits_for_an_answer_holds_no_lock(rig, agent):
    queue(rig, "asks", approval=True)
    queue(rig, "a")
    work(rig, agent)
    assert (rig.runs("asks")[0].waiting_for, rig.statuses("a")) == ("approval", ["succeeded"])


def test_a_lock_that_is_nearly_anothers_gets_a_warning(rig, holder):
    (warning,) = surprises(rig.context, rig.create(lock="dsik").job)
    assert "Did you mean 'disk'" in warning


def test_a_try_waits_too(rig, holder):
    rig.create("manual", lock="disk")
    tries.start_try(rig.context, "job")
    assert claim_all(rig) == []
    rig.finish(holder)
    assert [run.is_try for run in claim_all(rig)] == [True]


def test_a_holder_that_was_deleted_from_outside_blocks_nobody(rig, holder):
    rig.redis.delete(key("run", "default", holder.id))
    queue(rig, "a")
    assert names(claim_all(rig)) == ["a"]


def test_the_auditor_is_quiet_behind_a_live_holder_and_speaks_behind_a_lost_one(rig, audited):
    queue(rig, "holder", timeout=3600)
    audited.running["holder"] = holder = rig.claim()
    queue(rig, "a", "b")
    audited.pass_time(2 * GRACE)
    assert audited.told == []
    del audited.running["holder"]
    audited.pass_time(GRACE)
    (told,) = audited.told
    assert f"runs cancel {holder.id}" in told and "Job b has waited" in told


def test_the_auditor_speaks_behind_a_holder_that_takes_far_longer_than_usual(rig, audited, holder):
    rig.finish(holder)
    rig.by_hand("holder")
    audited.running["holder"] = rig.claim()
    queue(rig, "a")
    audited.pass_time(GRACE + 5)
    assert audited.found() == [("blocked", "a")]


def test_in_any_order_of_steps_the_limit_holds_and_every_run_ends(rig):
    rig.configure("locks: {disk: 2}")
    chance, running = random.Random(1), []
    ids = queue(rig, *"abcd", retries=1, retry_delay=0, overlap="allow")
    ids += [rig.by_hand(chance.choice("abcd")) for _ in range(30)]
    while rig.broker or running:
        if rig.broker and chance.random() < 0.7:
            running += filter(None, [rig.claim(rig.pop(chance.randrange(len(rig.broker))))])
        elif running:
            rig.finish(running.pop(chance.randrange(len(running))), code=chance.choice([0, 1]))
        assert len(running) <= 2
        rig.tick()
    assert all(run.finished for run in rig.store.runs.get_many("default", ids))
