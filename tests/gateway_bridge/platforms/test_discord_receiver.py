import json
import logging
from threading import Event

import pytest

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platforms.discord import receiver as discord
from gateway_bridge.receiving import cursors as _cursors
from gateway_bridge.receiving import socket as _socket
from tests.gateway_bridge.platforms.discord import CHANNEL, DIRECT, FORBIDDEN, PERSON, THREAD, TOKEN
from tests.gateway_bridge.platforms.discord_and_slack import FakeInbox, Killed, running, send, until
from tests.gateway_bridge.platforms.discord_gateway import ADA, BOT, ITSELF, ROLE, Gateway
from tests.gateway_bridge.platforms.standin import Reply


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.setattr(discord, "_IDENTIFY_SECONDS", 0)
    monkeypatch.setattr(_socket, "_TICK_SECONDS", 0.02)
    with Gateway() as server:
        server.credentials["DISCORD_HOME_CHANNEL"] = CHANNEL
        yield server


@pytest.fixture
def inbox():
    return FakeInbox()


@pytest.fixture
def start(chat, inbox):
    return lambda: running(discord.DiscordReceiver(chat.credentials), inbox)


def lose_session(chat, start):
    chat.session = None
    with start() as run:
        assert run.result(20) is None


def test_what_people_write(chat, inbox, start):
    with start():
        chat.write("plain")
        chat.write(f"<@{BOT}> ask <@{PERSON}>", THREAD, mentions=[ITSELF, ADA])
        chat.write(f"<@&{ROLE}> by role", mention_roles=[ROLE])
        chat.write("<@&9> another role", mention_roles=["9"])
        chat.write("reply", type=19, referenced_message=chat.write("report", author=ITSELF))
        chat.write("reply to nothing", type=19, referenced_message=None)
        chat.write("a bot", author={"id": "5", "username": "other", "bot": True})
        chat.write("a thread's name", type=18)
        chat.dispatch("MESSAGE_UPDATE", chat.history[CHANNEL][0] | {"content": "edited"})
        chat.write("see", DIRECT, attachments=[{"filename": "a.png", "url": "a"}])
        inbox.wait_for("see")
    assert {one.text: (one.chat.chat, one.addressed) for one in inbox.messages} == {
        "plain": (CHANNEL, False),
        "ask @Ada": (THREAD, True),
        "by role": (CHANNEL, True),
        "<@&9> another role": (CHANNEL, False),
        "reply": (CHANNEL, True),
        "reply to nothing": (CHANNEL, False),
        "see": (f"@{PERSON}", True),
    }
    assert {(one.sender, one.sender_name) for one in inbox.messages} == {(PERSON, "Ada")}


def test_an_edit_and_the_answered_message_are_handed_over(chat, inbox, start):
    with start():
        reply = chat.write("why?", type=19, referenced_message=chat.write("report", author=ITSELF))
        chat.dispatch(
            "MESSAGE_UPDATE", reply | {"content": "how?", "edited_timestamp": "2026-01-01T00:00:00Z"}
        )
        until(lambda: any(one.is_edit for one in inbox.handed))
    assert {(one.id, one.text, one.quote.text, one.is_edit) for one in inbox.handed} == {
        (reply["id"], "why?", "report", False),
        (reply["id"], "how?", "report", True),
    }


def test_a_direct_chat_that_is_home_keeps_the_spelling_of_home(chat, inbox, start):
    chat.credentials["DISCORD_HOME_CHANNEL"] = DIRECT
    with start():
        chat.write("a", DIRECT)
        inbox.wait_for("a")
    assert [(one.chat.chat, one.addressed) for one in inbox.messages] == [(DIRECT, True)]


def test_typing_is_repeated(chat, inbox, start):
    with start():
        chat.dispatch("TYPING_START", {"channel_id": CHANNEL, "user_id": BOT})
        chat.dispatch("TYPING_START", {"channel_id": DIRECT, "user_id": PERSON})
        until(lambda: len(inbox.typed) > 1)
    assert set(inbox.typed) == {(f"discord:@{PERSON}", PERSON)}


def test_a_restart_resumes_and_gets_what_the_inbox_did_not(chat, inbox, start):
    inbox.dies_at = "first"
    with start() as run:
        chat.write("first", DIRECT)
        assert isinstance(run.exception(20), Killed)
    chat.write("second", THREAD)
    with start():
        inbox.wait_for("second")
    assert (inbox.texts, chat.identifies, chat.resumes) == (["first", "second"], 1, 1)


def test_history_makes_up_for_a_lost_session_but_not_for_the_time_before_the_first(chat, inbox, start):
    chat.write("old", age=60)
    with start():
        chat.write("heard", DIRECT)
        inbox.wait_for("heard")
    missed = [chat.write(f"missed {number}")["content"] for number in range(120)]
    chat.write("missed directly", DIRECT)
    lose_session(chat, start)
    with start():
        chat.write("live")
        inbox.wait_for("live")
        inbox.wait_for("missed directly")
    assert [one.text for one in inbox.messages if one.chat.chat == CHANNEL] == [*missed, "live"]
    assert [one.text for one in inbox.messages if one.chat.chat == f"@{PERSON}"] == [
        "heard",
        "missed directly",
    ]


def test_a_live_message_does_not_skip_history_that_could_not_be_read(chat, inbox, start):
    chat.history_failures = [Reply({"retry_after": 600}, 429)] * 100
    with start():
        pass
    chat.write("missed")
    lose_session(chat, start)
    with start():
        chat.write("live")
        inbox.wait_for("live")
    chat.history_failures = [Reply(b'[{"id": "cut short')]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_cursors, "_RETRY_SECONDS", 0)
        with start():
            inbox.wait_for("missed")
    assert inbox.texts == ["live", "missed"]


def test_a_channel_that_cannot_be_read_is_logged_and_stops_nothing(chat, inbox, start, caplog):
    chat.credentials["DISCORD_HOME_CHANNEL"] = FORBIDDEN
    with start():
        until(lambda: "View Channel" in caplog.text)
        chat.write("a")
        inbox.wait_for("a")


def test_the_cursors_are_bounded_and_home_stays(chat, inbox, start):
    with start():
        for number in range(1, 121):
            chat.write(str(number), str(number))
        inbox.wait_for("120")
    assert set(json.loads(inbox.saved["chats"])) == {CHANNEL, *map(str, range(21, 121))}


def test_heartbeats_go_on_while_the_inbox_blocks_and_do_not_confirm_the_message(chat, inbox, start):
    chat.heartbeat_ms = 200
    with start() as run:
        inbox.available.clear()
        chat.write("a")
        assert inbox.waiting.wait(20)
        chat.heartbeats.clear()
        until(lambda: len(chat.heartbeats) > 4)
        assert set(chat.heartbeats) == {1}
        inbox.available.set()
        until(lambda: 2 in chat.heartbeats)
    assert (run.result(), inbox.texts) == (None, ["a"])


def test_a_heartbeat_is_sent_when_asked_for(chat, start):
    chat.heartbeat_ms = 10**12
    with start():
        send(chat.connection, {"op": 1, "d": None})
        until(lambda: chat.heartbeats == [1])


def test_a_connection_that_answers_no_heartbeat_is_given_up(chat, start):
    chat.heartbeat_ms, chat.answers_heartbeats = 20, False
    with start() as run, pytest.raises(TryLater, match="heartbeats"):
        run.result(20)


@pytest.mark.parametrize(
    ("end", "identifies"),
    [({"op": 7}, 1), ({"op": 9, "d": True}, 1), ({"op": 9, "d": False}, 2), (4000, 1), (4007, 2), (4009, 2)],
)
def test_ends_of_a_connection(chat, inbox, start, end, identifies):
    with start() as run:
        chat.connection.close(end) if isinstance(end, int) else send(chat.connection, end)
        assert isinstance(run.exception(20), TryLater | None)
    chat.write("between")
    with start():
        inbox.wait_for("between")
    assert chat.identifies == identifies


def test_a_resume_address_that_is_gone_is_replaced(chat, start):
    chat.resume_url = chat.url.replace("http", "ws")  # it speaks no WebSocket
    chat.answer = lambda request, answer=chat.answer: (
        Reply(b"", 503) if request.path == "/" else answer(request)
    )
    with start():
        pass
    with start() as run, pytest.raises(TryLater, match="no WebSocket connection") as caught:
        run.result(20)
    with start():
        assert (chat.identifies, chat.resumes, "127.0.0.1" in str(caught.value)) == (1, 1, False)


def test_a_missing_intent_is_explained_and_no_token_is_logged(chat, start, caplog):
    caplog.set_level(logging.DEBUG, "gateway_bridge")
    caplog.set_level(logging.DEBUG, "websockets.client")
    chat.content_allowed = False
    with start() as run, pytest.raises(Refused, match="Message Content Intent"):
        run.result(20)
    assert TOKEN[:8] not in caplog.text and "> TEXT" not in caplog.text


def test_a_wrong_token_is_named(chat, start):
    chat.credentials["DISCORD_BOT_TOKEN"] = "wrong"
    with start() as run, pytest.raises(Refused, match="DISCORD_BOT_TOKEN"):
        run.result(20)


def test_a_loop_of_reconnects_cannot_use_up_the_days_identifies(chat, inbox):
    class Stop(Event):
        def wait(self, timeout=None):
            pauses.append(timeout)

    pauses, chat.content_allowed, chat.remaining = [], False, 12
    for expected in (Refused, Refused, TryLater):
        with pytest.raises(expected) as caught:
            discord.DiscordReceiver(chat.credentials).run(inbox, Stop())
    assert (chat.identifies, caught.value.after, pauses[0]) == (2, 3600, 0)
    assert pauses[1] > 86_400 / 1000
