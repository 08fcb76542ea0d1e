"""The durable outbox, under a chat that fails and bridges that die."""

import pytest

from gateway_bridge.decisions import Batch, Decider
from tests.support.rig import outcomes
from wakeline.masking import Mask
from wakeline.operations import outbox
from wakeline.operations.status import read_status
from wakeline.store.scripts import LEASE_SECONDS


@pytest.fixture
def chatty(rig, webhook):
    rig.create("every 1000d", deliver=webhook.target, silent=False)


pytestmark = pytest.mark.usefixtures("chatty")


def queued_message(rig, text="a"):
    rig.by_hand()
    rig.finish(rig.claim(), text)
    rig.reader.read()


def test_a_chat_that_answers_502_for_hours_gets_everything_in_order_when_it_is_back(rig, webhook):
    webhook.answer = lambda post: 502
    runs = [rig.result(text) for text in "abc"]
    for _ in range(5 * 60):
        rig.bridge(after=60)
    assert [outcomes(run) for run in rig.runs()] == [[("pending", "HTTP 502")], *[[("pending", None)]] * 2]
    assert [message.content.run_id for message in outbox.list_messages(rig.context, 10)] == [
        r.id for r in runs
    ]
    assert any("is stuck: HTTP 502" in warning for warning in read_status(rig.context).warnings)
    assert 100 < len(webhook.tries) < 170

    webhook.answer = lambda post: 200
    rig.bridge(after=120)
    assert webhook.texts() == ["a", "b", "c"]
    assert {(run.status, run.attempt, run.deliveries[0].possible_duplicate) for run in rig.runs()} == {
        ("succeeded", 1, False)
    }
    assert outbox.list_messages(rig.context, 10) == []


def test_a_message_is_dead_only_after_two_days_of_trying(rig, webhook):
    webhook.answer = lambda post: 503
    queued_message(rig)
    rig.bridge(after=5 * 86400)  # time without a bridge does not count
    rig.bridge(after=2 * 86400 - 200)
    assert outcomes(rig.runs()[0]) == [("pending", "HTTP 503")]
    rig.bridge(after=200)
    assert outcomes(rig.runs()[0]) == [("dead", "HTTP 503, still after 2d")]


def test_retry_after_is_obeyed(rig, webhook):
    webhook.answer = lambda post: (429, {"Retry-After": "300"})
    rig.result("a")
    webhook.answer = lambda post: 200
    rig.bridge(after=299)
    assert len(webhook.tries) == 1
    rig.bridge(after=1)
    assert webhook.texts() == ["a"]


def test_a_one_shots_missing_target_is_dead_and_a_retry_does_not_run_the_job_again(rig, webhook):
    rig.create("in 1m", id="once", deliver=webhook.target, silent=False)
    webhook.answer = lambda post: 404
    rig.tick(after=60)
    rig.finish(rig.claim(), "a")
    rig.bridge()
    rig.bridge(after=600)
    (dead,) = outbox.list_messages(rig.context, 10)
    assert (dead.state, dead.reason, len(webhook.tries)) == ("dead", "HTTP 404", 1)
    assert read_status(rig.context).outbox.dead == 1

    webhook.answer = lambda post: 200
    outbox.retry_message(rig.context, dead.content.id)
    rig.tick()
    rig.bridge()
    assert webhook.posts[0].body["id"] == dead.content.id
    assert [(run.attempt, outcomes(run)) for run in rig.runs("once")] == [(1, [("sent", None)])]


def test_a_dropped_message_frees_its_chat(rig, webhook):
    webhook.answer = lambda post: 500 if post.body["text"] == "poison" else 200
    first = rig.result("poison")
    rig.result("b")
    outbox.drop_message(rig.context, first.deliveries[0].message_id)
    rig.bridge(after=5)
    assert webhook.texts() == ["b"]
    assert outcomes(rig.runs()[0]) == [("dead", "dropped by hand")]


def test_a_send_whose_answer_was_lost_is_repeated_under_its_id_and_marked(rig, webhook):
    webhook.answer = lambda post: 200 if webhook.posts else None
    rig.result("a")
    rig.bridge(after=1)
    assert [post.body["id"] for post in webhook.posts] == [rig.runs()[0].deliveries[0].message_id] * 2
    assert rig.runs()[0].deliveries[0].possible_duplicate


def test_a_dead_bridges_chat_is_taken_over_after_its_lease(rig, webhook):
    queued_message(rig)
    (lease,), _ = rig.store.outbox.take_chats(10)
    message = rig.store.outbox.begin(lease).message
    rig.bridge(after=LEASE_SECONDS - 1)
    assert webhook.tries == []
    rig.bridge(after=1)
    assert webhook.texts() == ["a"]
    rig.store.outbox.give_up(lease, message.content.id, "from the old holder", None, 0)
    assert rig.store.outbox.begin(lease) is None
    assert [(d.status, d.possible_duplicate) for d in rig.runs()[0].deliveries] == [("sent", True)]


def test_an_outage_of_redis_does_not_hand_a_send_to_a_second_bridge(rig, webhook):
    queued_message(rig)
    (lease,), _ = rig.store.outbox.take_chats(10)
    rig.store.outbox.begin(lease)
    rig.wait(60, outage=True)
    assert rig.store.outbox.take_chats(10)[0] == []


def test_of_two_bridges_that_decide_one_event_one_commits(rig, webhook):
    rig.by_hand()
    rig.finish(rig.claim(), "a")
    (event,) = rig.store.events.head(10)
    decision = Decider(Batch(rig.context, rig.now), event, Mask(())).decide()
    assert [rig.store.events.commit([decision]) for _ in range(2)] == [True, False]
    rig.bridge()
    assert webhook.texts() == ["a"]


def test_a_redirect_is_not_followed(rig, webhook):
    webhook.answer = lambda post: (301, {"Location": f"{webhook.base}/elsewhere"})
    assert outcomes(rig.result("a")) == [("dead", "HTTP 301, a redirect. Use the address that it leads to.")]


@pytest.mark.slow
def test_what_waits_for_one_chat_is_bounded(rig):
    for _ in range(70):
        queued_message(rig, "x" * 2**20)
    assert [run.deliveries[0].status for run in rig.runs()] == ["pending", *["dead"] * 7, *["pending"] * 62]


def test_an_alert_for_a_home_channel_that_leads_nowhere_can_be_retried(rig):
    rig.configure("delivery: {home: 'webhook:${ALERTS}'}")
    rig.create(id="quiet")
    ((status, reason),) = outcomes(rig.result(code=1, job_id="quiet"))
    assert status == "dead" and "ALERTS" in reason
