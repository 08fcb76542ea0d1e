"""Receiving from Telegram's stand-in."""

import time
from itertools import count
from threading import Event

import pytest

from gateway_bridge.platform import Refused
from gateway_bridge.platforms.telegram import receiver
from gateway_bridge.platforms.telegram.receiver import TelegramReceiver
from tests.gateway_bridge.platforms.matrix_inbox import FakeInbox, Killed, receiving
from tests.gateway_bridge.platforms.telegram import FORUM, PERSON, TOPIC, Telegram
from tests.support.waiting import until

BOT = {"id": 123456, "is_bot": True}
SIZE = {"file_id": "small", "width": 90, "height": 60}
PLACE = {"latitude": 52.5, "longitude": 13.3}
IN_TOPIC = {"is_topic_message": True, "message_thread_id": TOPIC}


@pytest.fixture
def chat():
    with Telegram(time.time) as server:
        server.longest_poll = 0.2
        yield server


@pytest.fixture
def inbox():
    return FakeInbox()


def test_history_is_skipped_at_first_and_nothing_is_lost_later(chat, inbox):
    chat.say("old"), chat.say("older than the start")
    with receiving(TelegramReceiver(chat.credentials), inbox):
        chat.say("first")
        first = inbox.wait_for("first")
    assert (str(first.chat), first.sender, first.sender_name) == (f"telegram:{PERSON}", PERSON, "Ada L")

    missed = [f"{number} {'长' * 4000}" for number in range(120)]  # two batches, the first over a megabyte
    for text in missed:
        chat.say(text)
    inbox.dies_at = missed[3]
    with pytest.raises(Killed):
        TelegramReceiver(chat.credentials).run(inbox, Event())
    with receiving(TelegramReceiver(chat.credentials), inbox):
        until(lambda: not chat.updates, 20)
    assert inbox.texts == ["first", *missed]


def test_a_first_start_with_nothing_waiting_still_counts(chat, inbox):
    chat.allowed_updates = ["callback_query"]  # left by another program
    with receiving(TelegramReceiver(chat.credentials), inbox):
        pass
    chat.say("while down")
    with receiving(TelegramReceiver(chat.credentials), inbox):
        inbox.wait_for("while down")


def test_ids_may_start_again_after_a_quiet_time(chat, inbox):
    with receiving(TelegramReceiver(chat.credentials), inbox):
        chat.say("before")
        inbox.wait_for("before")
        polls = inbox.polls
        until(lambda: inbox.polls > polls + 1, 20)
        chat.update_ids = count(7)
        chat.say("after")
        inbox.wait_for("after")


def test_what_is_addressed_and_how_it_reads(chat, inbox):
    group, topic, direct = f"telegram:{FORUM}", f"telegram:{FORUM}:{TOPIC}", f"telegram:{PERSON}"
    created = {"reply_to_message": {"from": BOT, "forum_topic_created": {"name": "Ops"}}}
    cases = [
        ("chatter @someone", {}, (group, "chatter @someone", False)),
        ("/pulse@Wakeline_Bot list", {}, (group, "/pulse list", True)),
        ("/pulse", IN_TOPIC, (topic, "/pulse", True)),
        ("/pulse@other_bot", {}, (group, "/pulse@other_bot", False)),
        ("/pulse@other_bot", {"chat": PERSON}, (direct, "/pulse@other_bot", False)),
        ("hello", {"chat": PERSON}, (direct, "hello", True)),
        ("🚀🚀 @wakeline_bot go", {}, (group, "🚀🚀 go", True)),
        ("@wakeline_bot2 go", {}, (group, "@wakeline_bot2 go", False)),
        ("why?", {"reply_to_message": {"from": BOT}, "message_thread_id": 9}, (group, "why?", True)),
        ("no reply", IN_TOPIC | created, (topic, "no reply", False)),
        (None, {"photo": [SIZE], "caption": "@wakeline_bot see"}, (group, "see", True)),
        (None, {"document": {"file_name": "a.log", "file_id": "a"}}, (group, "", False)),
        (None, {"sticker": {"emoji": "👍"}}, (group, "[sticker: 👍]", False)),
        (None, {"location": PLACE, "venue": {"title": "Zoo"}}, (group, "[location: 52.5, 13.3 Zoo]", False)),
        (None, {"contact": {"first_name": "Bo", "phone_number": "+1"}}, (group, "[contact: Bo +1]", False)),
        (None, {"story": {"id": 1}}, (group, "[a message of another kind]", False)),
        (None, {"photo": [{}]}, (group, "[a message of another kind]", False)),
        (None, {"pinned_message": {}}, None),
        (None, {"location": PLACE, "kind": "edited_message"}, None),
        ("/pulse off", {"forward_origin": {}}, (group, "[forwarded] /pulse off", False)),
        (None, {"new_chat_members": [BOT]}, None),
        ("a bot", {"from": BOT | {"id": 5}}, None),
        ("a channel", {"sender_chat": {"id": -1}}, None),
        ("an edit", {"kind": "edited_message"}, (group, "an edit", False)),
    ]
    with receiving(TelegramReceiver(chat.credentials), inbox):
        for text, fields, _ in cases:
            chat.say(text, **{"chat": FORUM, **fields})
        chat.say("last")
        inbox.wait_for("last")
    received = [(str(incoming.chat), incoming.text, incoming.addressed) for incoming in inbox.messages[:-1]]
    assert received == [expected for *_, expected in cases if expected]


def test_an_album_is_one_message_even_if_it_comes_in_two_polls(chat, inbox, monkeypatch):
    late = [{"photo": [SIZE, {"file_id": "large", "width": 900, "height": 600}], "media_group_id": "g"}]
    monkeypatch.setattr(receiver, "sleep", lambda _: late and chat.say(chat=FORUM, **late.pop()))
    with receiving(TelegramReceiver(chat.credentials), inbox):
        chat.say(chat=FORUM, photo=[SIZE], media_group_id="g", caption="@wakeline_bot compare")
        album = inbox.wait_for("compare")
    assert [file.source for file in album.files] == ["small", "large"]
    assert album.addressed and inbox.messages == [album]


def test_a_rich_message_is_read(chat, inbox):
    def paragraph(*text):
        return {"type": "paragraph", "text": list(text)}

    link = {"type": "url", "text": {"type": "bold", "text": "this"}, "url": "https://a.test"}
    milk = {"label": "1.", "has_checkbox": True, "is_checked": True, "blocks": [paragraph("milk")]}
    blocks = [
        paragraph({"type": "mention", "text": "@wakeline_bot", "username": "wakeline_bot"}, " see ", link),
        {"type": "heading", "size": 2, "text": "Plan"},
        {"type": "list", "items": [milk]},
        {"type": "table", "cells": [[{"text": "a"}, {}], [{"text": "1"}, {"text": "2"}]]},
        {"type": "pre", "language": "sh", "text": "ls"},
        {
            "type": "details",
            "summary": "More",
            "blocks": [{"type": "blockquote", "blocks": [paragraph("q")]}],
        },
        {"type": "collage", "blocks": [{"type": "photo", "photo": [SIZE]}], "caption": {"text": "Cat"}},
        {"type": "mathematical_expression", "expression": "x^2"},
        {"type": "from_the_future"},
    ]
    with receiving(TelegramReceiver(chat.credentials), inbox):
        chat.say(chat=FORUM, rich_message={"blocks": blocks})
        (read,) = until(lambda: inbox.messages, 20)
    assert read.text.split("\n\n") == [
        "see this (https://a.test)",
        "## Plan",
        "1. [x] milk",
        "| a |  |\n| 1 | 2 |",
        "```sh\nls\n```",
        "More\n> q",
        "Cat",
        "x^2",
        "[from_the_future]",
    ]
    assert read.addressed and [file.source for file in read.files] == ["small"]


def test_a_forwarded_voice_note_is_not_the_senders_own_word(chat, inbox):
    with receiving(TelegramReceiver(chat.credentials), inbox):
        chat.say(voice={"file_id": "v"}, forward_origin={})
        assert [file.is_voice for file in inbox.wait_for("[forwarded]").files] == [False]


def test_a_second_poller_is_explained(chat, inbox):
    chat.longest_poll = 50
    with receiving(TelegramReceiver(chat.credentials), inbox) as first:
        until(lambda: len(chat.requests) == 3, 20)
        with receiving(TelegramReceiver(chat.credentials), FakeInbox()), pytest.raises(Refused) as error:
            first.result(20)
    assert "409" in error.value.cause and "TELEGRAM_RECEIVE=false" in error.value.fix
