"""One suite for every platform, through the real outbox."""

import logging
import re
import subprocess
import sys
from importlib import import_module

import pytest

from console import processes
from gateway_bridge.catalog import Catalog
from tests.gateway_bridge.platforms.conformance import PROXY_LIMIT, Fault
from tests.gateway_bridge.platforms.outbox import Sender
from tests.support import media
from wakeline.common.errors import NotSetUp
from wakeline.operations import outbox

NAMES = [name for name in Catalog().names() if name != "webhook"]
FORMATS = pytest.mark.parametrize("format", ["text", "markdown"])
EMOJI = ["👨‍👩‍👧‍👦", "🇨🇳🇯🇵", "👍🏽", "🏳️‍🌈", "e\u0301", "𠮷"]
MENTIONS = [
    "@everyone",
    "@here",
    "@room",
    "@all",
    "@channel",
    "@username",
    "@alice:example.org",
    "<!channel>",
    "<!here|here>",
    "<!subteam^S1>",
    "<@U1>",
    "<@123456789012345678>",
    "<@&123456789012345678>",
    "<@all>",
    '<at user_id="all">all</at>',
    "<at id=all></at>",
]
OUTPUT = "\n".join(
    [
        "# not a heading",
        "**two** *stars* __init__.py _x_ ~~gone~~ ||spoiler|| `ticks` a\\_b C:\\new\\*",
        "```sh",
        "> quoted",
        "- item",
        "1. first",
        "[label](https://example.org/a_b_c) ![alt](x.png)",
        "<b>bold</b> if x <y> && z &amp; &lt; </pre></code>",
        "| a | b |",
        "|---|---|",
        *MENTIONS,
    ]
)


def _harnesses():
    for name in NAMES:
        try:
            found = import_module(f"tests.gateway_bridge.platforms.{name}").HARNESSES
        except ModuleNotFoundError as error:
            if error.name != f"tests.gateway_bridge.platforms.{name}":
                raise
            yield pytest.param(None, id=name)
        else:
            yield from (pytest.param(h, id=f"{name}-{h.__name__}" if found[1:] else name) for h in found)


@pytest.fixture(params=list(_harnesses()))
def chat(request, rig):
    assert request.param, "every platform needs a harness: see tests/gateway_bridge/platforms/conformance.py"
    with request.param(lambda: rig.now.timestamp()) as harness:
        yield harness


@pytest.fixture
def sender(rig, chat):
    return Sender(rig, chat)


def need(chat, fault):
    if fault not in chat.faults:
        pytest.skip(f"{fault.name} cannot be made to happen here")


def ink(text):
    """What is left for the eye: no white space, and none of the invisible characters that defuse a mention."""
    return re.sub(r"[\s\u200b\u2060]", "", text)


def read(chat):
    return ink("".join(message.text for message in chat.seen()))


def report():
    """20,000 characters of Markdown, the lines that a reader must see, and the short code blocks."""
    source, lines, blocks = [], [], []
    while len("\n\n".join(source)) < 20_000:
        n = len(blocks)
        prose = f"第{n}段：" + "".join(f"服务器运行正常，磁盘用量稳定{emoji}。" for emoji in EMOJI) * 3
        code = [f"def 检查_{n}(x):", f"    return x < {n} and y & z  # 注释 *{n}*"]
        source += [f"## 第{n}节", f"**第{n}个要点** {prose}", "\n".join(["```python", *code, "```"])]
        lines += [f"第{n}节", f"第{n}个要点", prose, *code]
        blocks.append("\n".join(code))
        if n == 3:
            log = [f"日志[{row}] = 完成 ✅ <ok> _{row}_" for row in range(250)]
            source.append("\n".join(["```text", *log, "```"]))
            lines += log
    return "\n\n".join(source), lines, blocks


def assert_once_in_order(chat, lines):
    seen, at = read(chat), 0
    for line in map(ink, lines):
        assert seen.count(line) == 1, line
        assert seen.index(line) >= at, line
        at = seen.index(line)


def test_a_result_arrives(chat, sender):
    assert sender.send("Disk at 97%").status == "sent"
    assert [message.text.strip() for message in chat.seen()] == ["Disk at 97%"]


@FORMATS
def test_a_long_chinese_report_arrives_whole(chat, sender, format):
    text, lines, blocks = report()
    delivery = sender.send(text, format)
    assert (delivery.status, delivery.possible_duplicate, chat.throttled) == ("sent", False, 0)
    assert_once_in_order(chat, lines)
    messages = [ink(message.text) for message in chat.seen()]
    assert all(messages)
    assert all(any(ink(block) in message for message in messages) for block in blocks)
    for emoji in EMOJI:
        assert sum(message.count(emoji) for message in messages) == text.count(emoji)
    if format == "text":
        assert read(chat) == ink(text)
    elif chat.formats:
        assert not re.search(r"```|\*\*|##", read(chat))


def test_command_output_shows_literally_and_pings_nobody(chat, sender):
    assert sender.send(OUTPUT).status == "sent"
    assert read(chat) == ink(OUTPUT)
    assert not any(message.pinged for message in chat.seen())


@pytest.mark.parametrize("refused", [False, True], ids=["rich", "plain"])
def test_markdown_pings_nobody(chat, sender, refused):
    if refused:
        need(chat, Fault.RICH_REFUSED)
        chat.inject(Fault.RICH_REFUSED)
    line = " ".join(MENTIONS)
    disguised = "&#64;everyone &#64;room &#64;all \\@username @**username** &lt;!channel&gt; &lt;@U1&gt;"
    links = "[a](tg://user?id=1) [b](https://matrix.to/#/@alice:example.org) [@username](https://example.org)"
    text = f"{line}\n\n**so {line} it**\n\n`{line}`\n\n```\n{line}\n```\n\n{disguised}\n\n{links}"
    assert sender.send(text, "markdown").status == "sent"
    assert read(chat).count(ink(line)) == 4
    assert not any(message.pinged for message in chat.seen())


def test_markdown_loses_no_word(chat, sender):
    text = (
        "# one\n\n*two* ~~three~~ `four` if x <y> & z\n\n> five\n\n- six\n  1. seven\n\n"
        "| eight | nine |\n|---|---|\n| ten | eleven |\n\n---\n\n[twelve](https://example.org/)"
    )
    assert sender.send(text, "markdown").status == "sent"
    words = "one two three four x<y>&z five six seven eight nine ten eleven twelve"
    assert_once_in_order(chat, words.split())


def test_terminal_codes_are_dropped(chat, sender):
    sender.send("\x1b[1;31mred\x1b[0m\x00\x07 alert")
    assert read(chat) == "redalert"


def test_very_long_output_is_a_short_message_and_a_file_or_else_arrives_in_parts(chat, sender):
    text = "\n".join(f"第{row}行 of a long log" for row in range(3000))
    assert (sender.send(text).status, chat.throttled) == ("sent", 0)
    if not chat.takes_files:
        assert read(chat) == ink(text)
        return
    (start,) = [message.text for message in chat.seen() if not message.file_name]
    (file,) = [message for message in chat.seen() if message.file_name]
    assert start.startswith("第0行") and "attached" in start and len(start) < 1000
    assert file.file_name.endswith(".txt") and file.text == text


def test_refused_markdown_is_sent_as_plain_text(chat, sender):
    need(chat, Fault.RICH_REFUSED)
    chat.inject(Fault.RICH_REFUSED)
    text, lines, _ = report()
    assert sender.send(text, "markdown").status == "sent"
    assert_once_in_order(chat, lines)
    assert not any(message.rich for message in chat.seen())
    assert "**" not in read(chat)


@pytest.mark.parametrize("fault", [Fault.SERVER_ERROR, Fault.ERROR_IN_200], ids=lambda fault: fault.name)
def test_a_temporary_error_leaves_the_message_pending_until_it_is_sent(chat, sender, fault):
    need(chat, fault)
    chat.inject(fault)
    delivery = sender.start("a")
    assert (delivery.status, chat.seen()) == ("pending", []) and delivery.reason
    assert sender.finish().status == "sent"
    assert read(chat) == "a"


def test_a_retry_resumes_at_the_first_unsent_part(chat, sender):
    need(chat, Fault.SERVER_ERROR)
    text = "\n".join(f"{row}{'汉字' * 40}" for row in range(280))
    if len(sender.parts(text)) < 2:
        pytest.skip("one request carries it all")
    chat.inject(Fault.SERVER_ERROR, after=1)
    assert sender.send(text).status == "sent"
    assert sender.reasons, "the fault was never met"
    assert read(chat) == ink(text)


def test_a_burst_arrives_in_order_within_the_rate_limits(chat, sender):
    texts = [f"result {number}." for number in range(45)]
    for text in texts:
        sender.start(text)
    sender.finish()
    assert [ink(message.text) for message in chat.seen()] == [ink(text) for text in texts]
    assert chat.throttled == 0


def test_the_wait_that_the_platform_asks_for_is_obeyed(chat, sender, rig):
    need(chat, Fault.RATE_LIMIT)
    chat.inject(Fault.RATE_LIMIT)
    assert sender.start("a").status == "pending"
    rig.bridge(after=chat.throttle_seconds - 0.5)
    assert chat.seen() == []
    assert sender.finish().status == "sent"
    assert read(chat) == "a"


def assert_dead_at_once_with_a_fix(delivery, rig):
    (message,) = outbox.list_messages(rig.context, 10)
    assert (delivery.status, message.state, message.tries) == ("dead", "dead", 1)
    assert re.search(r"\S\. [A-Z].+\.", delivery.reason), "the reason is a cause, and then a fix"


def test_a_chat_that_does_not_exist_is_dead_at_once(chat, sender, rig):
    if chat.missing is None:
        pytest.skip("every well-formed target exists")
    assert_dead_at_once_with_a_fix(sender.start("a", target=chat.missing), rig)
    assert chat.seen() == []


def test_a_bad_token_is_dead_at_once_and_its_variable_is_named(chat, sender, rig):
    need(chat, Fault.BAD_TOKEN)
    chat.inject(Fault.BAD_TOKEN)
    delivery = sender.start("a")
    assert_dead_at_once_with_a_fix(delivery, rig)
    assert any(variable in delivery.reason for variable in chat.credentials)


def test_a_lost_answer_gives_one_message_or_a_marked_duplicate(chat, sender):
    need(chat, Fault.LOST_ANSWER)
    chat.inject(Fault.LOST_ANSWER)
    delivery = sender.send("a")
    once = sender.adapter.key_life(sender.resolved()) > 0
    expected = ("sent", "a", False) if once else ("sent", "aa", True)
    assert (delivery.status, read(chat), delivery.possible_duplicate) == expected


def test_two_spellings_of_one_chat_send_once(chat, sender):
    name, _, address = chat.target.partition(":")
    chat.credentials = {**chat.credentials, f"{name.upper()}_HOME_CHANNEL": address}
    sender.send("a", target=[chat.target, chat.other_spelling or chat.target, name, "all"])
    assert (read(chat), len(sender.deliveries())) == ("a", 1)


def test_the_one_spelling_of_a_target_resolves_to_itself(sender):
    target = sender.resolved()
    assert sender.resolved(str(target)) == target


def test_a_platform_without_its_variables_names_one(chat):
    name = chat.target.partition(":")[0]
    with pytest.raises(NotSetUp, match=f"{name.upper()}_"):
        Catalog().target(name, "", {})


def test_no_secret_shows_in_logs_records_or_the_outbox(chat, sender, rig, caplog):
    for library, level in processes._QUIET.items():  # as a service sets them
        caplog.set_level(level, library)
    caplog.set_level(logging.INFO)
    sender.send("a")
    for fault in (Fault.SERVER_ERROR, Fault.LOST_ANSWER, Fault.RATE_LIMIT, Fault.BAD_TOKEN):
        if fault in chat.faults:
            chat.inject(fault)
            sender.send("b")
    if chat.missing:
        sender.send("c", target=chat.missing)
    shown = [
        caplog.text,
        *sender.reasons,
        *(str(delivery) for delivery in sender.deliveries()),
        *(str(message.public()) for message in outbox.list_messages(rig.context, 10)),
        *(path.read_text() for path in (rig.profile.root / "cron").rglob("*.md")),
    ]
    assert read(chat).startswith("a")
    assert [secret for secret in chat.secrets if secret in "\n".join(shown)] == []


@pytest.mark.parametrize("name", NAMES)
def test_an_adapter_is_imported_only_when_it_is_used_and_brings_no_heavy_library(name):
    script = f"""
import sys
from gateway_bridge.catalog import Catalog, adapter_class
adapters = lambda: [module for module in sys.modules if module.rpartition(".")[0] == "gateway_bridge.platforms"]
assert {name!r} in Catalog().names() and adapters() == [], adapters()
adapter_class({name!r})
assert adapters() == ["gateway_bridge.platforms.{name}"], adapters()
assert not sys.modules.keys() & {{"httpx2", "httpx2", "markdown_it", "apprise", "requests"}}
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_no_secret_is_put_together_by_cleaning_or_rendering(chat, sender):
    chat.credentials = {**chat.credentials, "API_TOKEN": "zq81abc_73kw"}
    sender.send("one zq81\x1b[01;31m\x1b[Kabc\x1b[m\x1b[K_73kw")
    sender.send("two zq81**abc**\\_73kw", "markdown")
    assert read(chat) == "one***two***"


def need_files(chat):
    if chat.max_file_size == 0:
        pytest.skip("it takes no files")


def files_seen(chat):
    return [(message.shown_as, message.data) for message in chat.seen() if message.shown_as]


def texts_seen(chat):
    return ink("".join(message.text for message in chat.seen() if not message.shown_as))


def test_images_audio_and_documents_show_as_such_once_and_in_order_despite_an_error(chat, sender):
    need_files(chat)
    sound = {"song.mp3": media.MP3, "note.opus": media.OPUS, "note.amr": media.AMR}[chat.audio]
    name, table = "销售 @room & 100%.csv", b"a,b\r\n.\r\n\xff\x00\n" * 5000
    chat.inject(Fault.SERVER_ERROR, after=0 if chat.target.startswith("email") else 2)
    delivery = sender.send("Sales", files={"chart.png": media.png(), chat.audio: sound, name: table})
    assert (delivery.status, delivery.possible_duplicate, chat.throttled) == ("sent", False, 0)
    assert sender.reasons, "the fault was never met"
    assert texts_seen(chat) == "Sales"
    assert files_seen(chat) == [("image", media.png()), ("audio", sound), ("document", table)]
    assert chat.seen()[-1].file_name == name
    assert not any(message.pinged for message in chat.seen())


def test_a_file_with_no_text_arrives_alone_and_a_lost_answer_is_no_silent_duplicate(chat, sender):
    need_files(chat)
    chat.inject(Fault.LOST_ANSWER)
    delivery = sender.send("", "markdown", files={"chart.png": media.png()})
    copies = 1 if sender.adapter.key_life(sender.resolved()) else 2
    assert (delivery.status, delivery.possible_duplicate) == ("sent", copies == 2)
    assert (texts_seen(chat), files_seen(chat)) == ("", [("image", media.png())] * copies)


def test_a_file_that_is_refused_or_not_taken_becomes_a_line_with_a_link(chat, sender, rig):
    rig.configure("dashboard: {url: 'https://wakeline.example.org'}")
    if chat.max_file_size != 0:
        chat.inject(Fault.TOO_LARGE)
    assert sender.send("Sales", files={"all.zip": bytes(2 * PROXY_LIMIT)}).status == "sent"
    assert files_seen(chat) == []
    line = r"Salesall\.zip\(195\.3KB\)wasnotsent:.+\.Getitathttps://wakeline\.example\.org/files/\S+/all\.zip"
    assert re.fullmatch(line, texts_seen(chat))


@pytest.mark.slow
def test_the_largest_file_arrives_and_a_larger_one_is_named(chat, sender):
    if not chat.max_file_size:
        pytest.skip("it has no fixed limit")
    largest = bytes(chat.max_file_size)
    assert sender.send("", files={"a.bin": largest, "b.bin": largest + b"!"}).status == "sent"
    assert [len(data) for _, data in files_seen(chat)] == [len(largest)]
    assert re.fullmatch(
        r"b\.bin\(.+\)wasnotsent:\w+takesatmost.+Getitwith:wakelinerunsdownload.+", texts_seen(chat)
    )
