import json

import pytest

from gateway_bridge.platform import FoundChat, OutgoingPart, Part, Refused
from gateway_bridge.platforms.slack.sender import SlackSender
from tests.gateway_bridge.platforms.outbox import Sender
from tests.gateway_bridge.platforms.slack import CHANNEL, DIRECT, PERSON, THREAD, UNJOINED, Slack
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.model.messages import Content
from wakeline.operations import outbox

LONG = "a long log\n" * 3000


@pytest.fixture
def chat(rig):
    with Slack(lambda: rig.now.timestamp()) as server:
        yield server


@pytest.fixture
def sender(rig, chat):
    return Sender(rig, chat)


@pytest.mark.parametrize(
    ("address", "target"),
    [
        ("Ops-Alerts", "slack:#ops-alerts"),
        ("C012:p1712345678123456", "slack:C012:1712345678.123456"),
        ("https://a.slack.com/archives/C012/p1712345678123456", "slack:C012:1712345678.123456"),
        (
            "https://a.slack.com/archives/C012/p1799999999000000?thread_ts=1712345678.123456&cid=C012",
            "slack:C012:1712345678.123456",
        ),
    ],
)
def test_spellings(address, target):
    assert str(SlackSender({}).target(address)) == target


@pytest.mark.parametrize(
    "address", ["#", "C012:", "C012:1712345678.12", "https://hooks.slack.com/services/T1/B1/S3cretS3cret"]
)
def test_an_address_that_cannot_work_is_refused(address):
    with pytest.raises(BadInput, match="not a Slack channel") as caught:
        SlackSender({}).target(address)
    assert "S3cret" not in str(caught.value)


def test_no_address_names_the_home_channel():
    with pytest.raises(NotSetUp, match="SLACK_HOME_CHANNEL"):
        SlackSender({}).target("")


def test_a_thread_gets_the_text_and_the_file(chat, sender):
    sender.send(LONG, target=f"slack:{CHANNEL}:{THREAD}")
    assert ([message.file_name for message in chat.seen(thread=THREAD)], chat.seen()) == (
        [None, "job0.txt"],
        [],
    )


def test_a_thread_that_is_not_there_is_dead_and_nothing_stays_in_the_channel(chat, sender):
    delivery = sender.send("a", target=f"slack:{CHANNEL}:1700000000.000001")
    assert (delivery.status, chat.seen()) == ("dead", []) and "no thread" in delivery.reason


def test_a_channel_without_the_bot_says_how_to_invite_it(sender):
    assert "/invite" in sender.send("a", target=f"slack:{UNJOINED}").reason


@pytest.mark.parametrize(("address", "channel"), [("#general", CHANNEL), (PERSON, DIRECT)])
def test_a_bridge_that_did_not_send_the_start_finds_the_channel_for_the_file(chat, address, channel):
    adapter = SlackSender(chat.credentials)
    content = Content(id="1", target=adapter.target(address), text=LONG, status="succeeded")
    adapter.send(OutgoingPart(Part(LONG, "log.txt"), "1", content))
    assert [message.text for message in chat.seen(channel)] == [LONG]


def test_a_missing_scope_is_named_and_a_retry_sends_only_the_file(chat, sender, rig):
    chat.scopes.remove("files:write")
    delivery = sender.send(LONG)
    assert delivery.status == "dead" and "files:write" in delivery.reason
    chat.scopes.add("files:write")
    outbox.retry_message(rig.context, delivery.message_id)
    rig.bridge(after=5)
    assert [message.file_name for message in chat.seen()] == [None, "job0.txt"]


def test_a_failed_upload_is_tried_again_and_is_no_duplicate(chat, sender, rig):
    chat.upload_status = 500
    sender.start(LONG)
    rig.bridge(after=2)
    chat.upload_status = 200
    delivery = sender.finish()
    assert (delivery.status, delivery.possible_duplicate, len(chat.seen())) == ("sent", False, 2)
    assert sender.reasons[0] == "HTTP 500 for the upload"


def test_many_headings_stay_within_the_limit_on_blocks(chat, sender):
    sender.send("# a\n\nb\n\n" * 60, "markdown")
    assert len(chat.seen()) > 1 and all(message.rich for message in chat.seen())


def test_urls_stay_whole_and_are_not_unfurled(chat, sender):
    sender.send("see https://a.org/~x/@y and https://a.org/a_b.", "markdown")
    form = chat.requests[0].form
    text = json.loads(form["blocks"])[0]["text"]
    assert "](https://a.org/~x/@y) and https://a.org/a_b." in text
    assert form["unfurl_links"] == form["unfurl_media"] == "false"


def test_bold_works_next_to_chinese_punctuation(chat, sender):
    sender.send("**要点：**正文", "markdown")
    assert chat.seen()[0].text.replace("\u2060", "").strip() == "要点：正文"


def test_check_and_find_chats(chat):
    adapter = SlackSender(chat.credentials)
    assert adapter.check() == "wakeline in Home"
    assert adapter.find_chats() == [FoundChat("C0ALERTS01", "#alerts"), FoundChat(CHANNEL, "#general")]


def test_a_wrong_server_address_is_named(chat):
    with pytest.raises(Refused, match="SLACK_API_URL"):
        SlackSender(chat.credentials | {"SLACK_API_URL": chat.url}).check()
