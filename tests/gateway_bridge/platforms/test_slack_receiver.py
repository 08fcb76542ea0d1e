import logging

import pytest

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platforms.slack import receiver as slack
from gateway_bridge.receiving import socket as _socket
from tests.gateway_bridge.platforms.discord_and_slack import FakeInbox, Killed, running, send, until
from tests.gateway_bridge.platforms.slack import CHANNEL, DIRECT, PERSON, TOKEN, error
from tests.gateway_bridge.platforms.slack_socket import BOT, SocketMode
from tests.gateway_bridge.platforms.standin import Reply

OTHER = "C0ALERTS01"


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.setattr(_socket, "_TICK_SECONDS", 0.02)
    with SocketMode() as server:
        server.credentials["SLACK_HOME_CHANNEL"] = CHANNEL
        yield server


@pytest.fixture
def inbox():
    return FakeInbox()


@pytest.fixture
def start(chat, inbox):
    return lambda: running(slack.SlackReceiver(chat.credentials), inbox)


def command(name, text, trigger="1.2.a"):
    return {"command": name, "text": text, "trigger_id": trigger, "channel_id": OTHER, "user_id": PERSON}


def test_what_people_write(chat, inbox, start):
    with start():
        plain = chat.write("plain")
        chat.write(f"<@{BOT}> hello")
        chat.write("aside", thread=plain)
        report = chat.write("report", user=BOT, bot_id="B1")
        chat.write("why?", thread=report)
        chat.write("a bot", user="U0OTHERBOT", bot_id="B2")
        chat.write("has joined", subtype="channel_join")
        edit = plain | {
            "type": "app_mention",
            "channel": CHANNEL,
            "text": "edited",
            "edited": {"user": PERSON},
        }
        chat.push("events_api", {"event": edit})
        chat.push("events_api", {"event": {"type": "reaction_added"}})
        chat.write("see", DIRECT, subtype="file_share", files=[{"id": "F1", "name": "a.png"}])
        until(lambda: not chat.unacknowledged)
    assert [(one.text, str(one.chat), one.addressed) for one in inbox.messages] == [
        ("plain", f"slack:{CHANNEL}", False),
        ("hello", f"slack:{CHANNEL}", True),
        ("aside", f"slack:{CHANNEL}:{plain['ts']}", False),
        ("why?", f"slack:{CHANNEL}:{report['ts']}", True),
        ("see", f"slack:{PERSON}", True),
    ]
    assert {(one.sender, one.sender_name) for one in inbox.messages} == {(PERSON, "Ada")}


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("a &lt;b&gt; &amp;&amp; &amp;lt; &copy;", "a <b> && &lt; &copy;"),
        ("<https://a.org/?b=1&amp;c=2>", "https://a.org/?b=1&c=2"),
        ("<https://a.org|the docs>", "the docs (https://a.org)"),
        ("ping <http://a.org|a.org> <mailto:a@b.org|a@b.org>", "ping a.org a@b.org"),
        ("<#C1|ops> <#C2|> <@U1> <!here> <!subteam^S1|@ops>", "#ops #C2 @Ada @here @ops"),
    ],
)
def test_markup_becomes_what_was_typed(markup, text):
    assert slack._plain(markup, {"U1": "Ada"}.get) == text


def test_home_keeps_its_spelling_and_names_are_optional(chat, inbox, start):
    chat.credentials["SLACK_HOME_CHANNEL"] = "#general"
    chat.users_info = lambda fields: error("missing_scope", needed="users:read")
    with start():
        chat.write("a")
        inbox.wait_for("a")
    assert [(str(one.chat), one.sender_name) for one in inbox.messages] == [("slack:#general", PERSON)]


def test_an_edit_and_the_threads_first_message_are_handed_over(chat, inbox, start):
    with start():
        reply = chat.write("why?", thread=chat.write("report", user=BOT, bot_id="B1"))
        changed = {"type": "message", "subtype": "message_changed", "hidden": True, "channel": CHANNEL}
        for now in (reply | {"attachments": [{}]}, reply | {"text": "how?", "edited": {"user": PERSON}}):
            chat.push("events_api", {"event": changed | {"message": now, "previous_message": reply}})
        until(lambda: not chat.unacknowledged)
    assert {(one.text, one.quote.text, one.is_edit) for one in inbox.handed} == {
        ("why?", "report", False),
        ("how?", "report", True),
    }


def test_slash_commands(chat, inbox, start):
    with start():
        chat.push("slash_commands", command("/pulse", "add in 2h a &amp; b"))
        chat.push("slash_commands", command("/cron", "", "1.2.b"))
        chat.push("slash_commands", command("/other", "", "1.2.c"))
        until(lambda: not chat.unacknowledged)
    assert [(one.text, one.chat.chat, one.sender, one.addressed) for one in inbox.messages] == [
        ("/pulse add in 2h a & b", OTHER, PERSON, True),
        ("/cron", OTHER, PERSON, True),
        ("/other", OTHER, PERSON, True),
    ]


def test_what_the_inbox_did_not_get_is_not_acknowledged(chat, inbox, start):
    inbox.dies_at = "first"
    with start() as run:
        chat.write("first", DIRECT)
        assert isinstance(run.exception(20), Killed)
    until(lambda: chat.connection is None)
    with start():
        chat.retry()
        until(lambda: not chat.unacknowledged)
    assert inbox.texts == ["first"]


def test_a_socket_that_closes_while_the_inbox_blocks_loses_nothing(chat, inbox, start):
    with start() as run:
        inbox.available.clear()
        chat.write("a", OTHER)
        chat.push("slash_commands", command("/pulse", "list"))
        assert inbox.waiting.wait(20)
        chat.connection.close(1011)
        inbox.available.set()
        assert isinstance(run.exception(20), TryLater)
    assert inbox.texts == ["a", "/pulse list"]


def test_history_makes_up_for_a_restart_but_not_for_the_time_before_the_first(chat, inbox, start):
    report = chat.write("report", user=BOT, bot_id="B1", age=60)
    chat.write("old", age=50)
    chat.write("old reply", thread=report, age=40)
    with start():
        known = chat.write("heard", DIRECT)
        chat.write("heard in a thread", DIRECT, known)
        inbox.wait_for("heard in a thread")
    missed = [chat.write(f"missed {number}") for number in range(120)]
    chat.write("under a new message", thread=missed[0])
    chat.write("under the report", thread=report)
    chat.write("in the known thread", DIRECT, known)
    with start():
        chat.write("live")
        for text in ("live", "under a new message", "under the report", "in the known thread"):
            inbox.wait_for(text)
    in_channel = [one.text for one in inbox.messages if str(one.chat) == f"slack:{CHANNEL}"]
    assert in_channel == [*(message["text"] for message in missed), "live"]
    assert len(inbox.texts) == 126


def test_a_live_reply_does_not_skip_history_that_could_not_be_read(chat, inbox, start):
    report = chat.write("report", user=BOT, bot_id="B1", age=60)
    chat.history_failures = [Reply({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": 600})] * 100
    with start():
        pass
    chat.write("missed")
    chat.write("missed reply", thread=report)
    with start():
        chat.write("live", thread=report)
        inbox.wait_for("live")
    chat.history_failures = []
    with start():
        inbox.wait_for("missed")
        inbox.wait_for("missed reply")
    assert len(inbox.texts) == 3


def test_history_that_the_inbox_may_have_forgotten_is_not_handed_over(chat, inbox, start):
    inbox.saved["chats"] = f'{{"{CHANNEL}": 1}}'
    chat.write("answered long ago", age=31 * 86_400)
    chat.write("missed", age=86_400)
    with start():
        inbox.wait_for("missed")
    assert inbox.texts == ["missed"]


def test_a_missing_history_scope_is_logged_and_stops_nothing(chat, inbox, start, caplog):
    caplog.set_level(logging.DEBUG, "gateway_bridge")
    chat.history_failures = [error("missing_scope", needed="channels:history")]
    with start():
        chat.write("a")
        inbox.wait_for("a")
    assert "channels:history" in caplog.text and "T1cket" not in caplog.text


def test_disconnects(chat, start):
    with start() as run:
        send(chat.connection, {"type": "disconnect", "reason": "refresh_requested"})
        assert run.result(20) is None
    with start() as run, pytest.raises(Refused, match="Socket Mode is off"):
        send(chat.connection, {"type": "disconnect", "reason": "link_disabled"})
        run.result(20)


@pytest.mark.parametrize(
    ("variable", "token"),
    [("SLACK_APP_TOKEN", "xapp-no"), ("SLACK_APP_TOKEN", TOKEN), ("SLACK_BOT_TOKEN", "xoxb-no")],
)
def test_the_token_that_is_wrong_is_named(chat, start, variable, token):
    chat.credentials[variable] = token
    with start() as run, pytest.raises(Refused, match=variable) as caught:
        run.result(20)
    assert token not in str(caught.value)
