"""/new, /stop and /status."""

import pytest

from tests.support.openclaw import TOKEN, OpenClaw
from wakeline.model.chats import turn_job_id
from wakeline.model.slash_names import is_command
from wakeline.operations import alerts, wakes
from wakeline.operations.incoming import receive_message


@pytest.fixture
def write(rig, webhook):
    """Writes in the chat, and lets no worker answer."""
    chat = wakes.one_chat(rig.context, webhook.target)

    def write(text):
        receive_message(rig.context, chat, text, "Ada", text, str(chat))
        rig.tick()

    return write


def transcript(rig, webhook):
    return [line.text for line in rig.store.chats.transcript("default", webhook.target)]


def test_new_forgets_what_was_said_also_by_a_turn_that_ends_later(rig, say, write, webhook):
    say("/cron")
    write("before")
    running = rig.claim()
    assert "still at work" in say("/new")
    rig.finish(running, output="late")
    assert transcript(rig, webhook) == []
    write("after")
    rig.finish(rig.claim(), output="reply")
    assert transcript(rig, webhook) == ["after", "reply"]


def test_new_starts_a_new_session_in_the_users_own_agent(rig, say):
    with OpenClaw() as claw:
        rig.profile.env_file.write_text(f"OPENCLAW_GATEWAY_TOKEN={TOKEN}\n")
        rig.configure(f"model: {{provider: openclaw, base_url: '{claw.url}'}}")
        for text in ("one", "two", "/new", "three", "four"):
            say(text)
        assert [bool(turn.earlier) for turn in claw.turns] == [False, True, False, True]


def test_stop_ends_the_running_turn_and_those_that_wait(rig, say, write, webhook):
    write("first")
    running = rig.claim()
    for number in range(25):
        write(f"more {number}")
    assert "doing nothing" in say("/stop", "/other")
    assert say("/stop") == "Stopped. Waiting messages that will get no answer: 25."
    assert rig.statuses(turn_job_id(webhook.target)) == ["running", *["cancelled"] * 25]
    assert rig.redis.hget(f"wakeline:p:default:run:{running.id}", "cancel")


def test_stop_ends_a_running_wake(rig, say, webhook):
    wakes.add_wake(
        rig.context, wakes.wake_entry(webhook.target, "in 1m", "check", None, None) | {"id": "wake"}
    )
    rig.tick(after=60)
    running = rig.claim()
    assert say("/stop") == "Stopped. Wake wake keeps its schedule."
    assert rig.redis.hget(f"wakeline:p:default:run:{running.id}", "cancel")


def test_status_names_the_jobs_that_need_attention(rig, say, webhook):
    rig.create(name="disk")
    rig.result(code=1)
    alerts.mute(rig.context, "job", "2h")
    wakes.add_wake(
        rig.context, wakes.wake_entry(f"webhook:{webhook.base}/other", "in 5m", "secret", None, None)
    )
    assert say("/status").startswith("Wakeline has a problem.\n")
    rig.heartbeats()
    reply = say("/status")
    assert reply.startswith("Wakeline is running.\n")
    assert reply.endswith(
        "Jobs: 1.\nFailing: disk.\nMuted: disk until today at 09:00.\nNext: disk, today at 08:00."
    )
    assert str(rig.home.root) not in reply


def test_words_near_the_new_commands_still_go_to_the_agent():
    assert all(is_command(text, ()) for text in ("/new", "!stop", "!status", "!done"))
    assert not any(is_command(text, ()) for text in ("/news", "/step 2", "/stats", "/dome"))
