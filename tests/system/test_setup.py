"""`setup`, `send`, and what `doctor` says of chats and models."""

import time

import pytest

from console.setup.config_file import set_section
from console.setup.env_file import set_variables
from tests.gateway_bridge.platforms.telegram import PERSON, TOKEN, Telegram
from wakeline.common.documents import read_env
from wakeline.common.errors import WakelineError
from wakeline.config.settings import read_settings


@pytest.fixture
def telegram(wakeline):
    with Telegram(time.time) as chat:
        wakeline.env["TELEGRAM_API_URL"] = chat.url
        chat.updates = [
            {"update_id": 1, "message": {"chat": {"id": 777, "type": "private", "first_name": "Ada"}}}
        ]
        yield chat


def test_from_a_token_to_a_test_message(wakeline, telegram, model):
    env = wakeline.home / ".env"
    env.write_text("# mine\nOTHER=1")
    answers = [
        "custom",
        model.url,
        "key-of-the-model",
        "big",
        "Telegram",
        "123456:mistyped",
        "y",
        f'"{TOKEN}"',
        "1",
    ]
    told = wakeline("setup", input="\n".join(answers) + "\n").stdout
    assert "That did not work" in told and "Signed in as @wakeline_bot" in told and "Ada" in told
    assert TOKEN not in told and "mistyped" not in told
    assert "can reach this chat" in telegram.seen(PERSON, 0)[0].text
    assert env.read_text().startswith("# mine\nOTHER=1\n") and env.stat().st_mode & 0o077 == 0
    assert read_env(env) == {
        "OTHER": "1",
        "MODEL_API_KEY": "key-of-the-model",
        "TELEGRAM_BOT_TOKEN": TOKEN,
        "TELEGRAM_HOME_CHANNEL": PERSON,
    }

    checks = {check["check"]: check["detail"] for check in wakeline.json("doctor", code=1)["checks"]}
    assert (checks["telegram"], checks["model"]) == ("signed in as @wakeline_bot", f"big at {model.url}")
    assert "runtime host" in checks["settings"]


def test_send_tries_each_target_and_needs_no_redis(wakeline, telegram, webhook):
    (wakeline.home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}")
    assert wakeline("send", f"telegram:{PERSON}", "**hi**").stdout == f"Sent to telegram:{PERSON}.\n"
    assert [(seen.text, seen.rich) for seen in telegram.seen(PERSON, 0)] == [("hi", True)]
    done = wakeline("send", f"{telegram.missing},{webhook.target}", "-", input="piped", code=1)
    assert f"not sent to {telegram.missing}" in done.stderr and webhook.texts() == ["piped"]
    assert "DISCORD_BOT_TOKEN" in wakeline("send", "discord", "hi", code=2).stderr


def test_setting_a_variable_keeps_the_rest_of_the_file(tmp_path):
    path = tmp_path / ".env"
    path.write_bytes("# note\r\n\r\nexport A=old\r\nB='x y'\r\nA=again".encode("utf-16"))
    set_variables(path, {"A": "it's \\ #new", "C": "!room:x"})
    assert read_env(path) == {"A": "it's \\ #new", "B": "x y", "C": "!room:x"}
    assert path.read_text().startswith("# note\n\nA=")


def test_setting_a_section_keeps_the_rest_of_the_file_or_changes_nothing(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(
        "# top\nmodel:\n  default: old\n\n  retries: 1\n  price: {input: 1}\n\n# zone\ntimezone: UTC\n"
    )
    set_section(path, "model", {"default": "new", "price": None})
    assert path.read_text() == "# top\nmodel:\n  default: new\n  retries: '1'\n\n# zone\ntimezone: UTC\n"
    path.write_text("{timezone: UTC}")
    with pytest.raises(WakelineError, match="Add this to it"):
        set_section(path, "model", {"default": "new"})
    assert path.read_text() == "{timezone: UTC}"


def test_setting_a_section_does_not_give_tools_to_an_agent_that_had_none(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text("agent:\n  toolsets: []\n")
    set_section(path, "agent", {"max_requests": 90})
    assert read_settings(path).agent.toolsets == ()
