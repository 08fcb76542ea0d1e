"""What is particular to ntfy, against the real server."""

import secrets

import pytest

from gateway_bridge.platform import OutgoingPart, Refused, TryLater
from gateway_bridge.platforms.ntfy import NtfySender
from tests.gateway_bridge.platforms.conformance import once_per_process
from tests.support.ntfy_server import NtfyServer
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.model.messages import Content, digest
from wakeline.model.targets import Target

OFFLINE = {"NTFY_SERVER_URL": "http://127.0.0.1:1"}


@pytest.fixture
def ntfy():
    return once_per_process(NtfyServer)


def send(server, text, credentials=(), topic="t", **fields):
    """Returns the messages that the server then has."""
    adapter, topic = (
        NtfySender({"NTFY_SERVER_URL": server.url, **dict(credentials)}),
        topic + secrets.token_hex(6),
    )
    fields = {"id": secrets.token_hex(12), "status": "succeeded", **fields}
    content = Content(target=adapter.target(topic), text=text, **fields)
    for index, part in enumerate(adapter.parts(content)):
        adapter.send(OutgoingPart(part, digest(content.id, index), content))
    return server.messages(topic)


def test_the_topic_may_come_from_the_variables_of_hermes():
    assert NtfySender({**OFFLINE, "NTFY_TOPIC": "in"}).target("") == Target("ntfy", "in")
    assert NtfySender({**OFFLINE, "NTFY_TOPIC": "in", "NTFY_PUBLISH_TOPIC": "out"}).target("").chat == "out"
    with pytest.raises(NotSetUp, match="NTFY_HOME_CHANNEL"):
        NtfySender(OFFLINE).target("")


def test_the_public_server_is_not_used_unasked():
    with pytest.raises(NotSetUp, match="NTFY_SERVER_URL"):
        NtfySender({}).target("alerts")


@pytest.mark.parametrize("address", ["a:b", "报告", "a" * 65, "a?email=b", "https://u:hunter2@127.0.0.1/a"])
def test_what_is_no_topic_is_refused(address):
    with pytest.raises(BadInput, match="is not an ntfy topic") as caught:
        NtfySender(OFFLINE).target(address)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("size", "count"), [(4095, 1), (4096, 2)])
def test_the_limit_is_in_bytes(ntfy, size, count):
    text = "汉" * 1000 + "a" * (size - 3000)
    parts = [message["message"] for message in send(ntfy, text)]
    assert ("".join(parts), len(parts)) == (text, count)


def test_a_jobs_name_is_only_a_title(ntfy):
    (message,) = send(ntfy, "a", job_id="备份&priority=5\r\nX-Click: b", status="failed")
    assert (message["title"], message["tags"]) == ("备份&priority=5 X-Click: b", ["warning"])
    assert not message.keys() & {"priority", "click"}


def test_the_key_lets_an_app_replace_a_repeat(ntfy):
    assert send(ntfy, "a", id="one")[0]["sequence_id"] == digest("one", 0)


def test_the_first_line_keeps_its_indent(ntfy):
    assert send(ntfy, "  1 a\n 10 b")[0]["message"].endswith("  1 a\n 10 b")


@pytest.mark.parametrize(
    ("setting", "format", "expected"),
    [
        ("", "markdown", ("a", None)),
        ("true", "markdown", ("**a**", "text/markdown")),
        ("true", "text", ("**a**", None)),
    ],
)
def test_markdown_is_passed_on_only_if_asked_for(ntfy, setting, format, expected):
    (message,) = send(ntfy, "**a**", {"NTFY_MARKDOWN": setting}, format=format)
    assert (message["message"], message.get("content_type")) == expected


def test_a_private_topic_needs_the_account(ntfy):
    with pytest.raises(Refused, match=r"403.*NTFY_TOKEN"):
        send(ntfy, "a", topic="private-")
    assert len(send(ntfy, "a", {"NTFY_TOKEN": f"{ntfy.user}:{ntfy.password}"}, topic="private-")) == 1


def test_check_names_the_account(ntfy):
    server = {"NTFY_SERVER_URL": ntfy.url}
    assert NtfySender(server).check() is None
    assert NtfySender({**server, "NTFY_TOKEN": ntfy.token}).check() == ntfy.user
    with pytest.raises(Refused, match="NTFY_TOKEN"):
        NtfySender({**server, "NTFY_TOKEN": "bot:wrong"}).check()


def test_a_page_that_is_not_ntfy_does_not_count_as_sent(webhook):
    webhook.url = webhook.base
    with pytest.raises(Refused, match="NTFY_SERVER_URL"):
        send(webhook, "a")


@pytest.mark.parametrize(
    ("limit", "after"), [("visitor-request-limit-burst", 5), ("visitor-message-daily-limit", None)]
)
def test_the_servers_own_429_is_temporary(limit, after):
    with NtfyServer(**{limit: 3}) as server, pytest.raises(TryLater, match="429") as caught:
        send(server, "word " * 20_000)
    assert caught.value.after == after
