"""What is particular to Apprise. Its `json://` service posts to a webhook of the test's own."""

import logging
import re
import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from gateway_bridge.platform import FoundChat, OutgoingPart, Refused, TryLater
from gateway_bridge.platforms.apprise import AppriseSender
from gateway_bridge.text import JOINER
from tests.support.ntfy_server import free_port
from tests.support.webhook import Webhook
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.model.messages import Content

KEY = "s3cretKey99"


def url_of(webhook, options=""):
    return f"{webhook.base.replace('http', 'json')}/{KEY}?{options}".removesuffix("?")


def prepared(url, text="a", **fields):
    adapter, fields = AppriseSender({"APPRISE_A_URL": url}), {"status": "succeeded", **fields}
    content = Content(id=secrets.token_hex(12), target=adapter.target("a"), text=text, **fields)
    return adapter, [OutgoingPart(part, content.id, content) for part in adapter.parts(content)]


def send(url, text="a", **fields):
    adapter, outgoing_parts = prepared(url, text, **fields)
    for outgoing in outgoing_parts:
        adapter.send(outgoing)


def test_an_empty_address_means_the_only_service():
    one = {"APPRISE_MY_PHONE_URL": "json://127.0.0.1"}
    assert AppriseSender(one).target("").chat == "my_phone"
    with pytest.raises(NotSetUp, match="APPRISE_HOME_CHANNEL"):
        AppriseSender({**one, "APPRISE_B_URL": "json://127.0.0.1"}).target("")
    with pytest.raises(NotSetUp, match="APPRISE_PAGER_URL"):
        AppriseSender(one).target("pager")


def test_a_url_in_a_target_is_refused_and_not_shown():
    with pytest.raises(BadInput, match="APPRISE_NAME_URL") as caught:
        AppriseSender({}).target(f"json://127.0.0.1/{KEY}")
    assert KEY not in str(caught.value)


def test_checking_a_target_does_not_load_apprise():
    script = """
import sys
from gateway_bridge.catalog import Catalog
Catalog().target("apprise", "a", {"APPRISE_A_URL": "json://127.0.0.1"})
assert "apprise" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        (f"nosuch://{KEY}", "cannot use the URL in APPRISE_A_URL"),
        (f"wecombot://{KEY}", "Use the target `wecom`"),
        (f"dingtalk://{KEY}", "Use the target `dingtalk`"),
    ],
)
def test_check_refuses_a_url_that_cannot_work(url, words, caplog):
    with pytest.raises(Refused, match=words) as caught:
        AppriseSender({"APPRISE_A_URL": url}).check()
    assert KEY not in f"{caught.value}{caplog.text}"


def test_each_variable_is_a_chat():
    assert AppriseSender({"APPRISE_A_URL": "json://127.0.0.1", "APPRISE_B": "x"}).find_chats() == [
        FoundChat("a", "JSON")
    ]


def test_an_alert_is_a_failure_with_the_job_as_its_title(webhook):
    send(url_of(webhook), job_id="disk", status="timed_out")
    assert (webhook.posts[0].body["title"], webhook.posts[0].body["type"]) == ("disk", "failure")


@pytest.mark.parametrize(
    ("answer", "error", "after", "unsure"),
    [
        (404, Refused, None, None),
        (503, TryLater, None, False),
        ((429, {"Retry-After": "7"}), TryLater, 7, False),
        (None, TryLater, None, True),
    ],
)
def test_the_answer_tells_whether_to_try_again(webhook, caplog, answer, error, after, unsure):
    caplog.set_level(logging.DEBUG, "apprise")
    webhook.answer = lambda post: answer
    with pytest.raises(error) as caught:
        send(url_of(webhook, "retry=3&optional=yes"))
    assert (getattr(caught.value, "after", None), getattr(caught.value, "unsure", None)) == (after, unsure)
    assert len(webhook.tries) == 1
    assert KEY not in f"{caught.value}{caplog.text}"


def test_a_server_that_is_down_has_surely_taken_nothing():
    with pytest.raises(TryLater, match="no connection") as caught:
        send(f"json://127.0.0.1:{free_port()}/{KEY}")
    assert not caught.value.unsure


def test_a_retry_after_one_of_two_recipients_got_it_may_be_a_duplicate(webhook):
    webhook.answer = lambda post: 200 if post.body["topic"] == "one" else 503
    with pytest.raises(TryLater) as caught:
        send(f"{webhook.base.replace('http', 'ntfy')}/one/{KEY}?mode=private")
    assert caught.value.unsure and KEY not in str(caught.value)


def test_sends_at_the_same_time_keep_their_own_causes():
    both = Barrier(2, timeout=60)

    def cause(status):
        with Webhook() as server, pytest.raises((Refused, TryLater)) as caught:
            server.answer = lambda post: [both.wait(), status][1]
            send(url_of(server))
        return caught.value.cause[:8]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(cause, [403, 503])) == ["HTTP 403", "HTTP 503"]


def test_text_that_grows_when_apprise_escapes_it_is_not_cut(webhook):
    send(url_of(webhook, "format=html&overflow=truncate"), "<" * 20_000)
    bodies = [post.body["message"] for post in webhook.posts]
    assert "".join(bodies) == "&lt;" * 20_000 and max(map(len, bodies)) <= 32_768


def test_a_service_that_drops_later_lines_gets_more_parts(webhook):
    send(webhook.base.replace("http", "kodi"), "1\n2\n3\n4\n5")
    assert [line for post in webhook.posts for line in post.body["params"]["message"].split()] == list(
        "12345"
    )


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_nothing_pings_a_room(webhook, format):
    text = (
        "@everyone @here @all @channel @room @**all** <!channel> <@&1> <users/all> &#64;all me@hereford.org"
    )
    send(url_of(webhook), text, format=format)
    body = webhook.posts[0].body["message"]
    assert body.replace(JOINER, "") == text
    assert re.findall(r"@[a-z*]+|<[!@u]|;all", body) == ["@hereford"]
