"""The Hindsight plugin with its real client. Under `with-hindsight` the server is real too."""

import json
import os
import re
import secrets
import shutil
import socket
import sys

import pytest

from tests.support.hindsight import KEY, NO_FACT, hindsight_stand_in
from tests.support.model import Call
from tests.support.paths import ROOT
from wakeline.plugins import WakelineError, load_plugins

REAL_URL = os.environ.get("TEST_HINDSIGHT_URL")
BACKUP = "The backup of the photos runs on Sundays."
TEA = "The user drinks green tea every morning."


@pytest.fixture(scope="module")
def url():
    if REAL_URL:
        yield REAL_URL
    else:
        with hindsight_stand_in() as address:
            yield address


@pytest.fixture
def install(rig, url):
    """Sets the plugin up with a new bank, and returns that part of the settings."""
    shutil.copytree(ROOT / "examples/plugins/hindsight", rig.profile.plugins / "hindsight")
    bank = secrets.token_hex(4)

    def configure(key=KEY, **settings):
        rig.profile.env_file.write_text(f"HINDSIGHT_API_KEY={key}\n")
        entries = {"hindsight": {"settings": {"url": url, "bank": bank, **settings}}}
        plugins = {"enabled": ["hindsight"], "memory": {"provider": "hindsight"}, "entries": entries}
        text = f"plugins: {json.dumps(plugins)}\n"
        rig.configure(text)
        return text

    return configure


@pytest.fixture
def memory(rig, install):
    install()
    return provider_of(rig)


def provider_of(rig):
    plugins = load_plugins(rig.profile)
    assert plugins.problems == ()
    return plugins.memory(None)


def test_a_run_is_told_what_an_earlier_run_has_kept(rig, agent, model, install):
    agent.configure(install())
    agent.create("What does the user drink?")
    first = agent.run(Call("memory", {"action": "add", "target": "user", "content": TEA}), "Kept.")
    assert (first.status, first.notes) == ("succeeded", ())
    agent.run("Tea.")
    (told,) = model.requests[-1].said("system")
    assert re.search(r"What you know of the user:\n(- .*\n)*- \[\w{12}\] .*green tea", told)
    assert not (rig.profile.root / "memories/USER.md").exists()


def test_an_entry_is_replaced_by_the_id_that_recall_shows(memory):
    memory.add("memory", BACKUP)
    line = next(line for line in memory.recall("backup").splitlines() if line.startswith("- ["))
    memory.replace("memory", line, BACKUP.replace("Sundays", "Fridays"))
    recalled = memory.recall("When does the backup run?")
    assert "Fridays" in recalled and "Sundays" not in recalled


def test_an_entry_that_was_added_twice_is_removed_by_a_part_of_its_text(memory):
    memory.add("memory", BACKUP)
    memory.add("memory", BACKUP)
    memory.remove("memory", "the photos")
    assert memory.recall("backup") == ""


def test_an_entry_that_is_replaced_by_itself_stays(memory):
    memory.add("memory", BACKUP)
    memory.replace("memory", BACKUP, BACKUP)
    assert "Sundays" in memory.recall("backup")


def test_only_one_entry_of_the_target_is_ever_removed(memory):
    with pytest.raises(WakelineError, match="0 entries"):
        memory.remove("memory", "backup")
    memory.add("memory", BACKUP)
    memory.add("memory", f"{BACKUP} It takes an hour to finish.")
    for target, part, count in (("memory", "backup", 2), ("user", "an hour", 0), ("memory", "an%hour", 0)):
        with pytest.raises(WakelineError, match=f"{count} entries"):
            memory.remove(target, part)
    memory.remove("memory", BACKUP)
    assert "an hour" in memory.recall("How long does the backup take?")


def test_any_prompt_can_be_asked_about(memory):
    memory.add("user", TEA)
    assert "green tea" in memory.recall("A line of a long skill.\n" * 2000 + "What does the user drink?")
    assert "green tea" in memory.recall("?")
    assert "green tea" in memory.recall("Write the morning briefing.")


@pytest.mark.skipif(bool(REAL_URL), reason="Hindsight's mock of a model finds a fact in every text")
def test_an_entry_without_a_fact_is_refused_and_replaces_nothing(memory):
    memory.add("memory", BACKUP)
    with pytest.raises(WakelineError, match="found no fact"):
        memory.replace("memory", "backup", NO_FACT)
    recalled = memory.recall("backup")
    assert "Sundays" in recalled and NO_FACT not in recalled


def test_a_wrong_key_or_path_is_not_taken_for_an_empty_memory(rig, install, url):
    install(key="another-key")
    with pytest.raises(WakelineError, match=r"401.*HINDSIGHT_API_KEY"):
        provider_of(rig).recall("backup")
    install(url=f"{url}/wrong")
    with pytest.raises(WakelineError, match=r"404.*`url`"):
        provider_of(rig).recall("backup")


def test_a_run_notes_that_the_server_is_down(agent, install):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        agent.configure(install(url=f"http://127.0.0.1:{unused.getsockname()[1]}"))
        agent.create()
        run = agent.run("Fine.")
    assert run.status == "succeeded"
    assert "The run has no memory: Hindsight cannot be reached" in run.notes[0]


def test_a_server_that_hangs_is_given_up(rig, install):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        install(url=f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)
        with pytest.raises(WakelineError, match="did not answer"):
            provider_of(rig).add("memory", BACKUP)


def test_a_misspelt_setting_is_reported(rig, install):
    install(bnak="notes")
    assert re.search("bnak: .* url, bank, ", load_plugins(rig.profile).problems[0])


def test_a_missing_client_is_reported(rig, install, monkeypatch):
    monkeypatch.setitem(sys.modules, "hindsight_client", None)
    install()
    assert "pip install hindsight-client" in load_plugins(rig.profile).problems[0]
