"""Pauses that a chat gives an end: of all its wakes, of one wake, and of a job."""

import json
from datetime import timedelta

import pytest

from tests.support.chatting import work
from tests.support.model import Call
from wakeline.operations import wakes
from wakeline.store import connection


@pytest.mark.parametrize("end", ["2h", "for 2 hours", "until 09:00", "--until today at 9am"])
def test_wakes_that_are_off_come_on_by_themselves(rig, agent, model, webhook, say, end):
    model.script("Here.")
    rig.create(note="look", deliver=webhook.target)
    assert say(f"/pulse off {end}").startswith("Wakes are off in this chat until today at 09:00,")
    work(rig, agent, 3600)
    assert "until today at 09:00" in say("/pulse")
    work(rig, agent, 3600)
    assert rig.statuses() == ["skipped:off", "succeeded"]
    assert say("/pulse").startswith("Wakes are on")


def test_off_with_no_end_replaces_an_earlier_end(rig, say):
    say("/pulse off 2h")
    say("/pulse off")
    rig.wait(3 * 3600)
    assert say("/pulse").startswith("Wakes are off in this chat,")


def test_wakes_that_were_turned_on_stay_on_when_the_clock_goes_back(rig, webhook, say):
    say("/pulse off 2h")
    say("/pulse on")
    rig.leap(-60)
    assert not wakes.chat_state(rig.context, webhook.target).off


@pytest.mark.parametrize(
    "command", ["/cron pause job 2h", "/cron pause job --until 09:00", "/pulse pause job 2h"]
)
def test_a_pause_of_one_job_ends(rig, webhook, say, command):
    rig.create(note="look", deliver=webhook.target)
    assert "paused until today at 09:00" in say(command)
    rig.tick(7199)
    assert rig.job().state == "paused"
    rig.tick(1)
    assert rig.job().state == "scheduled"


def test_the_agent_may_give_off_an_end_but_not_shorten_it(model, say):
    model.script(*(Call("pulse", {"action": "off", "until": end}) for end in ("2h", "1m")), "Done.")
    say("be quiet for two hours")
    assert json.loads(model.results[0])["off_until"] == "2091-01-01T09:00:00+00:00"
    assert "off for longer already" in model.results[1]


def test_the_agent_cannot_resume_the_owners_wake_through_a_short_pause(rig, model, webhook, say):
    rig.create(note="the owner's", env={"TOKEN": "abcd"}, deliver=webhook.target)
    model.script(Call("pulse", {"action": "pause", "id": "job", "until": "1s"}), "No.")
    say("pause it")
    assert "Only its owner" in model.results[0]


def wake_that_must_succeed(rig, audited, off_for):
    audited.configure(more="model: {default: m, base_url: 'http://127.0.0.1:1/v1'}")
    rig.create("every 1m", note="look", deliver=audited.webhook.target, expect_every="90s")
    wakes.set_off(rig.context, audited.webhook.target, True, rig.now + timedelta(seconds=off_for))


def test_the_auditor_expects_no_success_while_wakes_are_off(rig, audited):
    wake_that_must_succeed(rig, audited, off_for=200)
    audited.pass_time(300)
    assert rig.statuses() == ["skipped:off"] * 3 + ["succeeded"] * 2
    assert audited.told == []


def test_the_auditor_notices_an_off_that_does_not_end(rig, audited, monkeypatch):
    working = connection.script_source
    monkeypatch.setattr(
        connection,
        "script_source",
        lambda name: working(name).replace("now < (tonumber(switch.off_until) or math.huge)", "true"),
    )
    wake_that_must_succeed(rig, audited, off_for=100)
    audited.pass_time(200)
    (told,) = audited.told
    assert "were to come on at 2091-01-01 07:01. Write /pulse on" in told
    wakes.set_off(rig.context, audited.webhook.target, False)
    audited.pass_time(60)
    assert audited.found() == []
