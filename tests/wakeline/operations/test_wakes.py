"""Wakes: when they go in, when they speak, and how they end."""

from datetime import timedelta

import pytest

from tests.support.model import Call, Fail
from tests.support.moving import command
from tests.support.rig import START, outcomes
from wakeline.common.errors import BadInput
from wakeline.operations import jobs, wakes
from wakeline.operations.incoming import raise_event, receive_message

HOUR, DAY = 3600, 86400
SENT = [("sent", None)]


def respond(notify=True, summary="", outcome="progress", text=None):
    return Call("respond", {"outcome": outcome, "notify": notify, "summary": summary}, text)


@pytest.fixture
def chat(rig, webhook):
    return wakes.one_chat(rig.context, webhook.target)


@pytest.fixture
def wake(rig, agent, webhook):
    def make(schedule="every 1h", **fields):
        return rig.create(schedule, **{"note": "Check the deploy.", "deliver": webhook.target, **fields})

    return make


@pytest.mark.parametrize(
    ("steps", "sent", "reason"),
    [
        ([respond(False, text="All fine."), "Really."], None, "not_notified"),
        ([respond(text="It is down."), ""], "It is down.", None),
        ([respond(), "It is down."], "It is down.", None),
        ([respond(text="It is down."), "[SILENT]"], "It is down.", None),
        ([respond(), "**[SILENT]** It is down.\nHEARTBEAT_OK"], "It is down.", None),
        (
            [Call("skills_list", text="Let me look."), respond(), "It is down since noon."],
            "It is down since noon.",
            None,
        ),
        ([Call("skills_list", text="It is down."), respond(), ""], "It is down.", None),
        ([respond(summary="SECRET"), "NO_REPLY", "It is down."], "It is down.", None),
        (
            [respond(summary="SECRET"), "[SILENT]"],
            "Wake job wanted your attention, but wrote no report.",
            None,
        ),
        (
            [Call("pulse", {"action": "respond", "outcome": "done", "notify": False}), "x"],
            None,
            "not_notified",
        ),
        ([Call("skills_list", text="Let me check it all."), respond(), "[SILENT]", "Down."], "Down.", None),
        (
            [respond(), "\u200b[SILENT]\u200b [SILENT]"],
            "Wake job wanted your attention, but wrote no report.",
            None,
        ),
        (["It is down."], "It is down.", None),
        (["It is up. HEARTBEAT_OK"], "It is up.", None),
        ([""], None, "empty"),
        (["[SILENT]"], None, "marker"),
        (["No change."], None, "marker"),
        (["nothing to report"], None, "marker"),
    ],
)
def test_when_a_wake_speaks_and_that_it_leaves_a_trace(rig, agent, wake, webhook, steps, sent, reason):
    wake()
    run = agent.run(*steps)
    assert (run.status, webhook.texts()) == ("succeeded", [sent] if sent else [])
    (entry,) = wakes.ledger(rig.context, None, 10)
    assert (entry["delivery"], entry["reason"]) == ("sent" if sent else "suppressed", reason)


def test_the_first_respond_counts_and_a_second_ends_the_turn(rig, agent, model, wake, webhook):
    wake()
    run = agent.run(respond(True, "first", text="Down."), respond(False, "second"))
    assert (len(model.requests), run.response.summary, webhook.texts()) == (2, "first", ["Down."])


def test_a_wake_is_told_its_own_last_summaries(agent, model, wake):
    wake()
    agent.run(respond(False, "3 of 5 pods are up"), "")
    agent.run("x")
    assert "3 of 5 pods are up" in model.requests[-1].said("user")[-1]


@pytest.mark.parametrize(
    ("fields", "job_id", "summary", "report", "hours", "sent"),
    [
        ({}, "job", "down", "Still down.", 23, False),
        ({}, "job", "down", "Down.", 24, True),
        ({}, "job", "up", "Down.", 1, True),
        ({}, "other", "down", "Down.", 1, False),
        ({}, "other", "down", "The other is down.", 1, True),
        ({"dedup": "off"}, "job", "down", "Down.", 1, True),
    ],
)
def test_a_repeated_summary_is_a_duplicate(rig, agent, wake, fields, job_id, summary, report, hours, sent):
    wake("every 10d", **fields), wake("every 10d", id="other")
    agent.run(respond(True, "down"), "Down.")
    rig.wait(hours * HOUR)
    run = agent.run(respond(True, summary), report, job_id=job_id)
    assert outcomes(run) == (SENT if sent else [("suppressed", "duplicate")])


def test_neither_an_empty_summary_nor_an_unsent_one_matches(agent, wake):
    wake()
    assert [outcomes(agent.run(respond(), "Down.")) for _ in range(2)] == [SENT, SENT]
    agent.run(respond(False, "down"), "")
    assert outcomes(agent.run(respond(True, "down"), "Down.")) == SENT


def test_a_failed_wakes_alert_carries_its_note(agent, wake, webhook):
    wake()
    agent.run(Fail(401))
    assert "Its note: Check the deploy." in webhook.texts()[0]


def test_a_wake_waits_until_the_user_has_been_quiet_for_the_gap(rig, wake, chat):
    wake("in 1m")
    rig.wait(50)
    receive_message(rig.context, chat, "1", "Ada", "still here", None)
    rig.tick(after=10)
    assert rig.claim() is None
    rig.store.chats.typing("default", chat)
    rig.tick(after=5)
    assert rig.claim() is None
    rig.tick(after=9.999)
    assert (
        rig.broker == []
        and wakes.ledger(rig.context, str(chat), 1)[0]["reason"] == "waiting for a gap in the chat"
    )
    rig.tick(after=0.001)
    assert rig.claim().attempt == 1


def test_one_turn_at_a_time_in_a_chat(rig, agent, wake, chat):
    agent.configure("pulse: {idle_gap: 0}")
    wake("in 1s"), wake("in 1s", id="other")
    rig.tick(after=1)
    first = rig.claim()
    receive_message(rig.context, chat, "1", "Ada", "hello", str(chat))
    order = []
    for _ in range(2):
        rig.tick(after=1)
        assert [rig.claim() for _ in list(rig.broker)] in ([None], [None, None])
        rig.finish(first)
        rig.tick(after=1)
        (first,) = filter(None, [rig.claim() for _ in list(rig.broker)])
        order.append(first.job.kind)
    assert order == ["chat", "wake"]


def fire(rig, agent, after):
    rig.tick(after=after)
    while rig.broker:
        agent.runner.handle(rig.pop())
    rig.bridge()


def test_firings_while_a_chat_is_off_are_recorded_as_skipped(rig, agent, model, wake, chat):
    wake()
    wakes.set_off(rig.context, str(chat), True)
    fire(rig, agent, HOUR)
    wakes.set_off(rig.context, str(chat), False)
    fire(rig, agent, HOUR)
    assert (rig.statuses(), len(model.requests)) == (["skipped:off", "succeeded"], 1)


def test_the_quota_stops_wakes_and_says_so_once_but_drops_no_reminder(rig, agent, model, wake, webhook):
    agent.configure("pulse: {max_wakes_per_day: 2}")
    model.script("[SILENT]")
    wake("every 30m"), wake("in 3h", id="once"), wake("0 10 * * *", id="daily")
    for _ in range(6):
        fire(rig, agent, HOUR / 2)
    assert rig.statuses() == ["succeeded"] * 2 + ["skipped:budget"] * 4
    assert rig.statuses("once") == rig.statuses("daily") == ["succeeded"]
    assert [text.split(".")[0] for text in webhook.texts()] == ["This chat has had its 2 wakes for today"]
    fire(rig, agent, 14 * HOUR)
    assert rig.statuses()[-1] == "succeeded"


def test_one_watcher_takes_half_of_the_quota_at_most(rig, agent, model, wake):
    agent.configure("pulse: {max_wakes_per_day: 4, min_gap: 0}")
    wake("event noise"), wake(id="other")
    for _ in range(3):
        raise_event(rig.context, "noise", "")
        fire(rig, agent, 1)
    fire(rig, agent, HOUR)
    assert (rig.statuses(), rig.statuses("other")) == (
        ["succeeded", "succeeded", "skipped:budget"],
        ["succeeded"],
    )


def test_quiet_hours_hold_a_wake_and_never_a_reply(rig, agent, model, wake, webhook, chat):
    agent.configure("pulse: {quiet_hours: 06:00-08:00}\ndelivery: {quiet_hours: 06:00-07:30}")
    wake()
    agent.run("from the wake")
    model.script("the reply")
    receive_message(rig.context, chat, "1", "Ada", "hello", str(chat))
    fire(rig, agent, 0)
    rig.bridge(after=HOUR - 1)
    assert webhook.texts() == ["the reply"]
    rig.bridge(after=1)
    assert webhook.texts() == ["the reply", "from the wake"]


@pytest.mark.parametrize(("until", "state"), [("done", "completed"), (None, "scheduled")])
def test_done_ends_only_a_wake_that_was_made_to_run_until_done(rig, agent, wake, until, state):
    wake("event deploy", until=until)
    agent.run(respond(outcome="done"), "Deployed.")
    assert rig.job().state == state
    assert raise_event(rig.context, "deploy", "") == (state == "scheduled")


@pytest.mark.parametrize(
    ("settings", "schedule", "fields", "days"),
    [
        ("", "every 1h", {}, 14),
        ("", "event x", {}, 14),
        ("plugins: {entries: {heartbeat2: {settings: {max_lifetime_days: 30}}}}", "every 1h", {}, 30),
        ("", "every 1h", {"until": "in 340d"}, 340),
        ("", "every 1h", {"until": "never"}, None),
        ("", "in 30d", {"until": "in 1d"}, None),
        ("", "every 1h", {"note": None, "prompt": "x"}, None),
    ],
)
def test_lifetimes(rig, agent, wake, settings, schedule, fields, days):
    agent.configure(settings)
    wake(schedule, **fields)
    rig.wait(60)
    assert jobs.update_job(rig.context, "job", {"name": "edited"}).job.expires == (
        days and START + timedelta(days)
    )


@pytest.mark.parametrize("schedule", ["every 1d", "event x"])
def test_the_chat_is_warned_and_told_of_the_end_and_can_renew(rig, wake, webhook, schedule):
    wake(schedule, until="in 60h")
    renew = "To renew it: /pulse renew job (or: wakeline pulse renew job)"
    rig.tick(after=36 * HOUR - 1)
    raise_event(rig.context, "x", "")
    rig.tick(), rig.bridge()
    assert (webhook.texts(), rig.statuses()) == ([], ["queued"])
    for _ in range(3):
        rig.tick(after=1)
    rig.tick(after=DAY)
    rig.bridge()
    assert webhook.texts() == [
        f"Wake job ends at 2091-01-03 19:00. {renew}",
        f"Wake job has expired and will not run again. {renew}",
    ]
    assert rig.statuses()[0] == "skipped:off" and "queued" not in rig.statuses()
    renewed = wakes.renew_wake(rig.context, rig.job())
    assert (renewed.state, renewed.job.expires) == ("scheduled", rig.now + timedelta(14))


def test_a_wake_belongs_to_one_chat(wake, webhook):
    with pytest.raises(BadInput, match="deliver: a wake belongs to one chat"):
        wake(deliver=f"local,{webhook.target}")


def test_a_list_of_many_times_is_no_reminder(rig, agent, wake):
    agent.configure("pulse: {max_wakes_per_day: 1}")
    wake("1,2,3,4,5,6,7 7 * * *")
    fire(rig, agent, 60), fire(rig, agent, 60)
    assert rig.statuses() == ["succeeded", "skipped:budget"]


@pytest.mark.parametrize("schedule", ["every 1h", "event x"])
def test_a_skipped_firing_does_not_use_up_max_fires(rig, agent, wake, webhook, chat, schedule):
    wake(schedule, until={"max_fires": 1})
    for off in (True, False, False):
        wakes.set_off(rig.context, str(chat), off)
        raise_event(rig.context, "x", "")
        fire(rig, agent, HOUR)
    assert (rig.statuses(), rig.job().state) == (["skipped:off", "succeeded"], "completed")
    assert [text.split(".")[0] for text in webhook.texts()] == ["done", "Job job has ended after 1 run"]
    assert wakes.renew_wake(rig.context, rig.job()).state == "scheduled"


def test_a_wake_can_stop_itself_and_no_other(rig, agent, model, wake):
    wake(), wake(id="other")
    actions = [{"action": "cancel", "id": "other"}, {"action": "off"}, {"action": "pause"}]
    agent.run(*(Call("pulse", action) for action in actions), "[SILENT]")
    assert [result.startswith("Error") for result in model.results] == [True, True, False]
    assert (rig.job().state, rig.job("other").state) == ("paused", "scheduled")


def test_the_ledgers_times_have_their_offset(rig, agent, wake, monkeypatch):
    monkeypatch.setenv("WAKELINE_HOME", str(rig.home.root))
    wake(tz="Asia/Tokyo")
    agent.run("Down.")
    assert "2091-01-01T16:00:00+09:00" in command("pulse", "ledger")
