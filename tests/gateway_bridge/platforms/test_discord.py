import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_bridge.platform import FoundChat, Refused
from gateway_bridge.platforms.discord.formatting import to_discord
from gateway_bridge.platforms.discord.sender import DiscordSender
from tests.gateway_bridge.platforms.conformance import Fault
from tests.gateway_bridge.platforms.discord import CHANNEL, DIRECT, FORBIDDEN, PERSON, THREAD, Discord, shown
from tests.gateway_bridge.platforms.outbox import Sender
from wakeline.common.errors import BadInput, NotSetUp


@pytest.fixture
def chat(rig):
    with Discord(lambda: rig.now.timestamp()) as server:
        yield server


@pytest.fixture
def sender(rig, chat):
    return Sender(rig, chat)


@pytest.mark.parametrize(
    ("address", "target"),
    [
        ("11:22", "discord:22"),
        ("<#11>", "discord:11"),
        ("https://ptb.discord.com/channels/9/11/33", "discord:11"),
        ("<@55>", "discord:@55"),
    ],
)
def test_spellings(address, target):
    assert str(DiscordSender({}).target(address)) == target


@pytest.mark.parametrize(
    "address", ["#general", "11:", "1:2:3", "11/../x", "https://discord.com/api/webhooks/1/S3cretS3cret"]
)
def test_an_address_that_cannot_work_is_refused(address):
    with pytest.raises(BadInput, match="not a Discord channel") as caught:
        DiscordSender({}).target(address)
    assert "S3cret" not in str(caught.value)


def test_no_address_names_the_home_channel():
    with pytest.raises(NotSetUp, match="DISCORD_HOME_CHANNEL"):
        DiscordSender({}).target("")


@pytest.mark.parametrize(("address", "channel"), [(f"{CHANNEL}:{THREAD}", THREAD), (f"@{PERSON}", DIRECT)])
def test_threads_and_direct_messages(chat, sender, address, channel):
    sender.send("a", target=f"discord:{address}")
    assert ([message.text for message in chat.seen(channel)], chat.seen()) == (["a"], [])


def test_a_missing_permission_is_named(sender):
    delivery = sender.send("a", target=f"discord:{FORBIDDEN}")
    assert delivery.status == "dead" and "Send Messages" in delivery.reason


def test_markdown_becomes_discords_with_no_preview(chat, sender):
    text = "## a\n\n#### b\n\n__c__ <https://a.org/x_y_> [d](https://a.org)\n\n|e|f|\n|-|-|\n|gg|h|\n\n````\n```\n````"
    sender.send(text, "markdown")
    (request,) = filter(chat.is_send, chat.requests)
    assert request.json["content"].split("\n\n") == [
        "## a",
        "**b**",
        "**c** https://a.org/x_y_ [d](https://a.org)",
        "```\ne  | f\ngg | h\n```",
        "```\n`\u2060``\n```",
    ]
    assert request.json["flags"] == 4


def test_urls_and_emoji_codes_in_output_show_as_they_were(chat, sender):
    text = "https://a.org/~x/*_y_* at 1:100:2 :smile:\n-# small <t:1>"
    sender.send(text)
    assert [message.text for message in chat.seen()] == [text]


SCRAPS = [
    "a",
    " ",
    "\n",
    "*",
    "_",
    "~~",
    "||",
    "```",
    "> ",
    "- ",
    "# ",
    "\\",
    "[",
    "](",
    ")",
    "https://a.org",
    "<@1>",
]


@given(st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join))
def test_any_output_shows_as_it_was(text):
    assert shown(to_discord(text, markdown=False)).replace("\u2060", "") == text


def test_a_repeat_after_the_life_of_its_nonce_is_marked(chat, sender, rig):
    chat.inject(Fault.LOST_ANSWER)
    sender.start("a")
    rig.bridge(after=600)
    assert (len(chat.seen()), sender.finish().possible_duplicate) == (2, True)


def test_check_and_find_chats(chat):
    adapter = DiscordSender(chat.credentials)
    assert adapter.check() == "Wakeline"
    assert adapter.find_chats() == [
        FoundChat(CHANNEL, "#general in Home"),
        FoundChat(FORBIDDEN, "#news in Home"),
    ]


def test_a_wrong_server_address_is_named(chat):
    with pytest.raises(Refused, match="DISCORD_API_URL"):
        DiscordSender(chat.credentials | {"DISCORD_API_URL": chat.url}).check()
