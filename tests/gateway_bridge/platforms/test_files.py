"""What is particular to each platform in sending files. The conformance suite has what they share."""

import json
from contextlib import ExitStack
from io import BytesIO

import pytest

from console import try_words
from gateway_bridge.platform import OutgoingFile
from gateway_bridge.platforms import email as email_sender
from gateway_bridge.sending.direct import send_now
from tests.gateway_bridge.platforms import dingtalk, email, feishu, matrix, ntfy, telegram, wecom
from tests.gateway_bridge.platforms.conformance import PROXY_LIMIT, Fault, Harness
from tests.gateway_bridge.platforms.outbox import Sender
from tests.support import media
from tests.support.ntfy_server import NtfyServer
from wakeline.operations.tries import start_try

MB = 2**20
DASHBOARD = "dashboard: {url: 'https://wakeline.example.org'}"


@pytest.fixture
def connect(rig):
    """Enters a harness, and returns it with its sender."""
    with ExitStack() as stack:

        def enter(harness):
            chat = stack.enter_context(harness(lambda: rig.now.timestamp()))
            return chat, Sender(rig, chat)

        yield enter


def sender_to(rig, target, **credentials):
    chat = Harness(None)
    chat.target, chat.credentials = target, credentials
    return Sender(rig, chat)


def case(harness, name, data, shown_as):
    """`data` makes the bytes, so that large ones exist only during their test."""
    return pytest.param(harness, name, data, shown_as, id=f"{harness.__name__}-{name}")


@pytest.mark.parametrize(
    ("harness", "name", "data", "shown_as"),
    [
        case(telegram.Telegram, "thin.png", lambda: media.png(2100, 100), "document"),
        case(telegram.Telegram, "heavy.png", lambda: media.png(size=10 * MB + 1), "document"),
        case(telegram.Telegram, "damaged.png", lambda: b"no image", "document"),
        case(telegram.Telegram, "moving.gif", lambda: media.GIF, "image"),
        case(telegram.Telegram, "voice.ogg", lambda: media.OPUS, "audio"),
        case(telegram.Telegram, "drawing.svg", lambda: b"<svg/>", "document"),
        case(feishu.App, "wide.png", lambda: media.png(12_001, 1), "document"),
        case(feishu.App, "vorbis.ogg", lambda: media.VORBIS, "document"),
        case(feishu.CustomBotBesideApp, "chart.png", media.png, "image"),
        case(wecom.WeCom, "chart.png", lambda: media.png(size=100_000), "image"),
        case(wecom.WeCom, "heavy.png", lambda: media.png(size=2 * MB + 1), "document"),
        case(wecom.WeCom, "damaged.png", lambda: b"no image", "document"),
        case(wecom.WeCom, "damaged.amr", lambda: b"no sound", "document"),
    ],
)
def test_a_file_shows_in_the_best_form_that_the_platform_takes(connect, harness, name, data, shown_as):
    chat, sender = connect(harness)
    assert sender.send("", files={name: data()}).status == "sent"
    assert [(message.shown_as, message.data == data()) for message in chat.seen()] == [(shown_as, True)]


def test_a_person_who_forbids_voice_messages_gets_a_document(connect):
    chat, sender = connect(telegram.Telegram)
    chat.forbids_voice = True
    sender.send("", files={"note.opus": media.OPUS})
    assert [message.shown_as for message in chat.seen()] == ["document"]


def test_a_photo_follows_a_group_that_has_moved(connect):
    chat, sender = connect(telegram.Telegram)
    sender.send("", target=f"telegram:{telegram.OLD_GROUP}", files={"chart.png": media.png()})
    assert [message.shown_as for message in chat.seen(topic=0)] == ["image"]


def test_a_file_for_a_chat_that_does_not_exist_is_dead(connect):
    chat, sender = connect(telegram.Telegram)
    delivery = sender.send("", target=chat.missing, files={"chart.png": media.png()})
    assert delivery.status == "dead" and "chat not found" in delivery.reason


def test_a_refused_file_does_not_hold_back_the_next(connect):
    chat, sender = connect(wecom.WeCom)
    sender.send("", files={"tiny.txt": b"12345", "chart.png": media.png()})
    line, image = chat.seen()
    assert line.text.startswith("tiny.txt (5 B) was not sent: error 40006: invalid file size. Get it with: ")
    assert image.shown_as == "image"


def test_a_file_that_no_run_keeps_gives_its_caller_the_refusal(connect, rig):
    chat, sender = connect(telegram.Telegram)
    chat.inject(Fault.TOO_LARGE)
    data = bytes(2 * PROXY_LIMIT)
    file = OutgoingFile("a.zip", "application/zip", len(data), lambda: BytesIO(data))
    delivery = send_now(rig.context, sender.resolved(), "", "text", files=[file])
    assert (delivery.status, chat.seen()) == ("dead", []) and "413" in delivery.reason


def test_dingtalk_shows_an_image_through_the_dashboard(connect, rig):
    chat, sender = connect(dingtalk.DingTalk)
    sender.send("", files={"chart.png": media.png()})
    assert "through `dashboard.url`. Get it with: " in chat.seen()[0].text
    rig.configure(DASHBOARD)
    sender.send("", files={"a](b) @all.png": media.png()})
    (url,) = chat.image_urls
    assert url.startswith("https://wakeline.example.org/files/") and url.endswith("/a%5D%28b%29%20%40all.png")
    assert not chat.seen()[1].pinged


@pytest.mark.slow
def test_a_homeservers_own_limit_is_asked_for_before_the_upload(connect):
    chat, sender = connect(matrix.Room)
    assert sender.send("", files={"a.bin": bytes(50 * MB + 1)}).status == "sent"
    assert "the homeserver takes at most 50 MB" in chat.seen()[0].text
    assert not any(request.path.endswith("/upload") for request in chat.requests)


@pytest.mark.parametrize(("text", "count"), [("  Sales & 100%\nup", 1), ("C:\\new", 2), ("汉" * 700, 2)])
def test_ntfy_rings_once_for_a_short_text_and_its_file(connect, text, count):
    chat, sender = connect(ntfy.Ntfy)
    sender.send(text, files={"chart.png": media.png()})
    messages = chat.server.messages(chat.topic)
    assert len(messages) == count and messages[0]["message"].endswith(text.strip())
    assert messages[-1]["attachment"]["type"] == "image/png"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"attachment-cache-dir": ""}, "attachments not allowed"),
        ({"attachment-file-size-limit": "1M"}, "attachment too large"),
    ],
)
def test_an_ntfy_that_refuses_in_the_middle_of_an_upload_gets_the_text_and_a_line(rig, settings, why):
    with NtfyServer(**settings) as server:
        sender = sender_to(rig, "ntfy:t", NTFY_SERVER_URL=server.url)
        assert sender.start("Sales", files={"a.bin": bytes(12 * MB)}).status == "sent"
        (message,) = server.messages("t")
    assert (
        message["message"].startswith("Sales\n\na.bin (12 MB) was not sent: ") and why in message["message"]
    )


def test_a_full_mail_is_followed_by_another(connect, monkeypatch):
    monkeypatch.setattr(email_sender, "_MAX_FILE_BYTES", 10)
    chat, sender = connect(email.Mail)
    sender.send("Sales", files={"a.bin": b"12345", "b.bin": b"12345", "c.bin": b"1"})
    mails = chat.server.mails(chat.address)
    assert [mail["Subject"] for mail in mails] == ["[job0] Sales", "[job0] c.bin"]
    assert [len(list(mail.iter_attachments())) for mail in mails] == [2, 1]
    assert mails[0]["Message-ID"] != mails[1]["Message-ID"]


def test_a_mail_keeps_its_dots_its_long_text_and_odd_files(connect):
    chat, sender = connect(email.Mail)
    text = "start\n.\n..\n" + "a line\n" * 5000 + "end"
    files = {"=?utf-8?q?a=0D=0ABcc:_b?=.txt": b"one", "forwarded.eml": b"Subject: a\n\nb", "汉" * 55: b"two"}
    assert sender.send(text, files=files).status == "sent"
    start, whole, *others = chat.seen()
    assert start.text.startswith("start\n.\n..\n") and whole.text == text
    assert [file.data for file in others] == list(files.values())
    assert [file.file_name for file in others] == [
        "=_utf-8?q?a=0D=0ABcc:_b?=.txt",
        "forwarded.eml",
        "汉" * 55,
    ]


@pytest.mark.parametrize("harness", [email.Mail, telegram.Telegram])
def test_a_file_that_is_gone_is_named_without_a_link_and_the_others_arrive(connect, rig, harness):
    rig.configure(DASHBOARD)
    chat, sender = connect(harness)
    chat.inject(Fault.SERVER_ERROR)
    assert sender.start("Sales", files={"gone.txt": b"gone", "kept.txt": b"kept"}).status == "pending"
    kept_files = (path for path in (rig.profile.root / "cron" / "files").rglob("*") if path.is_file())
    next(path for path in kept_files if path.read_bytes() == b"gone").unlink()
    assert sender.finish().status == "sent"
    words = " ".join(message.text for message in chat.seen()).split()
    assert " ".join(words) == "Sales gone.txt (4 B) was not sent: it is no longer kept. kept"


def test_apprise_hands_a_file_to_a_service_that_opens_it_by_its_path(rig, webhook):
    sender = sender_to(rig, "apprise:a", APPRISE_A_URL=webhook.base.replace("http", "form"))
    assert sender.send("", files={"a.txt": b"the content"}).status == "sent"
    (post,) = webhook.posts
    assert b'filename="a.txt"' in post.raw and b"the content" in post.raw


def test_a_file_that_apprise_leaves_out_in_silence_is_named(rig, webhook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.pushover.NotifyPushover.notify_url", webhook.base)
    sender = sender_to(rig, "apprise:a", APPRISE_A_URL=f"pover://{'u' * 30}@{'a' * 30}")
    assert sender.send("", files={"chart.png": media.png(), "a.csv": b"a,b"}).status == "sent"
    image, _, line = webhook.posts
    assert media.png() in image.raw
    assert b"Pushover+does+not+take+this+file" in line.raw


def test_an_apprise_service_without_files_gets_a_line(rig, webhook):
    sender = sender_to(rig, "apprise:a", APPRISE_A_URL=webhook.base.replace("http", "gotify") + "/token")
    sender.send("Sales", files={"a.csv": b"a,b"})
    (post,) = webhook.posts
    assert "a.csv (3 B) was not sent: apprise takes no files here." in json.loads(post.raw)["message"]


def test_a_try_names_the_files_that_would_be_sent_and_those_that_would_not(connect, rig, agent):
    chat, sender = connect(feishu.CustomBotBesideApp)
    command = 'cd "$WAKELINE_ATTACHMENTS"; echo > a.png; echo > b.csv'
    rig.create(command=command, silent=False, deliver=str(sender.resolved()))
    run_id = start_try(rig.context, "job").run.id
    rig.tick()
    agent.runner.handle(rig.pop())
    rig.bridge()
    run = rig.store.runs.get("default", run_id)
    (message,) = run.would_send
    assert try_words.fate(run, message) == "It would be sent with a.png."
    assert message.text.startswith("b.csv (1 B) was not sent: a custom bot takes only images")
    assert chat.requests == []
