import pytest

from gateway_bridge.platforms.dingtalk import DingTalkSender
from tests.gateway_bridge.platforms.conformance import Fault
from tests.gateway_bridge.platforms.dingtalk import SECRET, TOKEN, DingTalk
from tests.gateway_bridge.platforms.outbox import Sender
from tests.gateway_bridge.platforms.wecom import error
from wakeline.common.errors import NotSetUp


@pytest.fixture
def chat(rig):
    with DingTalk(lambda: rig.now.timestamp()) as harness:
        yield harness


@pytest.fixture
def sender(rig, chat):
    return Sender(rig, chat)


def test_a_robot_without_a_secret_is_not_signed_for(chat, sender):
    chat.secret = chat.credentials["DINGTALK_WEBHOOK_SECRET"] = ""
    assert sender.send("a").status == "sent"
    assert chat.requests[0].query == {"access_token": TOKEN}


def test_an_old_signature_in_the_url_is_replaced(chat, sender):
    chat.credentials["DINGTALK_WEBHOOK_URL"] += "&timestamp=1599360473000&sign=old"
    assert sender.send("a").status == "sent"


def test_each_robot_has_its_own_secret(chat, sender):
    url = chat.credentials.pop("DINGTALK_WEBHOOK_URL")
    chat.credentials |= {"DINGTALK_OPS_WEBHOOK_URL": url}
    delivery = sender.send("a", target="dingtalk:ops")
    assert delivery.status == "dead" and "DINGTALK_OPS_WEBHOOK_SECRET" in delivery.reason
    chat.credentials |= {"DINGTALK_OPS_WEBHOOK_SECRET": SECRET}
    assert sender.send("a", target="dingtalk:ops").status == "sent"


def test_a_wrong_secret_and_a_missing_keyword_have_different_fixes(chat, sender):
    chat.secret = "SECanother"
    assert "DINGTALK_WEBHOOK_SECRET" in sender.send("a").reason
    chat.keyword = "报警"
    assert "replace the keywords" in sender.send("a").reason


@pytest.mark.parametrize(
    ("code", "words", "status", "fix"),
    [
        (310000, "ip 192.0.2.1 not in whitelist", "dead", "public address"),
        (400013, "群已被解散", "dead", "another group"),
        (430102, "含有不合适的文本", "dead", "what the job prints"),
        (130101, "send too fast", "pending", "130101"),
        (660026, "sending too many messages per minute", "pending", "660026"),
        ("400102", "机器人已停用", "dead", "switch the robot on"),
    ],
)
def test_errors_are_sorted_by_their_codes(chat, sender, code, words, status, fix):
    chat.answer = lambda request: error(code, words)
    delivery = sender.start("a", "markdown")
    assert (delivery.status, len(chat.requests)) == (status, 1) and fix in delivery.reason


def test_refused_markdown_in_a_burst_does_not_get_the_robot_blocked(chat, sender):
    chat.inject(Fault.RICH_REFUSED)
    for number in range(24):
        sender.start(f"result {number}", "text" if number < 12 else "markdown")
    sender.finish()
    assert (len(chat.seen()), chat.throttled) == (24, 0)


def test_the_limit_counts_the_whole_request(chat, sender):
    text = '"\\' * 8000
    assert sender.send(text).status == "sent"
    assert len(chat.requests) == 2 and "".join(message.text for message in chat.seen()) == text


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_phone_number_pings_nobody(chat, sender, format):
    sender.send("请@13800001111 和 @所有人 查看", format)
    assert [message.pinged for message in chat.seen()] == [False]


def test_the_notification_shows_the_first_line_and_a_table_keeps_its_rows(chat, sender):
    sender.send("# **磁盘** 报告\n\n| a | b |\n|---|---|\n| 1 | 2 |", "markdown")
    assert chat.requests[0].json["markdown"]["title"] == "磁盘 报告"
    assert chat.seen()[0].text == "磁盘 报告\na | b\n1 | 2"


def test_a_retry_has_the_same_id_and_each_part_its_own(chat, sender):
    chat.inject(Fault.SERVER_ERROR)
    sender.send("汉" * 8000)
    first, again, second = (request.json["msgUuid"] for request in chat.requests)
    assert first == again != second


def test_a_conversation_id_from_hermes_says_what_to_write_instead(chat):
    with pytest.raises(NotSetUp, match="dingtalk:default"):
        DingTalkSender(chat.credentials).target("cid6KeBBLoveMJOGXoYKF5x7EeiodoA==")
