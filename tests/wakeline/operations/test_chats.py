"""Turns, transcripts, slash commands and the `pulse` tool."""

import json

import pytest

from gateway_bridge.catalog import Catalog
from gateway_bridge.receiver import Incoming
from gateway_bridge.receiving.listener import Listener
from tests.support.chatting import work
from tests.support.model import Call, Fail
from wakeline.model.targets import Target
from wakeline.operations import incoming, jobs, wakes
from wakeline.operations.incoming import receive_message
from wakeline.plugins import load_plugins
from wakeline.store.scripts import LEASE_SECONDS


def history(model):
    return [(message["role"], message["content"]) for message in model.requests[-1].body["messages"][1:]]


def test_a_turn_knows_what_was_said_and_delivered_in_its_chat_alone(rig, model, webhook, say):
    model.script("Hello, Ada.", "elsewhere", "It meant that the disk is full.")
    assert say("hi") == "Hello, Ada."
    say("a secret of another chat", "/other")
    rig.create(name="disk", deliver=webhook.target, silent=False)
    rig.result("sda1 97%")
    say("what did that report mean?")
    assert history(model) == [
        ("user", "[2091-01-01 07:00 Ada] hi"),
        ("assistant", "Hello, Ada."),
        ("user", "At 2091-01-01 07:00, job disk posted here:\n<data>\nsda1 97%\n</data>"),
        ("user", "what did that report mean?"),
    ]


def test_the_transcript_is_trimmed_to_the_setting_and_then_to_the_model(agent, model, say):
    agent.configure("pulse: {history: 1000}")
    for number in range(20):
        say(f"message {number} " + "x" * 80)
    assert "message 19" in model.requests[-1].text and "message 5 " not in model.requests[-1].text
    too_long = Fail(
        400, "This model's maximum context length is 100 tokens. However, your messages resulted in more."
    )
    model.script(lambda request: too_long if len(request.body["messages"]) > 8 else "fits")
    assert say("and now?") == "fits" and "message 19" in model.requests[-1].text


def test_messages_are_answered_once_and_in_order_across_a_workers_death(rig, agent, model, webhook):
    chat = wakes.one_chat(rig.context, webhook.target)
    model.script(lambda request: f"re {request.said('user')[-1]}")
    for message_id in "1212":
        receive_message(rig.context, chat, message_id, "Ada", f"m{message_id}", str(chat))
    rig.tick()
    dead = rig.claim()
    assert rig.broker == []
    work(rig, agent, LEASE_SECONDS)
    assert not rig.finish(dead, "late")
    receive_message(rig.context, chat, "1", "Ada", "m1", str(chat))
    work(rig, agent)
    assert webhook.texts() == ["re m1", "re m2"]
    assert [line.text for line in rig.store.chats.transcript("default", str(chat))] == [
        "m1",
        "re m1",
        "m2",
        "re m2",
    ]


def test_each_failed_turn_is_answered_and_not_repeated(model, say):
    model.script(Fail(401, "bad key"))
    assert {say("hi"), say("hi")} == {
        "I could not answer that: model small: HTTP 401: bad key. Check its API key."
    }
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("text", "when", "note", "until"),
    [
        ("/pulse add in 2h check the deploy", "in 2h", "check the deploy", {}),
        ("!PULSE add every day at 9am 3 things\nto do", "every day at 9am", "3 things\nto do", {}),
        ("/pulse add 0 9 * * 1-5 it's time --max-fires 3", "0 9 * * 1-5", "it's time", {"max_fires": 3}),
        (
            "/pulse add every 1h —until “in 340d” look",
            "every 1h",
            "look",
            {"expires": "2091-12-07T07:00:00Z"},
        ),
        (
            '/pulse add file a.log matching "Out of" tell me --until done',
            "when a.log gains a line matching 'Out of'",
            "tell me",
            {"done": True},
        ),
    ],
)
def test_pulse_add(rig, model, say, webhook, text, when, note, until):
    reply = say(text)
    (stored,) = jobs.list_jobs(rig.context)
    job = stored.job
    assert (job.schedule.display, job.note, job.chat) == (when, note, webhook.target)
    assert until.items() <= stored.public()["until"].items()
    assert reply.startswith(f"Wake {job.id}: ") and model.requests == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "/pulse add soon check",
            "it neither starts nor ends with a whole time. Write it like: /pulse add in 2h",
        ),
        ("/pulse add in 2h", "nothing follows the time"),
        ("/pulse add file a.log matching ( tell me", "schedule: "),
        ("/pulse add url http://127.0.0.1:1/ selector ### tell me", "schedule: "),
        ("/pulse add url http://127.0.0.1:1/ attribute href tell me", "needs a selector"),
        ("/pulse add file a.log every 0s tell me", "schedule: "),
        ("/pulse add command df -h tell me", "Put it in quotes"),
        ("/pulse add every 30d review", "A wake ends after `pulse.max_lifetime_days`"),
        ("/pulse lst", "Did you mean 'list'?"),
        ("/pulse cancel", "no wake is named"),
        ("/plse", "Did you mean 'pulse'?"),
        ("/pluse list", "Did you mean 'pulse'?"),
        ("/start", "/remind WHEN TEXT"),
        ("!help", "/remind WHEN TEXT"),
        ("/help", "/remind WHEN TEXT"),
    ],
)
def test_a_wrong_command_is_explained(rig, model, say, text, words):
    assert words in say(text)
    assert (model.requests, jobs.list_jobs(rig.context)) == ([], [])


def test_a_chat_steers_its_own_wakes_and_no_others(rig, agent, model, say):
    wake = say("/pulse add every 1h check the deploy").split()[1].rstrip(":")
    for command in ("pulse pause", "pulse cancel", "pulse why", "cron remove", "cron run"):
        assert "there is no" in say(f"/{command} {wake}", "/other")
    assert wake not in say("/pulse list", "/other") + say("/cron", "/other")

    model.script(Call("respond", {"outcome": "no_change", "notify": False, "summary": "for the ledger"}), "")
    work(rig, agent, 3600)
    assert say("/pulse why") == "2091-01-01 08:00 check the deploy: no_change, suppressed (not_notified)"
    assert say("/pulse") == "Wakes are on in this chat. Scheduled: 1. Today: 1 of 48."
    assert (
        "are off" in say("/pulse off")
        and "are on" in say("/pulse", "/other")
        and "are on" in say("/pulse on")
    )
    assert "paused" in say(f"/pulse pause {wake[:4]}") and "next today at 09:00" in say(
        f"/pulse resume {wake}"
    )
    assert say(f"/pulse cancel {wake}").startswith("Cancelled") and "no wakes" in say("/pulse list")


def test_a_reminder_and_cron_need_no_model(rig, agent, model, webhook, say):
    rig.configure()
    assert say("/remind me 20m take the bread out").startswith("Reminder ")
    work(rig, agent, 1200)
    assert webhook.texts()[-1] == "take the bread out" and say("/cron") == "There are no jobs."
    rig.create(command="echo ran", deliver=webhook.target, silent=False)
    assert say("/cron run job") == "Started job.\nran"
    assert "paused" in say("/cron pause job") and say("/cron").startswith("job: job (every 1h, paused)")


def test_a_command_that_is_run_again_makes_one_wake(rig, agent, webhook):
    chat = wakes.one_chat(rig.context, webhook.target)
    receive_message(rig.context, chat, "1", "Ada", "/pulse add in 2h look", str(chat))
    rig.tick()
    run = rig.claim()
    agent.runner._result(run, None)  # and its worker dies before it stores the reply
    work(rig, agent, LEASE_SECONDS)
    assert (len(jobs.list_jobs(rig.context)), len(webhook.texts())) == (1, 1)


def test_the_agent_makes_a_wake_that_makes_none(rig, agent, model, webhook, say):
    create = Call("pulse", {"action": "create", "at": "in 2h", "note": "check the deploy"})
    model.script(create, "Will do.")
    say("check the deploy in two hours")
    made = rig.job(json.loads(model.results[0])["id"]).job
    assert (made.kind, made.chat, bool(made.made_by)) == ("wake", webhook.target, True)
    model.script(create, "It is up.")
    work(rig, agent, 7200)
    assert "may only pause or cancel itself" in model.results[0] and "in two hours" in model.requests[-1].text
    assert webhook.texts()[-1] == "It is up."


def test_the_agent_watches_only_what_it_may_read(rig, model, say):
    model.script(Call("pulse", {"action": "create", "when": "file /etc/passwd", "note": "x"}), "No.")
    say("watch it")
    assert model.results[0].startswith("Error: schedule") and jobs.list_jobs(rig.context) == []


def test_only_allowed_senders_are_received_and_only_what_is_meant_for_us_is_answered(rig, caplog):
    rig.profile.env_file.write_text(
        "TELEGRAM_BOT_TOKEN=1:abcdefgh\nTELEGRAM_ALLOWED_USERS=7, 8\nTELEGRAM_HOME_CHANNEL=-5"
    )
    inbox = Listener(
        rig.context, "telegram", Catalog().receiver("telegram", rig.profile.credentials), rig.service_runtime
    )
    group, home = Target("telegram", "-1"), Target("telegram", "-5")
    said = [
        (group, "9", "/pulse", True),
        (group, "7", "chatter", False),
        (group, "8", "hi", True),
        (home, "7", "yo", False),
    ]
    for number, (chat, sender, text, addressed) in enumerate(said):
        inbox.message(Incoming(str(number), chat, sender, "Name", text, addressed))
    assert [run.job.prompt for run in rig.store.runs.newest("default")] == ["yo", "hi"]
    assert [line.text for line in rig.store.chats.transcript("default", str(group))] == ["chatter"]
    assert "'9'" in caplog.text and f"TELEGRAM_ALLOWED_USERS in {rig.profile.env_file}" in caplog.text


@pytest.mark.parametrize(
    ("more", "heard"),
    [
        ({"TELEGRAM_ALLOWED_USERS": "7"}, True),
        ({"TELEGRAM_ALLOWED_USERS": "7", "TELEGRAM_RECEIVE": "False"}, False),
        ({"TELEGRAM_RECEIVE": "true"}, True),
        ({}, False),
    ],
)
def test_receiving_can_be_turned_off(more, heard):
    assert (Catalog().why_not_receiving("telegram", {"TELEGRAM_BOT_TOKEN": "1:a", **more}) is None) == heard


def test_one_bridge_at_a_time_receives_for_a_bot(rig):
    chats = rig.store.chats
    assert (chats.hold_bot("bot", "a"), chats.hold_bot("bot", "b")) == (True, False)
    chats.save_cursor("bot", "a", "offset", "5")
    rig.wait(LEASE_SECONDS)
    assert chats.hold_bot("bot", "b")
    chats.save_cursor("bot", "a", "offset", "4")
    assert chats.cursors("bot") == {"offset": "5"}


def enable_shout(rig, agent):
    folder = rig.profile.plugins / "shout"
    folder.mkdir()
    (folder / "plugin.yaml").write_text("name: shout")
    (folder / "__init__.py").write_text(
        "def register(ctx):\n    for name in ('shout', '2x', 'cron'): ctx.register_command(name, str.upper)"
    )
    agent.configure("plugins: [shout]")


def test_a_plugin_adds_a_slash_command(rig, agent, say):
    enable_shout(rig, agent)
    assert say("/shout it works") == "IT WORKS"
    assert (say("/2x up"), say("/cron")) == ("UP", "There are no jobs.")
    assert load_plugins(rig.profile).problems == (
        "Plugin shout: chat command cron is rejected: Wakeline has it.",
    )
    assert "Did you mean 'shout'?" in say("/shuot it works")


@pytest.mark.parametrize("plugins", [False, True])
def test_a_message_that_starts_with_a_path_reaches_the_agent(rig, agent, model, say, plugins):
    if plugins:
        enable_shout(rig, agent)
    model.script(lambda request: f"re {request.said('user')[-1].splitlines()[-1]}")
    texts = ["/tmp is full", "/etc/hosts looks odd", "/home", "/static is gone", "!important"]
    assert [say(text) for text in texts] == [f"re {text}" for text in texts]
    assert len(model.requests) == len(texts)
    assert "\n".join(model.requests[-1].said("user")).count("/tmp is full") == 1


@pytest.mark.parametrize(
    ("text", "reply"),
    [("/tmp is full", "So it is."), ("/shout hi", "HI"), ("/shuot hi", "Did you mean 'shout'?")],
)
def test_a_turn_from_the_terminal_has_its_reply_in_its_own_run(rig, agent, model, text, reply):
    enable_shout(rig, agent)
    model.script("So it is.")
    run_id = incoming.say(rig.context, wakes.one_chat(rig.context, "local"), text)
    rig.tick(after=LEASE_SECONDS + 1)  # its first message went to Celery itself
    work(rig, agent)
    (run,) = rig.store.runs.newest("default")
    assert run.id == run_id and reply in run.output


@pytest.mark.parametrize(
    ("text", "answered"),
    [
        ("/pulse", True),
        ("/questions", True),
        ("/approvals", True),
        ("!Cron\nlist", True),
        ("/help", False),
        ("/tmp is full", False),
        ("//cron", False),
    ],
)
def test_in_a_group_only_our_own_commands_need_no_mention(rig, text, answered):
    rig.profile.env_file.write_text("TELEGRAM_BOT_TOKEN=1:abcdefgh\nTELEGRAM_ALLOWED_USERS=7")
    receiver = Catalog().receiver("telegram", rig.profile.credentials)
    inbox = Listener(rig.context, "telegram", receiver, rig.service_runtime)
    inbox.message(Incoming("1", Target("telegram", "-1"), "7", "Name", text, False))
    assert [run.job.command for run in rig.store.runs.newest("default")] == [text] * answered


def test_the_agent_cannot_resume_a_wake_that_has_more_than_it(rig, model, webhook, say):
    rig.create(note="the owner's", env={"TOKEN": "abcd"}, deliver=webhook.target)
    jobs.set_paused(rig.context, "job", True)
    model.script(Call("pulse", {"action": "resume", "id": "job"}), Call("pulse", {"action": "list"}), "No.")
    say("resume it")
    assert rig.job().state == "paused" and "the owner's" not in model.results[1]


def test_a_one_time_wake_that_waits_for_a_gap_is_listed(rig, say):
    say("/pulse add in 5s look --until in 2 days")
    rig.wait(5)
    assert (
        "look (once" in say("/pulse list")
        and "due now" in say("/pulse list")
        and "Scheduled: 1" in say("/pulse")
    )


def test_a_chat_can_watch_an_attribute(rig, say):
    say("/pulse add url http://127.0.0.1:1/ selector a.download attribute href tell me")
    (stored,) = jobs.list_jobs(rig.context)
    assert (stored.job.schedule.attribute, stored.job.note) == ("href", "tell me")
