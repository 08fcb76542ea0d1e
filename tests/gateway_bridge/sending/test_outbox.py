"""The durable outbox, under a chat that fails and bridges that die."""

from datetime import timedelta
from threading import Event

import pytest

from gateway_bridge import service
from gateway_bridge.deciding.decisions import Decider, EventBatch
from gateway_bridge.platform import Rate
from gateway_bridge.sending.pace import rate_pause
from tests.support.rig import outcomes
from wakeline.common.masking import Mask
from wakeline.operations import outbox
from wakeline.operations.status import read_status
from wakeline.store.keys import key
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
    assert [outcomes(run) for run in rig.runs()] == [[("pending", "HTTP 502")]] * 3
    assert [message.content.run_id for message in outbox.list_messages(rig.context, 10)] == [
        r.id for r in runs
    ]
    (stuck,) = [finding for finding in read_status(rig.context).findings if finding.kind == "messages"]
    assert "HTTP 502" in stuck.text
    assert 200 < len(webhook.tries) < 340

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
    decision = Decider(EventBatch(rig.context, rig.now), event, Mask(())).decide()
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


def set_home(rig, webhook):
    rig.profile.env_file.write_text(f"WEBHOOK_HOME_CHANNEL={webhook.base}/home")


@pytest.mark.parametrize("path", ["/home", "/hook"])
def test_the_owner_is_told_once_when_too_much_waits_for_a_chat(rig, webhook, path):
    if path == "/home":
        set_home(rig, webhook)
    queued_message(rig, "first")
    (chat,) = rig.redis.keys(key("chat", "default", "*"))
    rig.redis.hincrby(chat, "bytes", 64 * 2**20 - 3500)
    for text in "abcde":
        queued_message(rig, text * 1000)
    rig.bridge()
    assert outcomes(rig.runs()[1]) == [("dead", "too many messages were waiting for this chat")]
    told = [text for text in webhook.texts(path) if text.startswith("Too many")]
    assert told == [
        f"Too many messages wait for {webhook.target}, so the oldest are being given up.\n"
        "To see them: wakeline outbox list"
    ]


def refuse_poison(webhook):
    webhook.answer = lambda post: 500 if post.body["text"].startswith("poison") else 200


def keep_sending(rig, seconds, step=1):
    for _ in range(seconds // step):
        rig.bridge(after=step)


@pytest.mark.parametrize("path", ["/home", "/hook"])
def test_a_message_that_alone_is_refused_is_set_aside_and_its_owner_told(rig, webhook, path):
    if path == "/home":
        set_home(rig, webhook)
    refuse_poison(webhook)
    first = rig.result("poison")
    rig.result("b"), rig.result("c")
    keep_sending(rig, 3)
    assert webhook.texts()[:2] == ["b", "c"]
    assert outcomes(rig.runs()[0]) == [("pending", "HTTP 500 while later messages arrive; set aside")]
    told = webhook.texts(path)[-1]
    assert told.startswith(f"A message of job job keeps failing at {webhook.target} (HTTP 500)")
    assert told.endswith(f"outbox drop {first.deliveries[0].message_id}")


def test_a_message_that_was_set_aside_is_sent_once_the_chat_takes_it(rig, webhook):
    refuse_poison(webhook)
    rig.result("poison"), rig.result("b")
    keep_sending(rig, 3)
    webhook.answer = lambda post: 200
    rig.bridge(after=60)
    assert (webhook.texts()[0], webhook.texts()[-1]) == ("b", "poison")
    assert outcomes(rig.runs()[0]) == [("sent", None)]
    assert outbox.list_messages(rig.context, 10) == []


def test_a_message_that_was_set_aside_blocks_nothing_until_it_is_dead(rig, webhook):
    refuse_poison(webhook)
    rig.result("poison"), rig.result("b")
    keep_sending(rig, 3)
    for _ in range(47):
        assert outcomes(rig.result("more", after=3600)) == [("sent", None)]
    assert outcomes(rig.runs()[0])[0][0] == "pending"
    rig.bridge(after=3600)
    assert outcomes(rig.runs()[0]) == [("dead", "HTTP 500, still after 2d, while later messages arrived")]
    told = [text for text in webhook.texts() if text.startswith("A message of job job")]
    assert len(told) == 2 and "could not be sent" in told[1]


def test_an_alert_gets_past_many_refused_messages_of_another_job(rig, webhook):
    refuse_poison(webhook)
    rig.create(id="backup", deliver=webhook.target)
    for number in range(30):
        rig.result(f"poison {number}")
    rig.result(code=1, job_id="backup")
    keep_sending(rig, 5)
    assert webhook.texts()[0].startswith("Job backup failed")


@pytest.mark.parametrize("seconds_down", range(1, 8))
def test_a_chat_that_was_down_keeps_its_order_whenever_it_comes_back(rig, webhook, seconds_down):
    webhook.answer = lambda post: 500
    for text in "abc":
        rig.result(text)
    keep_sending(rig, seconds_down)
    webhook.answer = lambda post: 200
    keep_sending(rig, 10, step=2)
    assert webhook.texts() == ["a", "b", "c"]


def test_a_chat_that_comes_back_just_in_a_later_messages_turn_sets_nothing_aside(rig, webhook):
    webhook.answer = lambda post: 500 if len(webhook.tries) <= 3 else 200
    for text in "abc":
        rig.result(text)
    keep_sending(rig, 3)
    assert webhook.texts() == ["b", "a", "c"]


def test_a_chat_that_names_its_wait_gives_no_later_message_a_turn(rig, webhook):
    webhook.answer = lambda post: (429, {"Retry-After": "1"})
    rig.result("a"), rig.result("b")
    keep_sending(rig, 6)
    assert {post.body["text"] for post in webhook.tries} == {"a"}


def test_a_chat_whose_thread_did_not_start_is_taken_again(rig, webhook, monkeypatch):
    stop = Event()
    bridge = service.Bridge(rig.home, stop)
    stop.set()
    queued_message(rig)

    def fail(_):
        raise RuntimeError("can't start new thread")

    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(service.Thread, "start", fail)
        bridge._dispatch()
    for _ in range(LEASE_SECONDS):
        bridge._renew()
        rig.bridge(after=1)
    assert webhook.texts() == ["a"]


def test_a_send_while_the_clock_was_ahead_does_not_pause_its_chat_afterwards(rig, webhook):
    rig.result("a", after=365 * 86400)
    rig.result("b", after=-365 * 86400)
    assert webhook.texts() == ["a", "b"]


def test_sends_that_are_dated_in_the_future_do_not_count_towards_a_rate(rig):
    assert rate_pause([Rate(2, 60)], [rig.now + timedelta(days=365)], rig.now) == 0


def test_an_alert_for_a_home_channel_that_leads_nowhere_can_be_retried(rig):
    rig.configure("delivery: {home: 'webhook:${ALERTS}'}")
    rig.create(id="quiet")
    ((status, reason),) = outcomes(rig.result(code=1, job_id="quiet"))
    assert status == "dead" and "ALERTS" in reason
