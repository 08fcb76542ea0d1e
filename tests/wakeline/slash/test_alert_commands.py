"""The commands behind the buttons of alerts and reminders, typed."""

import pytest

from tests.gateway_bridge.platforms.telegram import PERSON, Telegram
from tests.support.chatting import work
from tests.support.rig import outcomes
from wakeline.operations import alerts, wakes
from wakeline.operations.incoming import raise_event

HOUR, DAY = 3600, 86400
MUTED = [("suppressed", "muted")]


def test_the_commands_under_an_alert_work_in_the_owners_chat(rig, say, webhook):
    rig.profile.env_file.write_text(
        "SLACK_BOT_TOKEN=xoxb-1\nSLACK_APP_TOKEN=xapp-1\nSLACK_ALLOWED_USERS=U1\n"
    )
    rig.create(deliver=webhook.target)
    rig.result(code=1)
    _, _, lines = webhook.texts()[0].partition("You can write to the bot on Slack:\n")
    commands = [line.partition(": ")[2] for line in lines.splitlines()]
    assert commands == ["!cron retry job", "!cron mute job", "!cron pause job"]
    for command in commands:
        say(command, "/owner")
    assert rig.statuses() == ["failed", "succeeded"]
    assert rig.job().state == "paused"
    assert rig.job().muted_until
    assert "retried already" in say(commands[0], "/owner")


def test_a_reminder_elsewhere_is_snoozed_from_the_owners_chat(rig, agent, say, webhook):
    with Telegram(lambda: rig.now.timestamp()) as telegram:
        variables = telegram.credentials | {"MATRIX_HOMESERVER": webhook.base, "MATRIX_ACCESS_TOKEN": "syt_1"}
        variables["MATRIX_ALLOWED_USERS"] = "@ada:example.org"
        rig.profile.env_file.write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        rig.create("in 5s", id="tea", text="tea", deliver=f"telegram:{PERSON},{webhook.target}")
        work(rig, agent, 5)
        assert webhook.texts() == ["tea"]
        assert "Snooze: !snooze 1h --id tea\n" in telegram.seen(PERSON, 0)[0].text
        assert "To cancel: !cron remove" in say("!snooze 1h --id tea", "/owner")
        work(rig, agent, HOUR)
        assert len(telegram.seen(PERSON, 0)) == 2


def test_done_cancels_a_snooze_but_not_the_schedule(rig, agent, say):
    say("/remind every day at 8:00 pills")
    work(rig, agent, HOUR)
    say("/snooze 10m")
    assert (
        say("/done") == "Ticked off pills. It comes again tomorrow (Tue) at 08:00. Its snooze is cancelled."
    )
    assert len(rig.store.jobs.all("default")) == 1


def test_a_retry_that_fails_is_told_even_if_muted(rig, say, webhook):
    rig.create(command="exit 1", deliver=webhook.target)
    rig.result(code=1)
    say("/cron mute job", "/owner")
    say("/cron retry job", "/owner")
    assert webhook.texts()[-1].startswith("The retry of job job failed")


def test_a_retry_gets_what_the_watcher_saw(rig, say):
    rig.create("event deploy")
    raise_event(rig.context, "deploy", "v42")
    rig.tick()
    rig.finish(rig.claim(), code=1)
    say("/cron retry job")
    first, retry = rig.runs()
    assert (retry.change, retry.retry_of) == ("Event deploy: v42\n", first.id)


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("/cron retry", "no job is named"),
        ("/cron retry job", "has no failed run"),
        ("/cron retry nope", "there is no job 'nope'"),
        ("/cron mute job banana", "banana"),
        ("/cron mute job 2h --until 3h", "no use for"),
        ("/cron unmute job 2h", "no use for"),
        ("/snooze 1h --id job", "is no sent reminder"),
        ("/done", "no reminder has been sent"),
    ],
)
def test_a_command_that_cannot_be_done_says_why(rig, say, text, reply):
    rig.create()
    rig.result("output")
    assert reply in say(text)
    assert (rig.statuses(), rig.job().muted_until) == (["succeeded"], None)


def test_a_name_may_have_a_comma(rig, say):
    rig.create(name="Backup, nightly")
    assert "muted until today at 09:00" in say("/cron mute Backup, nightly 2h")
    assert "muted until today at 09:00" in say("/cron")


def test_a_wakes_alert_is_answered_only_where_it_belongs(rig, say, webhook):
    entry = wakes.wake_entry(webhook.target, "in 2h", "secret", None, None)
    wakes.add_wake(rig.context, entry | {"id": "wake", "alert_to": f"webhook:{webhook.base}/owner"})
    assert "there is no job" in say("/cron mute wake", "/other")
    assert "are muted" in say("/cron mute wake", "/owner")


def test_a_mute_ends_by_itself_with_the_alert_that_it_held_back(rig, webhook):
    rig.create("every 30d", deliver=webhook.target, silent=False)
    alerts.mute(rig.context, "job")
    assert outcomes(rig.result("a result")) == [("sent", None)]
    assert outcomes(rig.result(code=1)) == MUTED
    rig.bridge(after=DAY - 1)
    assert len(webhook.texts()) == 1
    rig.bridge(after=1)
    assert "failed" in webhook.texts()[1]


@pytest.mark.parametrize("end", [alerts.unmute, lambda context, job_id: alerts.mute(context, job_id, "1m")])
def test_ending_a_mute_early_brings_the_alert_early(rig, webhook, end):
    rig.create("every 30d", deliver=webhook.target)
    alerts.mute(rig.context, "job")
    assert outcomes(rig.result(code=1)) == MUTED
    end(rig.context, "job")
    rig.bridge(after=60)
    assert len(webhook.texts()) == 1


def test_a_failure_that_passes_in_a_mute_is_never_told(rig, webhook):
    rig.create("every 30d", deliver=webhook.target)
    alerts.mute(rig.context, "job")
    rig.result(code=1)
    rig.result()
    rig.bridge(after=DAY)
    assert webhook.texts() == []
