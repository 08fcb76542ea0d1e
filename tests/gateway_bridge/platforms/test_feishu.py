from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway_bridge.platform import Refused
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.feishu.sender import FeishuSender
from tests.gateway_bridge.platforms.conformance import Fault
from tests.gateway_bridge.platforms.feishu import CHAT, ROOT, THREAD, TOKEN, App, CustomBot, error
from tests.gateway_bridge.platforms.outbox import Sender
from tests.gateway_bridge.platforms.standin import Reply
from wakeline.common.errors import BadInput, NotSetUp


@pytest.fixture
def chat(request, rig):
    with getattr(request, "param", App)(lambda: rig.now.timestamp()) as harness:
        yield harness


@pytest.fixture
def sender(rig, chat):
    return Sender(rig, chat)


CUSTOM_BOT = pytest.mark.parametrize("chat", [CustomBot], indirect=True)
BOTH = pytest.mark.parametrize("chat", [App, CustomBot], indirect=True)


@pytest.mark.parametrize(
    ("address", "place"),
    [
        ("ou_7d8a6e6d", "ou_7d8a6e6d"),
        ("on_94a1ee55", "on_94a1ee55"),
        ("user_id:5g7c2e1b", "5g7c2e1b"),
        ("feishu_user_id:5g7c2e1b", "5g7c2e1b"),
        ("Li@Example.org", "li@example.org"),
        (f"{CHAT}:{ROOT}", THREAD),
        (f"{CHAT}:{THREAD}", THREAD),
    ],
)
def test_a_message_and_its_file_land_where_the_address_says(chat, sender, address, place):
    assert sender.send("line\n" * 6000, target=f"feishu:{address}").status == "sent"
    assert {name: len(messages) for name, messages in chat.places.items()} == {place: 2}


@pytest.mark.parametrize("thread", ["om_gone", "omt_gone"])
def test_a_thread_that_is_gone_fails_visibly_and_nothing_lands_in_its_chat(chat, sender, thread):
    delivery = sender.send("a", target=f"feishu:{CHAT}:{thread}")
    assert (delivery.status, chat.seen()) == ("dead", []) and "another target" in delivery.reason


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("", "FEISHU_HOME_CHANNEL"),
        (f"{CHAT}:43", "not a Feishu thread"),
        (f"{CHAT}:om_a/../b", "not a Feishu thread"),
        ("运维", "oc_…"),
        ("ops", "FEISHU_OPS_WEBHOOK_URL"),
    ],
)
def test_an_address_that_cannot_work_is_refused(chat, address, words):
    with pytest.raises(BadInput, match=words):
        FeishuSender(chat.credentials).target(address)


@CUSTOM_BOT
def test_a_custom_bot_needs_no_app_but_a_chat_id_does(chat):
    adapter = FeishuSender(chat.credentials)
    assert (adapter.check(), adapter.target("").chat) == (None, "default")
    assert [found.address for found in adapter.find_chats()] == ["default", "gone"]
    with pytest.raises(NotSetUp, match="FEISHU_APP_ID and FEISHU_APP_SECRET"):
        adapter.target(CHAT)
    with pytest.raises(NotSetUp, match="Set FEISHU_APP_SECRET"):
        FeishuSender({**chat.credentials, "FEISHU_APP_ID": "cli_1"}).check()


def test_setup_learns_the_bots_name_and_all_its_groups(chat):
    chat.groups += [{"chat_id": f"oc_{number}", "name": ""} for number in range(150)]
    adapter = FeishuSender(chat.credentials)
    assert adapter.check() == "Wakeline 助手"
    found = adapter.find_chats()
    assert (len(found), found[0].address, found[0].label) == (151, CHAT, "运维")


def test_threads_share_one_token_and_renew_it_once_when_it_is_revoked(chat):
    adapter = FeishuSender(chat.credentials)
    with ThreadPoolExecutor(6) as pool:
        for logins in (1, 2):
            list(pool.map(lambda _: adapter.check(), range(6)))
            assert chat.logins == logins
            chat.tokens.clear()


def test_a_token_is_renewed_before_it_ends(chat):
    chat.token_life = 60
    adapter = FeishuSender(chat.credentials)
    adapter.check()
    adapter.check()
    assert (chat.logins, len(chat.requests)) == (2, 4)


def test_a_token_that_is_always_refused_is_renewed_once_and_never_shown(chat):
    chat.tokens = type("Forgetful", (set,), {"add": lambda *_: None})()
    with pytest.raises(Refused, match="FEISHU_APP_ID") as caught:
        FeishuSender(chat.credentials).check()
    assert chat.logins == 2 and TOKEN not in str(caught.value)


@pytest.mark.parametrize(
    ("domain", "server"), [({}, "open.feishu.cn"), ({"FEISHU_DOMAIN": "Lark"}, "open.larksuite.com")]
)
def test_the_domain_chooses_the_server(monkeypatch, domain, server):
    urls = []
    answer = http.HttpAnswer(200, {}, b'{"code": 0, "tenant_access_token": "t-1", "expire": 7200}')
    monkeypatch.setattr(http, "request", lambda method, url, **_: urls.append(url) or answer)
    FeishuSender({"FEISHU_APP_ID": "cli_1", "FEISHU_APP_SECRET": "s", **domain}).check()
    assert {url.split("/")[2] for url in urls} == {server}


def test_an_unknown_domain_is_refused():
    with pytest.raises(BadInput, match="feishu or lark"):
        FeishuSender({"FEISHU_DOMAIN": "larks"})


def test_a_missing_scope_is_named(chat, sender):
    chat.scopes.clear()
    delivery = sender.send("line\n" * 6000)
    assert delivery.status == "dead" and "im:resource" in delivery.reason and "publish" in delivery.reason


def test_a_card_whose_answer_was_lost_is_not_repeated_as_plain_text(chat, sender):
    chat.inject(Fault.LOST_ANSWER)
    assert sender.start("**a**", "markdown").status == "pending"
    chat.inject(Fault.RICH_REFUSED)
    assert sender.finish().status == "sent"
    assert [message.rich for message in chat.seen()] == [True]


def test_a_retry_after_the_uuids_hour_is_marked_as_a_possible_duplicate(chat, sender, rig):
    chat.inject(Fault.LOST_ANSWER)
    sender.start("a")
    rig.bridge(after=3601)
    assert (sender.finish().possible_duplicate, len(chat.seen())) == (True, 2)


@BOTH
def test_many_tables_and_an_image_still_arrive_as_cards(chat, sender):
    tables = [f"| 名称 | 值 |\n|---|---|\n| 表{number} | 1 |" for number in range(9)]
    sender.send("\n\n".join([*tables, "![图](https://example.org/a.png)"]), "markdown")
    assert all(message.rich for message in chat.seen())
    assert "".join(message.text for message in chat.seen()).count("表") == 9


@BOTH
def test_the_limit_counts_the_escapes_of_the_request(chat, sender):
    assert sender.send("```\n" + '"a" "b"\n' * 2500 + "```", "markdown").status == "sent"
    assert len(chat.seen()) > 1 and all(message.rich for message in chat.seen())


def test_a_retry_resumes_at_the_first_unsent_card(chat, sender):
    chat.inject(Fault.SERVER_ERROR, after=1)
    assert sender.send("汉" * 15_000, "markdown").status == "sent"
    assert "".join(message.text for message in chat.seen()) == "汉" * 15_000
    first, second, again = (request.json["uuid"] for request in chat.requests if chat.is_send(request))
    assert first != second == again


def test_a_card_escapes_with_entities(chat, sender):
    sender.send(r"a \* <b> \\ $5 x:OK:y 10:30:00", "markdown")
    assert "a &#42; &#60;b> &#92; &#36;5 x&#58;OK:y 10:30:00" in chat.requests[-1].json["content"]


@BOTH
@pytest.mark.parametrize("format", ["text", "markdown"])
def test_the_placeholder_for_everyone_pings_nobody(chat, sender, format):
    sender.send("@_all 请看 `@_all`", format)
    assert [message.pinged for message in chat.seen()] == [False]


@CUSTOM_BOT
def test_a_wrong_signing_secret_is_named(chat, sender):
    chat.credentials["FEISHU_WEBHOOK_SECRET"] = "another secret"
    delivery = sender.send("a")
    assert delivery.status == "dead" and "FEISHU_WEBHOOK_SECRET" in delivery.reason


@CUSTOM_BOT
@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Reply({"StatusCode": 0, "StatusMessage": "success"}), "sent"),
        (error(19024, "Key Words Not Found", 200), "dead"),
        (error(230020, "This operation triggers the frequency limit."), "pending"),
        (error(9499, "too many request"), "pending"),
        (error(9499, "Bad Request"), "dead"),
        (Reply({"StatusCode": 0, "code": 19007, "msg": "Bot Not Enabled"}), "dead"),
        (error(1, "unknown", 500), "pending"),
    ],
)
def test_the_code_decides_and_not_the_status(chat, sender, reply, status):
    chat.answer = lambda request: reply
    assert sender.start("a").status == status


@CUSTOM_BOT
def test_a_custom_bot_keeps_to_a_hundred_a_minute(chat, sender):
    for number in range(105):
        sender.start(f"result {number}")
    sender.finish()
    assert (len(chat.seen()), chat.throttled) == (105, 0)
