"""Receiving from a real Synapse."""

from threading import Event

import pytest

from gateway_bridge.platform import Refused
from gateway_bridge.platforms.matrix.receiver import MatrixReceiver
from tests.gateway_bridge.platforms.conformance import once_per_process
from tests.gateway_bridge.platforms.matrix_inbox import FakeInbox, Killed, receiving
from tests.support.synapse import Synapse
from tests.support.waiting import until
from wakeline.model.targets import Target


class Scene:
    """A bot of its own, so that no other test's rooms reach it."""

    def __init__(self):
        self.server, self.inbox = once_per_process(Synapse), FakeInbox()
        self.bot = self.server.register()

    def room(self, *others):
        room = self.server.room(invite=[account.id for account in (self.bot, *others)])
        for account in (self.bot, *others):
            self.server.join(room, account)
        return room

    def receiver(self):
        allowed = {"MATRIX_ALLOWED_USERS": f"@one:example.org, @other:example.org {self.server.owner.id}"}
        return MatrixReceiver(self.server.credentials(self.bot) | allowed)

    def running(self):
        return receiving(self.receiver(), self.inbox)


@pytest.fixture
def scene():
    return Scene()


@pytest.mark.slow
def test_history_is_skipped_at_first_and_nothing_is_lost_later(scene):
    server, room = scene.server, scene.room()
    server.say(room, "old")
    with scene.running():
        event = server.say(room, "first")
        first = scene.inbox.wait_for("first")
    assert (first.id, first.chat, first.sender) == (event, Target("matrix", room), server.owner.id)
    assert first.addressed

    missed = [f"missed {number}" for number in range(55)]  # more than one sync holds
    for text in missed:
        server.say(room, text)
    scene.inbox.dies_at = missed[2]
    with pytest.raises(Killed):
        scene.receiver().run(scene.inbox, Event())
    with scene.running():
        scene.inbox.wait_for(missed[-1])
    assert scene.inbox.texts == ["first", *missed]


def test_a_batch_of_over_a_megabyte_is_read(scene):
    room = scene.room()
    with scene.running():
        pass
    for prepared in "abcdefghijklmnopqrst":
        scene.server.say(room, prepared * 60_000)
    with scene.running():
        until(lambda: len(scene.inbox.messages) == 20, 20)


@pytest.mark.slow
def test_only_an_allowed_invitation_is_accepted_and_read_from_then_on(scene, caplog):
    server, stranger = scene.server, scene.server.register()
    theirs = server.call("POST", "createRoom", account=stranger, json={"invite": [scene.bot.id]})["room_id"]
    room = server.room(invite=[])
    server.say(room, "before")
    server.call("POST", "rooms", room, "invite", json={"user_id": scene.bot.id})
    waiting = [f"waiting {number}" for number in range(52)]
    for text in waiting:
        server.say(room, text)
    with scene.running():
        scene.inbox.wait_for(waiting[-1])
        server.say(server.room(invite=[scene.bot.id]), "in a later room")
        scene.inbox.wait_for("in a later room")
    assert scene.inbox.texts == [*waiting, "in a later room"]
    assert server.members(theirs, stranger) == {stranger.id}
    assert stranger.id in caplog.text and "MATRIX_ALLOWED_USERS" in caplog.text


def test_what_is_addressed_in_a_group_and_how_it_reads(scene, caplog):
    server, bot = scene.server, scene.bot
    room = scene.room(server.register())
    report, remark = server.say(room, "report", bot), server.say(room, "remark")

    def reply(event):
        return {"m.relates_to": {"m.in_reply_to": {"event_id": event}}}

    pill = {"formatted_body": f'<a href="https://matrix.to/#/{bot.id}">Wake Line</a>: /pulse'}
    name = bot.id[1:].partition(":")[0]
    cases = [
        ("chatter", {}, ("chatter", False)),
        ("Wake Line: /pulse", pill, ("/pulse", True)),
        (f"{name}: hello", {"m.mentions": {"user_ids": [bot.id]}}, ("hello", True)),
        (f"{bot.id} by id", {}, ("by id", True)),
        (f"> <{bot.id}> report\n> more\n\nwhy?", reply(report), ("why?", True)),
        (f"> <{server.owner.id}> ask {bot.id}\n\nno", reply(remark), ("no", False)),
        ("> my own quote\n\nyes", reply("$gone"), ("> my own quote\n\nyes", False)),
        ("a.png", {"msgtype": "m.image", "url": "mxc://a.test/b"}, ("", False)),
        ("look", {"msgtype": "m.file", "filename": "a.log", "url": "mxc://../config"}, ("look", False)),
        ("Zoo", {"msgtype": "m.location", "geo_uri": "geo:52.5,13.3"}, ("[location: 52.5,13.3] Zoo", False)),
        ("notice", {"msgtype": "m.notice"}, None),
        ("* edit", {"m.relates_to": {"rel_type": "m.replace", "event_id": remark}}, ("* edit", False)),
        ("malformed", {"formatted_body": [1]}, ("[a message of another kind]", False)),
    ]
    with scene.running():
        server.say(room, "its own", bot)
        for text, content, _ in cases:
            server.say(room, text, content=content)
        for _ in range(2):
            server.say(room, "", content={"algorithm": "m.megolm.v1.aes-sha2"}, kind="m.room.encrypted")
        server.say(room, "last", content={"m.relates_to": {"rel_type": "m.thread", "event_id": report}})
        last = scene.inbox.wait_for("last")
    received = [(incoming.text, incoming.addressed) for incoming in scene.inbox.messages[:-1]]
    assert received == [expected for *_, expected in cases if expected]
    assert (last.chat, last.addressed) == (Target("matrix", room, report), True)
    assert caplog.text.count("encryption turned off") == 1
    assert str(server.messages(room)).count("encryption turned off") == 1
    assert [file.name for each in scene.inbox.messages for file in each.files] == ["a.png"]
    assert [each.text for each in scene.inbox.messages if each.problem] == [
        "look",
        "[a message of another kind]",
    ]
    assert [each.id for each in scene.inbox.messages if each.is_edit] == [remark]
    assert last.quote.text == "report"


def test_a_room_of_two_stops_being_direct_when_a_third_joins(scene):
    server, room, third = scene.server, scene.room(), scene.server.register()
    with scene.running():
        server.say(room, "two")
        assert scene.inbox.wait_for("two").addressed
        server.call("POST", "rooms", room, "invite", json={"user_id": third.id})
        server.join(room, third)
        server.say(room, "three")
        assert not scene.inbox.wait_for("three").addressed


def test_typing_is_repeated_until_it_stops_even_if_it_began_before_a_restart(scene):
    server, room, inbox = scene.server, scene.room(), scene.inbox
    with scene.running():
        server.start_typing(room)
        until(lambda: inbox.typed, 20)
    inbox.typed.clear()
    with scene.running():
        until(lambda: len(inbox.typed) >= 3, 20)
        assert set(inbox.typed) == {(Target("matrix", room), server.owner.id)}
        server.stop_typing(room)
        counts = []
        for text in "abcd":
            server.say(room, text)
            inbox.wait_for(text)
            counts.append(len(inbox.typed))
    assert counts[1] == counts[3]


def test_a_bad_token_names_its_variable(scene):
    receiver = MatrixReceiver(scene.server.credentials() | {"MATRIX_ACCESS_TOKEN": "syt_revoked"})
    with pytest.raises(Refused, match="MATRIX_ACCESS_TOKEN"):
        receiver.run(scene.inbox, Event())
