"""Publishing, claims, leases, rescue, retries and cancels."""

import pytest

from wakeline.model.runs import Chunk
from wakeline.operations import jobs
from wakeline.store.attempts import Lease
from wakeline.store.scripts import LEASE_SECONDS as LEASE


def started(rig, schedule="every 1h", **fields):
    rig.create(schedule, **fields)
    rig.tick(after=(rig.job().next_run_at - rig.now).total_seconds())
    return rig.claim()


def test_a_second_copy_of_a_message_does_nothing(rig):
    rig.create()
    rig.by_hand()
    ticket = rig.pop()
    run = rig.claim(ticket)
    assert rig.claim(ticket, "w2") is None
    rig.finish(run)
    assert rig.claim(ticket, "w2") is None
    assert [(run.attempt, run.worker) for run in rig.runs()] == [(1, "w1")]


def test_calls_whose_answer_was_lost_can_be_repeated(rig):
    rig.create(retries=3)
    rig.by_hand()
    ticket = rig.pop()
    first, again = (rig.store.attempts.claim(ticket, "w1", "token") for _ in range(2))
    assert first.attempt == again.attempt == 1
    assert rig.finish(first, code=1) and rig.finish(first, code=1)
    assert len(rig.runs()[0].earlier_attempts) == 1


def test_a_dropped_message_is_published_again_after_a_lease(rig):
    rig.create()
    run_id = rig.by_hand()
    rig.pop()
    rig.tick(after=LEASE - 1)
    assert rig.broker == []
    rig.tick(after=1)
    assert rig.claim().id == run_id


def test_all_the_messages_of_an_emptied_queue_are_published_again_together(rig):
    rig.create(overlap="allow")
    ids = [rig.by_hand() for _ in range(3)]
    while rig.broker:
        rig.pop()
    rig.tick(after=LEASE)
    assert sorted(ticket.run_id for ticket in rig.broker) == sorted(ids)


def test_no_copies_pile_up_behind_a_backlog_yet_a_hole_in_it_is_filled(rig):
    rig.create(overlap="allow")
    ids = [rig.by_hand() for _ in range(4)]
    for _ in range(5):
        rig.tick(after=LEASE)
    assert [ticket.run_id for ticket in rig.broker] == ids
    rig.pop()
    rig.finish(rig.claim())
    rig.tick(after=LEASE)
    assert [ticket.run_id for ticket in rig.broker] == [ids[2], ids[3], ids[0]]


def test_a_run_on_a_wrong_queue_follows_its_job(rig):
    rig.create(queue="typo")
    rig.by_hand()
    jobs.update_job(rig.context, "job", {"queue": "default"})
    rig.tick(after=LEASE)
    assert rig.store.queues.backlog() == {"default": 1}
    assert rig.claim(rig.pop()) is None
    assert rig.claim(rig.pop()).status == "running"


def test_a_renewed_lease_holds_and_a_lapsed_one_is_lost_with_its_last_output(rig):
    run = started(rig, "in 1m")
    for _ in range(5):
        rig.tick(after=LEASE - 1)
        assert rig.store.attempts.renew({Lease.of(run): [Chunk(stream="stderr", text="x")]}) == {}
    assert rig.statuses() == ["running"]
    rig.tick(after=LEASE)
    (lost,) = rig.runs()
    assert (lost.status, lost.reason, lost.stderr) == ("lost", "its worker stopped answering", "xxxxx")
    assert (rig.job().state, rig.job().last_status, rig.broker) == ("completed", "lost", [])


def test_an_outage_of_redis_loses_no_healthy_run(rig):
    run = started(rig)
    rig.wait(600, outage=True)
    rig.store.attempts.rescue()
    rig.tick(after=LEASE - 1)
    assert rig.statuses() == ["running"]
    assert rig.finish(run)


def test_rescue_goes_on_one_lease_after_an_outage(rig):
    started(rig)
    rig.wait(600, outage=True)
    rig.store.attempts.rescue()
    rig.tick(after=LEASE)
    assert rig.statuses() == ["lost"]


@pytest.mark.parametrize("release", ["timeout", "late result", "dead worker", "cancel"])
def test_a_lost_run_keeps_its_lock_until_it_is_surely_gone(rig, release):
    run = started(rig, "every 20s", timeout=60)
    rig.tick(after=20)
    assert rig.statuses() == ["lost", "skipped:overlap"]
    if release == "timeout":
        rig.tick(after=20)
        rig.tick(after=20)
        assert rig.statuses()[-1] == "skipped:overlap"
    elif release == "late result":
        assert rig.finish(run, "done")
    elif release == "dead worker":
        rig.store.attempts.fail_dead_worker("w1")
    else:
        assert rig.store.runs.cancel("default", run.id)
    rig.tick(after=20)
    assert rig.statuses()[0] == ("succeeded" if release == "late result" else "lost")
    assert rig.statuses()[-1] == "queued"


def test_failing_a_dead_worker_loses_only_its_own_runs(rig):
    rig.create(overlap="allow")
    rig.by_hand(), rig.by_hand()
    rig.claim(worker="dead"), rig.claim(worker="alive")
    rig.store.attempts.fail_dead_worker("dead")
    assert rig.statuses() == ["lost", "running"]


def test_retries_back_off_and_end_in_one_result(rig):
    run = started(rig, retries=2)
    for delay in (5, 10):
        rig.finish(run, code=3)
        rig.tick(after=delay - 0.001)
        assert (rig.broker, rig.store.events.count()) == ([], 0)
        rig.tick(after=0.001)
        run = rig.claim()
    rig.finish(run, code=4)
    (run,) = rig.runs()
    assert (run.status, run.attempt, run.exit_code) == ("failed", 3, 4)
    assert [(attempt.attempt, attempt.exit_code) for attempt in run.earlier_attempts] == [(1, 3), (2, 3)]
    assert (rig.store.events.count(), rig.job().failures) == (1, 1)


def test_a_stray_copy_cannot_start_a_retry_early(rig):
    rig.create(retries=1)
    rig.by_hand()
    ticket = rig.pop()
    rig.finish(rig.claim(ticket), code=1)
    assert rig.claim(ticket) is None


def test_the_result_of_a_replaced_attempt_is_refused(rig):
    first = started(rig, retries=1)
    rig.tick(after=LEASE)
    rig.tick(after=5)
    second = rig.claim(worker="w2")
    assert rig.store.attempts.renew({Lease.of(first): []}) == {Lease.of(first): "replaced"}
    assert not rig.finish(first, "old")
    assert rig.finish(second, "new")
    assert [(run.stdout, run.attempt, run.earlier_attempts[0].status) for run in rig.runs()] == [
        ("new", 2, "lost")
    ]


def test_a_late_success_takes_back_a_retry_that_has_not_started(rig):
    run = started(rig, retries=1)
    rig.tick(after=LEASE)
    rig.tick(after=5)
    assert rig.finish(run, "done")
    assert rig.claim() is None
    assert rig.statuses() == ["succeeded"]


def test_cancelling_a_queued_run_frees_its_lock(rig):
    rig.create()
    first, second = rig.by_hand(), rig.by_hand()
    assert rig.store.runs.cancel("default", first)
    rig.tick()
    assert rig.claim() is None
    assert rig.claim().id == second
    assert not rig.store.runs.cancel("default", first)


def test_a_cancelled_run_is_not_retried(rig):
    run = started(rig, retries=5)
    rig.store.runs.cancel("default", run.id)
    assert rig.store.attempts.renew({Lease.of(run): []}) == {Lease.of(run): "cancelled"}
    rig.finish(run, code=1)
    assert rig.statuses() == ["failed"]


def test_removing_a_job_cancels_what_waits_and_keeps_the_history(rig):
    run = started(rig, retries=5)
    rig.by_hand()
    jobs.remove_job(rig.context, "job")
    rig.finish(run, code=1)
    rig.tick(after=7200)
    assert (rig.statuses(), rig.broker, rig.job()) == (["failed", "cancelled"], [], None)
