"""A job that asks first, with real services that are all killed while it waits."""

import pytest

from tests.support.model import Call
from tests.support.waiting import until


@pytest.mark.slow
def test_an_approved_deletion_happens_once_after_everything_was_killed(wakeline, model, webhook):
    wakeline.configure(model.settings() + "sandbox: {runtime: host}\nagent: {dangerous_commands: ask}")
    backups = wakeline.home / "workspace" / "backups"
    (backups / "old").mkdir(parents=True)
    delete = "rm -r backups/old; echo once >> deleted.txt"
    model.script(Call("terminal", {"command": "ls backups"}), Call("terminal", {"command": delete}), "Gone.")
    up = wakeline.up()
    wakeline.create("in 1s", "Delete old backups.", "--deliver", webhook.target)
    assert delete in until(webhook.texts, 90)[0]

    for process in [up, *map(wakeline.child, ("beat", "worker", "redis"))]:  # the bridge is in the beat's
        process.kill()
    wakeline.up()
    (waiting,) = wakeline.json("runs", "questions")
    assert (waiting["status"], waiting["waiting_for"]) == ("queued", "approval")
    assert (backups / "old").exists()
    assert "Approved" in wakeline("runs", "approve", waiting["id"]).stdout
    assert "It was approved by the command line" in wakeline("runs", "approve", waiting["id"], code=1).stderr

    until(lambda: "Gone." in webhook.texts(), 90)
    assert not (backups / "old").exists()
    assert (wakeline.home / "workspace" / "deleted.txt").read_text() == "once\n"
    assert (len(model.requests), model.results[0]) == (3, "old\n[exit code 0]")
    steps = [entry["kind"] for entry in wakeline.json("runs", "journal", waiting["id"])]
    assert steps == ["task", "tool", "question", "answer", "tool", "reply"]
