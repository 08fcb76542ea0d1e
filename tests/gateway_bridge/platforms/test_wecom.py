"""WeCom, and through it what all group robots share."""

import pytest

from gateway_bridge.platform_kit.robot_text import defused
from gateway_bridge.platforms.wecom import WeComSender
from gateway_bridge.text import JOINER
from tests.gateway_bridge.platforms.conformance import Fault
from tests.gateway_bridge.platforms.outbox import Sender
from tests.gateway_bridge.platforms.standin import Reply
from tests.gateway_bridge.platforms.wecom import KEY, OPS_KEY, WeCom, error
from wakeline.common.errors import BadInput, NotSetUp


@pytest.fixture
def chat(rig):
    with WeCom(lambda: rig.now.timestamp()) as harness:
        yield harness


@pytest.fixture
def sender(rig, chat):
    return Sender(rig, chat)


def test_a_named_robot_gets_its_own_messages_and_redis_never_holds_a_key(chat, sender, rig):
    sender.send("a", target="wecom:ops")
    assert ([message.text for message in chat.groups[OPS_KEY]], chat.seen()) == (["a"], [])
    assert sender.send("b", target="wecom:gone").status == "dead"
    rig.redis.config_set("rdbcompression", "no")
    try:
        stored = b"".join(rig.redis.dump(name) or b"" for name in rig.redis.scan_iter())
    finally:
        rig.redis.config_set("rdbcompression", "yes")
    assert b"wecom:gone" in stored
    assert [secret for secret in chat.secrets if secret.encode() in stored] == []


@pytest.mark.parametrize("form", ["{key}", "{url}", "key={key}", "ops:{key}"])
def test_a_key_in_a_target_is_refused_and_not_repeated(chat, sender, rig, form):
    with pytest.raises(BadInput, match="WECOM_WEBHOOK_URL") as caught:
        sender.start("a", target="wecom:" + form.format(key=KEY, url=chat.hook(KEY)))
    assert not isinstance(caught.value, NotSetUp), "an import would keep it"
    assert KEY[:8] not in str(caught.value)


def test_an_unknown_name_is_refused_with_its_variable_and_the_nearest_name(chat):
    with pytest.raises(NotSetUp, match=r"WECOM_OPPS_WEBHOOK_URL.*'ops'"):
        WeComSender(chat.credentials).target("opps")


def test_no_address_means_the_default_robot_or_the_only_one():
    ops, dev = {"WECOM_OPS_WEBHOOK_URL": OPS_KEY}, {"WECOM_DEV_WEBHOOK_URL": KEY}
    assert WeComSender(ops).target("").chat == "ops"
    assert WeComSender({**ops, "WECOM_WEBHOOK_URL": KEY}).target("").chat == "default"
    with pytest.raises(NotSetUp, match=r"WECOM_HOME_CHANNEL.*dev, ops"):
        WeComSender(ops | dev).target("")


@pytest.mark.parametrize(
    "value",
    ["{url}/cgi-bin/webhook/send", "{url}/robot/send?access_token={key}", "http://[?key={key}", "a b"],
)
def test_a_broken_url_is_named_and_spoils_no_other_robot(chat, value):
    adapter = WeComSender(
        {**chat.credentials, "WECOM_OPS_WEBHOOK_URL": value.format(url=chat.url, key=OPS_KEY)}
    )
    for ask in (adapter.check, lambda: adapter.target("ops")):
        with pytest.raises(BadInput, match="WECOM_OPS_WEBHOOK_URL is not") as caught:
            ask()
        assert OPS_KEY not in str(caught.value)
    assert adapter.target("").chat == "default"


def test_setup_is_offered_the_robots_without_a_request(chat):
    adapter = WeComSender(chat.credentials)
    adapter.check()
    assert [found.address for found in adapter.find_chats()] == ["default", "gone", "ops", "same_group"]
    assert chat.requests == []
    with pytest.raises(NotSetUp, match="WECOM_WEBHOOK_URL"):
        WeComSender({}).check()


def test_the_server_is_that_of_the_url_unless_the_api_url_names_another(chat, sender):
    with WeCom(chat.clock) as other:
        chat.credentials = {"WECOM_WEBHOOK_URL": other.hook(KEY)}
        sender.send("a")
        chat.credentials["WECOM_API_URL"] = f"{chat.url}/"
        sender.send("b")
        assert [[message.text for message in server.seen()] for server in (other, chat)] == [["a"], ["b"]]


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        (Reply(b"<html>Sign in to the network</html>"), "pending", "no `errcode`"),
        (Reply({"errcode": 0}, 503), "pending", "HTTP 503"),
        (error(45033, "api concurrent out of limit"), "pending", "45033"),
        (error(93004, "robot is disabled"), "dead", "switch the robot on"),
        (error(12345, "{new}"), "dead", "12345: {new}"),
        (Reply(b"", 404), "dead", "WECOM_API_URL"),
    ],
)
def test_only_a_zero_code_counts_as_sent(chat, sender, reply, status, words):
    chat.answer = lambda request: reply
    delivery = sender.start("**a**", "markdown")
    assert (delivery.status, len(chat.requests)) == (status, 1) and words in delivery.reason


def test_the_limit_is_in_bytes_and_counts_what_defusing_adds(chat, sender):
    assert [len(sender.parts(text)) for text in ("汉" * 682, "汉" * 683, "<@a>" * 500)] == [1, 2, 2]
    assert sender.send("<@a>" * 500).status == "sent"


def test_a_lost_answer_to_an_upload_is_no_possible_duplicate(chat, sender):
    answer, lost = chat.answer, []

    def lose_one_upload(request):
        if not chat.is_send(request) and not lost:
            return lost.append(request)
        return answer(request)

    chat.answer = lose_one_upload
    delivery = sender.send("line\n" * 6000)
    assert (delivery.status, delivery.possible_duplicate, len(lost), len(chat.seen())) == (
        "sent",
        False,
        1,
        2,
    )


def test_lines_stay_lines_in_paragraphs_and_quotes(chat, sender):
    sender.send("one\ntwo\n\n> three\n> four", "markdown")
    assert chat.seen()[0].text == "one\ntwo\nthree\nfour"


def test_a_style_that_ends_in_chinese_punctuation_shows_no_marks(chat, sender):
    sender.send("**要点：**内容，见**「甲」**处", "markdown")
    assert chat.seen()[0].text.replace(JOINER, "") == "要点：内容，见「甲」处"


def test_a_refused_text_is_not_sent_a_second_time(chat, sender):
    chat.inject(Fault.BAD_TOKEN)
    assert (sender.send("**a**", "markdown").status, len(chat.requests)) == ("dead", 1)


@pytest.mark.parametrize(
    "text", ["<@li>", "< AT id=all>", "请@all看", "@所有人", "x@_all", "@13800001111", "@+86-13800001111"]
)
def test_a_mention_is_defused_once(text):
    assert JOINER in defused(text) and defused(defused(text)) == defused(text)


@pytest.mark.parametrize(
    "text", ["git@example.org", "me@all.example", "pkg@1.2.3", "@allow", "<atom>", "https://example.org/@all"]
)
def test_what_is_no_mention_can_be_copied_unchanged(text):
    assert defused(text) == text
