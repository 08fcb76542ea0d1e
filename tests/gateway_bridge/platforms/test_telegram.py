import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_bridge.platform import FoundChat, Refused
from gateway_bridge.platforms.telegram.formatting import html_and_plain
from gateway_bridge.platforms.telegram.sender import TelegramSender
from tests.gateway_bridge.platforms.conformance import Fault
from tests.gateway_bridge.platforms.outbox import Sender
from tests.gateway_bridge.platforms.telegram import FORUM, OLD_GROUP, PERSON, TOPIC, Entities, Telegram, pings
from wakeline.common.errors import BadInput, NotSetUp


@pytest.fixture
def chat(rig):
    with Telegram(lambda: rig.now.timestamp()) as server:
        yield server


@pytest.fixture
def sender(rig, chat):
    return Sender(rig, chat)


@pytest.mark.parametrize(
    ("address", "target"),
    [
        ("-100123:43", "telegram:-100123:43"),
        ("-100123:1", "telegram:-100123"),
        ("+0777", "telegram:777"),
        ("My_Channel", "telegram:@my_channel"),
    ],
)
def test_spellings(address, target):
    assert str(TelegramSender({}).target(address)) == target


@pytest.mark.parametrize(
    "address", ["0", "-100123:", "-100123:0", "-100123:news", "1:2:3", "@a", "１２３", "1/../x"]
)
def test_an_address_that_cannot_work_is_refused(address):
    with pytest.raises(BadInput, match="not a Telegram chat"):
        TelegramSender({}).target(address)


def test_no_address_names_the_home_channel():
    with pytest.raises(NotSetUp, match="TELEGRAM_HOME_CHANNEL"):
        TelegramSender({}).target("")


def test_a_topic_that_is_not_there_is_dead_and_nothing_lands_in_the_main_chat(chat, sender):
    for target in (f"telegram:{FORUM}:44", f"telegram:{PERSON}:44"):
        delivery = sender.send("a", target=target)
        assert delivery.status == "dead" and "topic's number" in delivery.reason
    assert chat.messages == {}


def test_a_group_that_became_a_supergroup_is_followed(chat, sender, caplog):
    assert [sender.send(text, target=f"telegram:{OLD_GROUP}").status for text in "ab"] == ["sent"] * 2
    assert [message.text for message in chat.seen(FORUM, 0)] == ["a", "b"]
    assert len(chat.requests) == 3 and f"is now {FORUM}" in caplog.text


def test_markdown_becomes_telegrams_html_with_no_preview(chat, sender):
    text = "# A **b**\n\n> c\n> > d\n\n- e\n  ```py\n  x<1\n  y\n  ```\n\n[f `g`](https://a.org/?a&b)\n\n|h|i|\n|-|-|\n|jj|k|"
    sender.send(text, "markdown")
    (request,) = chat.requests
    assert request.json["text"].split("\n\n") == [
        "<b>A b</b>",
        "<blockquote>c",
        "d</blockquote>",
        '• e\n<pre><code class="language-py">x&lt;1\ny</code></pre>',
        '<a href="https://a.org/?a&amp;b">f g</a>',
        "<pre>h  | i\njj | k</pre>",
    ]
    assert request.json["link_preview_options"] == {"is_disabled": True}


def test_names_addresses_and_urls_can_be_copied_as_they_were(chat, sender):
    text = 'npm i @types/node "$@" bob@example.org https://example.org/@bob'
    sender.send(text)
    assert [(message.text, message.pinged) for message in chat.seen()] == [(text, False)]


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_more_mentions_than_a_message_has_entities_ping_nobody(chat, sender, format):
    text = " ".join(f"@user{number}" for number in range(250))
    sender.send(text, format)
    assert " ".join(message.text for message in chat.seen()).replace("\u2060", "") == text
    assert not any(message.pinged for message in chat.seen())


def test_literal_text_pings_nobody_when_html_is_refused(chat, sender):
    chat.inject(Fault.RICH_REFUSED)
    assert sender.send("hi @username").status == "sent"
    assert [message.pinged for message in chat.seen()] == [False]


SCRAPS = [
    "@",
    "bob",
    "@bob",
    " ",
    "\n",
    "\n\n",
    "*",
    "**",
    "~~",
    "`",
    "\n```\n",
    "> ",
    "- ",
    "# ",
    "<",
    "&",
    "字",
]
SCRAPS += [
    "[",
    "](https://a.org)",
    "](tg://user?id=1)",
    "![",
    "&#64;",
    "\\",
    "|",
    "\n|-|\n",
    "https://a.org/",
]


@given(st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join), st.booleans())
def test_any_text_gives_html_that_telegram_reads_and_no_ping(text, markdown):
    rich, plain = html_and_plain(text, markdown)
    parsed = Entities(rich)
    assert not pings(parsed.text, parsed.found) and not pings(plain, [])


def test_length_is_counted_in_utf16_units(sender):
    assert [len(sender.parts("😀" * count)) for count in (2048, 2049)] == [1, 2]


def test_check_names_the_bot(chat):
    assert TelegramSender(chat.credentials).check() == "@wakeline_bot"


@pytest.mark.parametrize(
    ("variable", "value"), [("TELEGRAM_BOT_TOKEN", "1:wrong"), ("TELEGRAM_BOT_TOKEN", "a b/c?")]
)
def test_check_names_a_wrong_variable(chat, variable, value):
    with pytest.raises(Refused, match=variable):
        TelegramSender(chat.credentials | {variable: value}).check()


def test_chats_are_found_newest_first_and_no_update_is_consumed(chat):
    forum = {"id": int(FORUM), "type": "supergroup", "title": "Ops"}
    old, left = ({"id": number, "type": "group", "title": "Gone"} for number in (int(OLD_GROUP), -9))
    topic = {"is_topic_message": True, "message_thread_id": TOPIC}
    events = [
        {"message": {"chat": {"id": 777, "type": "private", "first_name": "Ada", "last_name": "L"}}},
        {"message": {"chat": old}},
        {"message": {"chat": old, "migrate_to_chat_id": int(FORUM)}},
        {"message": {"chat": left}},
        {"my_chat_member": {"chat": left, "new_chat_member": {"status": "kicked"}}},
        {"message": {"chat": forum, "message_thread_id": 5}},  # a reply, which is no topic
        {"poll": {"id": "1"}},
        {
            "message": {
                "chat": forum,
                **topic,
                "reply_to_message": {"forum_topic_created": {"name": "Alerts"}},
            }
        },
    ]
    chat.updates = [{"update_id": number, **event} for number, event in enumerate(events)]
    assert TelegramSender(chat.credentials).find_chats() == [
        FoundChat(f"{FORUM}:{TOPIC}", "Ops, topic Alerts"),
        FoundChat(FORUM, "Ops (supergroup)"),
        FoundChat("777", "Ada L (private)"),
    ]
    assert not chat.requests[0].json.keys() & {"offset", "allowed_updates"}


@pytest.mark.parametrize(
    "conflict",
    [
        "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running",
        "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first",
    ],
)
def test_a_409_is_explained(chat, conflict):
    chat.conflict = conflict
    with pytest.raises(Refused, match="Another program"):
        TelegramSender(chat.credentials).find_chats()
