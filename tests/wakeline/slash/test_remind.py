"""/remind and /snooze. test_replies.py, among the platforms' tests, has the replies."""

import re

import pytest

from console.doctor.agent import examine_agent
from tests.support.chatting import work
from tests.support.logs import move_outputs
from tests.support.times import time_cases
from wakeline.operations import incoming, jobs, wakes
from wakeline.slash import job_lines
from wakeline.store.scripts import LEASE_SECONDS


def id_in(reply):
    return reply.split()[-1]


def test_the_confirmation_says_when_and_how_to_cancel(say):
    reply = say("/remind tomorrow at 9am call mum")
    job_id = id_in(reply)
    assert (
        reply
        == f"Reminder {job_id}: call mum (once, tomorrow (Tue) at 09:00)\nTo cancel: /remind cancel {job_id}"
    )


@pytest.mark.parametrize("command", ["/remind", "!remind", "/pulse add", "/cron add"])
def test_a_confirmation_has_the_next_times_and_a_command_that_cancels(rig, say, command):
    _, times, cancel = say(f"{command} every day at 17:00 stretch").splitlines()
    assert times == "Next: today at 17:00, tomorrow (Tue) at 17:00, Wed 3 Jan at 17:00"
    assert cancel.startswith(f"To cancel: {command[0]}")
    say(cancel.removeprefix("To cancel: "))
    assert jobs.list_jobs(rig.context) == []


def test_warnings_are_passed_on_without_the_place_of_the_home(rig, say, monkeypatch):
    monkeypatch.setattr(job_lines, "cautions", lambda *_: [f"Add it to {rig.profile.env_file}."])
    assert "\nAdd it to .env.\n" in say("/remind in 1h stretch")


def test_a_reminder_in_quiet_hours_says_that_it_will_be_late(agent, say):
    agent.configure("delivery: {quiet_hours: '22:00-06:00'}")
    assert "hold its next message until tomorrow (Tue) at 06:00" in say("/remind at 23:00 lock up")
    assert "Quiet" not in say("/remind at 21:00 lock up")


def test_a_chat_lists_and_cancels_only_its_own_reminders(rig, webhook, say):
    later, sooner = id_in(say("/remind in 2h walk")), id_in(say("/remind in 1h sooner"))
    rig.create(id="shared", text="for two chats", deliver=f"{webhook.target},local")
    rig.create(id="command", deliver=webhook.target)
    assert [line.partition(":")[0] for line in say("/remind list").splitlines()] == [sooner, later]
    assert say("/remind list", "/other").startswith("This chat has no reminders.")
    for job_id, path in ((later, "/other"), ("shared", "/hook"), ("command", "/hook")):
        assert "there is no reminder" in say(f"/remind cancel {job_id}", path)
    assert "no use for 'now'" in say(f"/remind cancel {later} now")
    assert say(f"/remind cancel {later[:4]}") == f"Cancelled {later}: walk"
    assert len(jobs.list_jobs(rig.context)) == 3


@pytest.mark.parametrize("text", ["cancel the gym at 5pm", "list the flat tomorrow at 9am"])
def test_a_text_that_starts_with_list_or_cancel_is_read_as_a_reminder(rig, webhook, say, text):
    rig.create(id="theatre", text="the gym", deliver=webhook.target)
    reminder = rig.job(id_in(say(f"/remind {text}"))).job
    assert text.startswith(f"{reminder.text} ")
    assert rig.job("theatre")


def test_a_warning_about_the_time_is_in_the_confirmation(say):
    assert "For 15:00, write 'tomorrow at 15:00'." in say("/remind tomorrow at 3 call mum")


def test_two_readings_make_nothing_and_the_offered_lines_keep_the_flags(rig, say):
    *_, fortnightly, monthly = say(
        "/remind every second Tuesday take out the bins --max-fires 3"
    ).splitlines()
    assert jobs.list_jobs(rig.context) == []
    for line, kind in ((fortnightly, "rrule"), (monthly, "cron")):
        job = rig.job(id_in(say(line))).job
        assert (job.schedule.kind, job.text, job.until.max_fires) == (kind, "take out the bins", 3)


@pytest.mark.parametrize("row", time_cases("times.jsonl"), ids=lambda row: row["text"])
def test_each_case_gives_its_times_after_remind(rig, agent, say, row):
    config = rig.profile.config_file
    config.write_text(re.sub("timezone: .*", f"timezone: {row['tz']}", config.read_text()))
    rig.leap((row["now"] - rig.store.now()).total_seconds())
    reply = say(f"/remind {row['text']} water the plants")
    if "refuse" in row:
        assert jobs.list_jobs(rig.context) == []
        assert reply.count("water the plants") == 2
        return
    stored = rig.job(id_in(reply))
    times = [time.astimezone(row["zone"]).isoformat() for time in jobs.next_times(stored, len(row["next"]))]
    assert (stored.job.text, times) == ("water the plants", row["next"])


def test_snooze_repeats_the_last_reminder_of_this_chat(rig, agent, webhook, say):
    say("/remind in 1m first")
    say("/remind in 2m second")
    say("/remind in 3m elsewhere", "/other")
    rig.create("in 4m", command="echo report", deliver=webhook.target, silent=False)
    for _ in range(4):
        work(rig, agent, 60)
    assert "second (once, today at 07:14)" in say("/snooze 10m")
    before = len(webhook.texts())
    work(rig, agent, 599)
    assert webhook.texts()[before:] == []
    work(rig, agent, 1)
    assert webhook.texts()[before:] == ["second"]
    assert "second (once, today at 17:00)" in say("/snooze until 17:00")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("/snooze", "does not say for how long"),
        ("/snooze 10", "could be a length or a time of day"),
        ("/snooze 10m the bread", "'10m the bread' is not a time"),
        ("/snooze 10m", "no reminder has been sent"),
    ],
)
def test_a_snooze_that_cannot_be_made_says_why(rig, say, text, words):
    assert words in say(text)
    assert jobs.list_jobs(rig.context) == []


def test_snooze_repeats_all_of_a_reminder_whose_text_has_left_redis(rig, webhook, say):
    text = "tea " * 2000
    rig.create(text=text, deliver=webhook.target)
    sent = rig.result(output=text)
    move_outputs(rig)
    say(f"/snooze 10m --id {sent.id}")
    assert [stored.job.text.strip() for stored in jobs.list_jobs(rig.context)] == [text.strip()] * 2


def test_a_snooze_that_is_run_again_is_made_once(rig, agent, webhook, say):
    say("/remind in 1m tea")
    work(rig, agent, 60)
    chat = wakes.one_chat(rig.context, webhook.target)
    incoming.receive_message(rig.context, chat, "snooze", "Ada", "/snooze 10m", str(chat))
    rig.tick()
    agent.runner._result(rig.claim(), None)  # and its worker dies before it stores the reply
    work(rig, agent, LEASE_SECONDS)
    assert webhook.texts()[-1].startswith("Snoozed as ")
    work(rig, agent, 600)
    assert webhook.texts().count("tea") == 2


def test_snooze_works_in_the_terminal_chat(rig, agent):
    rig.create("in 1m", text="tea")
    work(rig, agent, 60)
    run_id = incoming.receive_message(
        rig.context, wakes.one_chat(rig.context, "local"), "1", "", "/snooze 1h", "local"
    )
    work(rig, agent)
    assert "(once, today at 08:01)" in rig.store.runs.get("default", run_id).output


def test_a_plugin_keeps_its_own_snooze(rig, agent, say):
    folder = rig.profile.plugins / "sleepy"
    folder.mkdir()
    (folder / "plugin.yaml").write_text("name: sleepy")
    (folder / "__init__.py").write_text("def register(ctx): ctx.register_command('snooze', str.upper)")
    agent.configure("plugins: [sleepy]")
    assert say("/snooze 10m") == "10M"
    notes = [
        (result.status, result.detail) for result in examine_agent(rig.profile) if result.check == "plugins"
    ]
    assert notes == [
        ("ok", "sleepy"),
        ("warning", "`/snooze` runs a plugin's command, in place of the built-in one"),
    ]
