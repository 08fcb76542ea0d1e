"""Target forms, and webhooks' signatures and secrets."""

import base64
import json

import pytest
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from tests.support.rig import outcomes
from wakeline.common.errors import NotSetUp
from wakeline.operations import outbox
from wakeline.operations.status import read_status

ENV = """
TELEGRAM_BOT_TOKEN=123456:abcdefghijklmnopqrstuvwxyz0123456789
TELEGRAM_HOME_CHANNEL=-100123
DISCORD_BOT_TOKEN=abcdefghijklmnopqrstuvwxyz
DISCORD_HOME_CHANNEL=123456789012345678
"""
DISCORD = "discord:123456789012345678"


@pytest.mark.parametrize(
    ("fields", "places"),
    [
        ({}, ["local"]),
        ({"deliver": "Telegram"}, ["telegram:-100123"]),
        (
            {"deliver": "telegram, telegram:-100123, telegram:-100123:43"},
            ["telegram:-100123", "telegram:-100123:43"],
        ),
        ({"deliver": ["all", "local", "discord"]}, [DISCORD, "telegram:-100123", "local"]),
        ({"origin": {"platform": "telegram", "chat_id": 77, "thread_id": 5}}, ["telegram:77:5"]),
        ({"deliver": "origin,telegram:77", "origin": "telegram:77"}, ["telegram:77"]),
        ({"deliver": "origin"}, [DISCORD]),
        ({"deliver": "webhook:HTTP://Host:80, webhook:http://host/"}, ["webhook:http://host/"]),
        ({"deliver": "webhook:http://h/?to=a,b,telegram:1"}, ["webhook:http://h/?to=a,b", "telegram:1"]),
    ],
)
def test_where_targets_lead(rig, fields, places):
    rig.profile.env_file.write_text(ENV)
    job = rig.create(**fields).job
    assert [str(target) for target in rig.context.routes.resolve_all(job.deliver, job.origin)] == places


def test_a_platform_that_is_not_set_up_is_refused_at_creation(rig):
    with pytest.raises(NotSetUp, match=r"deliver: telegram is not set up. Set TELEGRAM_BOT_TOKEN .*\.env"):
        rig.create(deliver="telegram:1")
    assert rig.job() is None


def test_a_profile_has_none_of_the_processs_chat_credentials(rig, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "123456:abc")
    assert "TELEGRAM_BOT_TOKEN" in rig.profile.credentials
    assert rig.home.profile("work").credentials == {}


def test_a_target_that_lost_its_setting_is_dead_and_can_be_retried_once_it_is_back(rig, webhook):
    rig.profile.env_file.write_text(f"HOOK={webhook.base}/hook")
    rig.create(deliver="webhook:${HOOK}", silent=False)
    rig.profile.env_file.write_text("")
    ((status, reason),) = outcomes(rig.result("a"))
    assert status == "dead" and "needs HOOK" in reason
    rig.profile.env_file.write_text(f"HOOK={webhook.base}/hook")
    outbox.retry_message(rig.context, rig.runs()[0].deliveries[0].message_id)
    rig.bridge()
    assert webhook.texts() == ["a"]


@pytest.mark.parametrize("plain", [False, True])
def test_a_signed_webhook_passes_the_standards_own_verifier(rig, webhook, plain):
    key = "a key of enough length"
    standard = "whsec_" + base64.b64encode(key.encode()).decode()
    rig.profile.env_file.write_text(f"WEBHOOK_SECRET='{key if plain else standard}'")
    rig.create(deliver=webhook.target, silent=False)
    rig.result("héllo")
    (post,) = webhook.posts
    assert Verifier(standard).verify(post.raw, dict(post.headers))["text"] == "héllo"
    with pytest.raises(WebhookVerificationError):
        Verifier(standard).verify(post.raw.replace(b"llo", b"LLO"), dict(post.headers))


def test_a_secret_url_is_used_but_shown_nowhere(rig, webhook, caplog):
    rig.configure(f"delivery: {{home: 'webhook:{webhook.base}/home'}}")
    url = webhook.base.replace("//", "//me:SECRET-a@") + "/in/SECRET-b?key=SECRET-c"
    rig.create(deliver=f"webhook:{url}", silent=False)
    shown = []
    for status in (502, 404):
        webhook.answer = lambda post, status=status: 200 if post.path == "/home" else status
        rig.result("a", after=5)
        shown += [read_status(rig.context).model_dump(mode="json")]
        shown += [message.public() for message in outbox.list_messages(rig.context, 9)]
    assert webhook.tries[0].path == "/in/SECRET-b?key=SECRET-c"
    shown += [*(run.public() for run in rig.runs()), *webhook.texts("/home"), caplog.text]
    shown += [path.read_text() for path in rig.profile.records.rglob("*.md")]
    assert "/in/***?***" in webhook.texts("/home")[0]
    assert "SECRET" not in json.dumps(shown)
