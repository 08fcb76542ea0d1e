"""The bridge fails on one event, and goes on with the others."""

import errno

import pytest

from gateway_bridge.deciding import record_writer
from gateway_bridge.deciding.decisions import Decider
from gateway_bridge.deciding.target_resolver import TargetResolver
from tests.support.rig import outcomes
from wakeline.common.errors import StoreUnavailable
from wakeline.model.messages import DedupChange, DedupRecord, Notice
from wakeline.store.events import Events
from wakeline.store.keys import key


@pytest.fixture(autouse=True)
def three_runs(rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    for text in ("a", "bad", "c"):
        rig.by_hand()
        rig.finish(rig.claim(), text)


def break_when(monkeypatch, owner, name, condition, error=None):
    original = getattr(owner, name)

    def broken(*arguments):
        if condition(*arguments):
            raise error or RuntimeError("injected")
        return original(*arguments)

    monkeypatch.setattr(owner, name, broken)


def is_bad(event):
    return event.run and event.run.stdout == "bad"


@pytest.mark.parametrize("step", ["deciding", "committing"])
def test_an_event_that_raises_is_reported_and_the_others_go_on(rig, webhook, monkeypatch, step):
    if step == "deciding":
        break_when(monkeypatch, Decider, "decide", lambda decider: is_bad(decider.event))
    else:
        break_when(
            monkeypatch, Events, "commit", lambda _, batch: any(is_bad(d.event) and d.messages for d in batch)
        )
    rig.bridge()
    bad, cause = rig.runs()[1], "the bridge hit a RuntimeError; its log has the cause"
    assert webhook.texts() == [
        "a",
        "c",
        f"Run {bad.id} of job job (succeeded) could not be reported: {cause}.\nDetails: wakeline runs show {bad.id}",
    ]
    assert (bad.decided, outcomes(bad)) == (True, [("dead", cause)])


def test_a_commit_that_fails_halfway_in_redis_doubles_no_message(rig, webhook, monkeypatch):
    decide = Decider.decide

    def with_a_change_that_redis_refuses(decider):
        decision = decide(decider)
        if is_bad(decider.event):
            mark = DedupChange(name="x", mark=DedupRecord(at=rig.now), keep_for=-1)
            return decision.model_copy(update={"marks": (mark,)})
        return decision

    monkeypatch.setattr(Decider, "decide", with_a_change_that_redis_refuses)
    rig.bridge()
    assert webhook.texts()[:3] == ["a", "bad", "c"]
    assert len(webhook.texts()) == 4 and "could not be reported" in webhook.texts()[3]
    assert rig.redis.keys(key("chat_line", "default", "*")) == []


def test_a_record_that_raises_is_reported_and_holds_back_no_message(rig, webhook, monkeypatch):
    break_when(monkeypatch, record_writer, "write_record", lambda _, run, mask: run.stdout == "bad")
    rig.bridge()
    assert webhook.texts()[:3] == ["a", "bad", "c"]
    assert webhook.texts()[3].startswith(
        f"The record of run {rig.runs()[1].id} of job job could not be written"
    )
    assert rig.store.events.unrecorded() == [("default", rig.runs()[1].id)]


@pytest.mark.parametrize(
    "error", [StoreUnavailable("Redis does not answer"), OSError(errno.EMFILE, "no files")]
)
def test_an_outage_or_a_shortage_gives_up_no_event(rig, webhook, monkeypatch, error):
    with monkeypatch.context() as patch, pytest.raises(type(error)):
        break_when(patch, Decider, "decide", lambda decider: is_bad(decider.event), error)
        rig.bridge()
    rig.bridge()
    assert webhook.texts() == ["a", "bad", "c"]


def test_the_home_channel_is_told_if_the_report_to_the_jobs_chat_fails_too(rig, webhook, monkeypatch):
    rig.profile.env_file.write_text(f"WEBHOOK_HOME_CHANNEL={webhook.base}/home")
    break_when(monkeypatch, TargetResolver, "alert_targets", lambda *_: True)
    rig.bridge()
    assert webhook.texts("/home") == [
        "A message could not be prepared: the bridge hit a RuntimeError; its log has the cause."
    ]


def test_reports_that_cannot_be_decided_do_not_go_round_for_ever(rig, monkeypatch):
    rig.store.events.announce("default", Notice(text="news"))
    break_when(monkeypatch, Decider, "decide", lambda _: True)
    for _ in range(3):
        rig.reader.read()
    assert rig.store.events.count() == 0
