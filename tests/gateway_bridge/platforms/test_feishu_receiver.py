"""Receiving from Feishu's stand-in."""

import time
from contextlib import contextmanager
from threading import Event

import pytest

from gateway_bridge.platform import OutgoingPart, Part, Refused, TryLater
from gateway_bridge.platforms.feishu.frame import Frame
from gateway_bridge.platforms.feishu.receiver import FeishuReceiver
from gateway_bridge.platforms.feishu.sender import FeishuSender
from tests.gateway_bridge.platforms.feishu import APP_ID, CHAT, DIRECT, error
from tests.gateway_bridge.platforms.feishu_events import BOT, PERSON, SERVICE, ListeningApp
from tests.gateway_bridge.platforms.matrix_inbox import FakeInbox, Killed, receiving
from tests.support.waiting import until
from wakeline.common.errors import NotSetUp
from wakeline.model.messages import Content

# As the protobuf classes of lark-oapi 1.7.5 write it.
SDK_FRAME = bytes.fromhex(
    "08ac02108080808080808080800118f681801020012a0d0a047479706512056576656e7442027b7d4a036c6f67"
)


@pytest.fixture
def app():
    with ListeningApp(time.time) as server:
        yield server


@pytest.fixture
def inbox():
    return FakeInbox()


@contextmanager
def running(app, inbox):
    with receiving(FeishuReceiver(app.credentials), inbox) as run:
        yield run
    until(lambda: app.socket is None, 20)


def test_a_frame_is_read_and_written_as_the_sdk_does():
    frame = Frame({"type": "event"}, b"{}", {1: 300, 2: 2**63, 3: SERVICE, 4: 1, 9: b"log"})
    assert (Frame.decode(SDK_FRAME), frame.encode()) == (frame, SDK_FRAME)
    with pytest.raises(ValueError, match="cut short"):
        Frame.decode(SDK_FRAME[:-1])


def test_a_direct_message_in_pieces_is_acknowledged_and_can_be_answered(app, inbox):
    with running(app, inbox):
        name = app.say("部署" * 200, pieces=7)
        until(lambda: not app.unacknowledged, 20)
    (incoming,) = inbox.handed
    assert (incoming.id, incoming.sender, incoming.text, incoming.addressed) == (
        name,
        PERSON,
        "部署" * 200,
        True,
    )
    adapter = FeishuSender(app.credentials)
    assert adapter.target(incoming.chat.chat) == incoming.chat
    content = Content(id="a" * 24, target=incoming.chat, text="done", format="text", status="succeeded")
    adapter.send(OutgoingPart(Part("done"), content.id, content))
    assert [seen.text for seen in app.places[DIRECT]] == ["done"]


def test_history_is_skipped_at_first_and_nothing_is_lost_later(app, inbox):
    old = {"create_time": str(int(time.time() - 60) * 1000)}
    root = app.say("old", CHAT, thread_id="omt_1", **old)
    with running(app, inbox) as run:
        app.say("old, and pushed again", **old)
        app.say("in a thread", CHAT, thread_id="omt_1", root_id=root)
        inbox.dies_at = "unstored"
        unstored = app.say("unstored")
        assert isinstance(run.exception(20), Killed)
    assert list(app.unacknowledged) == [unstored]

    missed = [f"missed {number}" for number in range(60)]
    for text in missed:
        app.say(text)
    app.say("recalled", deleted=True)
    app.say("the bot's own", sender=APP_ID)
    app.groups.append({"chat_id": "oc_new"})
    app.say("@_user_1 in a new group", "oc_new", mentions=[APP_ID])
    app.say("in it again", CHAT, thread_id="omt_1", root_id=root)
    with running(app, inbox):
        assert str(inbox.wait_for("in it again").chat) == f"feishu:{CHAT}:{root}"
    assert inbox.texts == ["in a thread", "unstored", *missed, "in a new group", "in it again"]
    assert all(incoming.addressed for incoming in inbox.messages[1:-1])


def test_history_that_is_busy_is_read_later_and_holds_up_nothing(app, inbox):
    app.ping_seconds = 0.3
    with running(app, inbox):
        pass
    app.say("missed", CHAT)
    app.history_fault, saved = error(230020, "frequency limit"), inbox.saved.get("heard")
    with running(app, inbox):
        app.say("live")
        inbox.wait_for("live")
        polls = inbox.polls
        until(lambda: inbox.polls > polls, 20)
        assert inbox.saved.get("heard") == saved
        app.history_fault = None
        inbox.wait_for("missed")
        until(lambda: inbox.saved.get("heard") != saved, 20)


def test_history_that_is_forbidden_names_the_scope(app, inbox, caplog):
    app.history_fault = error(230027, "Lack of necessary permissions")
    for text in ("first", "second"):
        with running(app, inbox):
            app.say(text)
            inbox.wait_for(text)
    assert caplog.text.count("im:message.group_msg") == 1


def test_what_is_addressed_in_a_group_and_how_it_reads(app, inbox):
    report = app.say("report", CHAT, sender=APP_ID)
    line = [{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": " see "}, {"tag": "img"}]
    post = {"title": "", "content": [line, [{"tag": "a", "text": "log", "href": "http://a.test"}]]}
    cases = [
        ("@_user_1 hello", {"mentions": ["ou_other"]}, ("@李 hello", False)),
        ("@_user_1 /pulse", {"mentions": [BOT]}, ("/pulse", True)),
        ("why?", {"parent_id": report, "root_id": report}, ("why?", True)),
        ("what?", {"parent_id": "om_gone", "root_id": "om_gone"}, ("what?", False)),
        (post, {"kind": "post", "mentions": [BOT]}, ("see \nlog (http://a.test)", True)),
        ({"file_name": "a.log"}, {"kind": "file"}, ("", False)),
        ({}, {"kind": "merge_forward"}, ("[forwarded messages]", False)),
        ("another bot", {"sender": "cli_other"}, None),
    ]
    with running(app, inbox):
        app.push("read", {"header": {"event_type": "im.message.message_read_v1"}})
        app.push("odd", {"header": {"event_type": "im.message.receive_v1"}, "event": {}})
        for content, fields, _ in cases:
            app.say(content, CHAT, **fields)
        until(lambda: not app.unacknowledged, 20)
    assert [(each.text, each.addressed) for each in inbox.messages] == [want for *_, want in cases if want]
    assert [file.name for each in inbox.messages for file in each.files] == ["photo.jpg", "a.log"]
    assert [each.text for each in inbox.messages if each.problem] == ["[forwarded messages]"]
    assert inbox.messages[2].quote.text == "report"
    assert {str(each.chat) for each in inbox.messages} == {f"feishu:{CHAT}"}


def test_a_connection_that_closes_or_falls_silent_ends_the_run(app, inbox):
    with running(app, inbox) as run, pytest.raises(TryLater, match="closed"):
        until(lambda: inbox.polls > 1, 20)
        app.socket.close()
        run.result(20)
    app.answers_pings, app.ping_seconds = False, 0.1
    with pytest.raises(TryLater, match="pings"):
        FeishuReceiver(app.credentials).run(inbox, Event())


def test_refusals_name_their_fix(app, inbox):
    app.refusal = {"Handshake-Status": "514", "Handshake-Msg": "limit", "Handshake-Autherrcode": "1000040350"}
    with pytest.raises(Refused, match="FEISHU_RECEIVE=false"):
        FeishuReceiver(app.credentials).run(inbox, Event())
    with pytest.raises(Refused, match="FEISHU_APP_SECRET"):
        FeishuReceiver(app.credentials | {"FEISHU_APP_SECRET": "wrong"}).run(inbox, Event())
    with pytest.raises(NotSetUp, match="FEISHU_APP_ID"):
        FeishuReceiver({"FEISHU_API_URL": app.url, "FEISHU_WEBHOOK_URL": "key"}).run(inbox, Event())
