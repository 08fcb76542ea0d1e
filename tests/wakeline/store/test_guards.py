"""Checks in the store's scripts that matter only when calls come late, twice or across a jump of the clock."""

from gateway_bridge.deciding.decisions import Decider, EventBatch
from tests.support.rig import outcomes
from wakeline.common.masking import Mask
from wakeline.store.keys import key
from wakeline.store.scripts import LEASE_SECONDS as LEASE


def leased_chat(rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    rig.by_hand()
    rig.finish(rig.claim(), "a")
    rig.reader.read()
    (lease,), _ = rig.store.outbox.take_chats(10)
    return lease


def lost_run(rig):
    rig.create("every 1000d", overlap="allow", timeout="12h")
    rig.by_hand()
    run = rig.claim()
    rig.tick(after=LEASE)
    assert rig.statuses() == ["lost"]
    return run


def test_a_bridge_that_lost_its_chat_cannot_end_the_next_holders_send(rig, webhook):
    outbox, old = rig.store.outbox, leased_chat(rig, webhook)
    message = outbox.begin(old).message
    rig.wait(LEASE)
    (new,), _ = outbox.take_chats(10)
    outbox.begin(new)
    outbox.give_up(old, message.content.id, "from the old holder", None, 0)
    assert outcomes(rig.runs()[0]) == [("pending", None)]


def test_a_renewed_chat_is_not_handed_to_another_bridge(rig, webhook):
    outbox, lease = rig.store.outbox, leased_chat(rig, webhook)
    rig.wait(LEASE - 1)
    outbox.renew([lease])
    rig.wait(LEASE - 1)
    assert outbox.take_chats(10)[0] == []
    rig.wait(1)
    assert len(outbox.take_chats(10)[0]) == 1


def test_a_run_is_not_decided_if_its_late_result_came_during_the_decision(rig):
    run = lost_run(rig)
    (event,) = rig.store.events.head(10)
    decision = Decider(EventBatch(rig.context, rig.now), event, Mask(())).decide()
    rig.finish(run, "done")
    assert rig.store.events.commit([decision])
    assert not rig.runs()[0].decided
    rig.bridge()
    assert rig.runs()[0].decided


def test_a_run_is_not_pruned_while_its_late_result_may_come(rig):
    rig.configure("retention: {runs_per_job: 1}")
    run = lost_run(rig)
    rig.result()
    list(rig.store.retention.prune("default", rig.profile.settings.retention))
    assert rig.finish(run, "done")
    assert rig.statuses() == ["succeeded", "succeeded"]


def test_a_run_that_was_deleted_from_outside_does_not_stop_pruning(rig):
    rig.configure("retention: {days: 1}")
    rig.create("every 1000d")
    deleted, old = rig.result(), rig.result()
    rig.redis.delete(key("run", "default", deleted.id))
    rig.result(after=2 * 86_400)
    list(rig.store.retention.prune("default", rig.profile.settings.retention))
    assert not rig.redis.exists(key("run", "default", old.id))


def test_a_late_result_does_not_replace_the_jobs_latest_status(rig):
    run = lost_run(rig)
    latest = rig.result(code=1)
    assert rig.finish(run, "done")
    assert (rig.job().last_run_id, rig.job().last_status) == (latest.id, "failed")


def test_a_repeated_claim_extends_the_lease(rig):
    rig.create()
    rig.by_hand()
    ticket = rig.pop()
    rig.store.attempts.claim(ticket, "w1", "token")
    rig.wait(LEASE - 1)
    rig.store.attempts.claim(ticket, "w1", "token")
    rig.tick(after=LEASE - 1)
    assert rig.statuses() == ["running"]


def test_leases_are_spared_for_one_lease_at_most_after_the_clock_has_gone_back(rig):
    rig.create("every 1000d")
    rig.by_hand()
    rig.claim()
    rig.wait(86400, outage=True)
    rig.store.attempts.rescue()
    rig.wait(-86400, outage=True)
    rig.store.attempts.rescue()
    for _ in range(2 * LEASE):
        rig.wait(1, outage=True)
        rig.store.attempts.rescue()
    assert rig.statuses() == ["lost"]
