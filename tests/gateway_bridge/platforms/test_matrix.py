"""What is particular to Matrix, against a real Synapse."""

import secrets

import pytest

from gateway_bridge.platform import OutgoingPart, Rate, Refused, TryLater
from gateway_bridge.platforms.matrix.sender import MatrixSender
from tests.gateway_bridge.platforms.conformance import once_per_process
from tests.gateway_bridge.platforms.matrix import Room
from tests.gateway_bridge.platforms.outbox import Sender
from tests.support.synapse import Synapse
from tests.support.waiting import until
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.model.messages import Content, digest
from wakeline.model.targets import Target

OFFLINE = {"MATRIX_HOMESERVER": "http://127.0.0.1:1", "MATRIX_ACCESS_TOKEN": "unused"}
ENCRYPTED = [{"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}]
HASH = "Ab-_" * 10 + "xyz"


@pytest.fixture
def synapse():
    return once_per_process(Synapse)


def send(credentials, address, text="a", format="text"):
    adapter = MatrixSender(credentials)
    target = adapter.target(address)
    content = Content(id=secrets.token_hex(12), target=target, text=text, format=format, status="succeeded")
    for index, part in enumerate(adapter.parts(content)):
        adapter.send(OutgoingPart(part, digest(content.id, index), content))


@pytest.mark.parametrize("thread", ["", f"${HASH}", "$old:example.org:8448"])
@pytest.mark.parametrize(
    "room", ["!a:example.org", "!a:example.org:8448", "!a:[::1]:8448", f"!{HASH}", "#报告:example.org"]
)
def test_a_room_is_told_from_its_thread(room, thread):
    assert MatrixSender(OFFLINE).target(f"{room}:{thread}".rstrip(":")) == Target("matrix", room, thread)


@pytest.mark.parametrize(
    "address", ["room", "!short", "#alias", "@me:example.org", "!a:example.org:", "!a:b:c"]
)
def test_what_is_no_room_is_refused(address):
    with pytest.raises(BadInput, match="is not a Matrix room"):
        MatrixSender(OFFLINE).target(address)


@pytest.mark.parametrize(
    ("credentials", "address", "variable"),
    [
        (OFFLINE, "", "MATRIX_HOME_CHANNEL"),
        ({"MATRIX_ACCESS_TOKEN": "unused"}, "!a:b", "MATRIX_HOMESERVER"),
        ({**OFFLINE, "MATRIX_MESSAGES_PER_MINUTE": "-1"}, "!a:b", "MATRIX_MESSAGES_PER_MINUTE"),
    ],
)
def test_a_missing_or_wrong_setting_is_named(credentials, address, variable):
    with pytest.raises(NotSetUp, match=variable):
        MatrixSender(credentials).target(address)


@pytest.mark.parametrize(("value", "rates"), [("480", [Rate(8, 1)]), ("0", [])])
def test_the_pace_can_be_set(value, rates):
    assert MatrixSender({**OFFLINE, "MATRIX_MESSAGES_PER_MINUTE": value}).rates(Target("matrix")) == rates


def test_check_names_the_bot_or_the_bad_token(synapse):
    assert MatrixSender(synapse.credentials()).check() == synapse.bot.id
    with pytest.raises(Refused, match=r"M_UNKNOWN_TOKEN.*MATRIX_ACCESS_TOKEN"):
        MatrixSender({**synapse.credentials(), "MATRIX_ACCESS_TOKEN": "wrong"}).check()


def test_a_404_that_is_not_the_homeservers_may_pass(synapse):
    with pytest.raises(TryLater, match="MATRIX_HOMESERVER"):
        send({**synapse.credentials(), "MATRIX_HOMESERVER": f"{synapse.url}/elsewhere"}, "!a:b")


def test_each_look_for_chats_finds_the_newest_invitations(synapse):
    bot = synapse.register()
    adapter = MatrixSender(synapse.credentials(bot))
    assert adapter.find_chats() == []
    joined = synapse.room(invite=[bot.id], name="Reports")
    send(synapse.credentials(bot), joined)
    invited = synapse.room(invite=[bot.id], name="Private", initial_state=ENCRYPTED)
    labels = {chat.address: chat.label for chat in adapter.find_chats()}
    assert labels == {joined: "Reports", invited: "Private, which is encrypted"}


def test_an_encrypted_room_gets_plain_text_only_if_that_is_allowed(synapse):
    room = synapse.room(initial_state=ENCRYPTED)
    with pytest.raises(Refused, match=r"is encrypted.*MATRIX_ALLOW_UNENCRYPTED"):
        send(synapse.credentials(), room, "secret")
    send({**synapse.credentials(), "MATRIX_ALLOW_UNENCRYPTED": "true"}, room, "open")
    assert [event["content"]["body"] for event in synapse.messages(room)] == ["open"]


def test_a_kicked_bot_stays_out_of_a_public_room_until_it_is_invited(synapse):
    room, bot = synapse.room(preset="public_chat"), {"user_id": synapse.bot.id}
    send(synapse.credentials(), room, "first")
    synapse.call("POST", "rooms", room, "kick", json=bot)
    with pytest.raises(Refused, match="Invite the bot"):
        send(synapse.credentials(), room, "second")
    synapse.call("POST", "rooms", room, "invite", json=bot)
    send(synapse.credentials(), room, "third")
    assert [event["content"]["body"] for event in synapse.messages(room)] == ["first", "third"]


def test_a_thread_that_does_not_exist_is_refused(synapse):
    room = synapse.room()
    with pytest.raises(Refused, match="unknown event"):
        send(synapse.credentials(), f"{room}:${HASH}", "**a**", "markdown")
    assert synapse.messages(room) == []


def test_text_that_grows_as_html_and_json_stays_within_an_event(synapse):
    room = synapse.room()
    send(synapse.credentials(), room, '"&😀 ' * 5900, "markdown")
    contents = [event["content"] for event in synapse.messages(room)]
    assert len(contents) > 1
    assert sum(content["formatted_body"].count("&amp;😀") for content in contents) == 5900


def test_a_message_notifies_and_only_a_real_mention_highlights(synapse):
    room = synapse.room(power_level_content_override={"notifications": {"room": 0}})
    send(synapse.credentials(), room, f"@room {synapse.owner.id}")
    ping = {"msgtype": "m.text", "body": "control", "m.mentions": {"room": True}}
    synapse.call("PUT", "rooms", room, "send", "m.room.message", "1", account=synapse.bot, json=ping)
    assert [event["content"] for event in until(lambda: synapse.highlights(room))] == [ping]
    notified = synapse.call("GET", "notifications")["notifications"]
    assert [entry["room_id"] for entry in notified].count(room) == 2


@pytest.mark.slow
def test_with_no_pace_set_a_strict_servers_limit_is_met_once(rig):
    with Room(lambda: rig.now.timestamp()) as room:
        del room.credentials["MATRIX_MESSAGES_PER_MINUTE"]
        sender = Sender(rig, room)
        for number in range(45):
            sender.start(f"result {number}")
        sender.finish()
        assert (len(room.seen()), room.throttled) == (45, 1)
