"""What an agent may do with the jobs that came from Hermes or OpenClaw."""

import json

import pytest

from wakeline.model.chats import turn_job
from wakeline.operations import jobs
from wakeline.operations.cronjob import cronjob_tool
from wakeline.operations.grants import Grant
from wakeline.operations.guest import Guest

# The variable puts the job beyond every agent's rights.
OLD = {"name": "Backup", "command": "echo private", "env": {"KEY": "private"}, "came_from": "hermes"}


@pytest.fixture
def call(rig):
    def call(action, tool="cronjob", **arguments):
        text, worked = Guest(rig.context).call(tool, {"action": action, **arguments})
        assert "private" not in text
        return json.loads(text) if worked else text

    return call


def migrated(rig, schedule="every 1h", **fields):
    return jobs.create_job(rig.context, {"id": "job", "schedule": schedule, **fields}, paused=True)


def test_the_agent_sees_pauses_resumes_and_runs_an_activated_job(rig, call):
    rig.create(**OLD)
    (shown,) = call("list")
    assert (shown["name"], shown["schedule"]) == ("Backup", "every 1h")
    assert call("pause", job_id="Backup")["state"] == "paused"
    assert call("resume", job_id="Backup")["state"] == "scheduled"
    assert call("run", job_id="Backup")["status"] == "queued"


def test_its_output_stays_hidden(rig, call):
    rig.create(**OLD)
    assert call("show", "runs", run_id=rig.result("private").id)["owner_only"]


@pytest.mark.parametrize("fields", [OLD, {"text": "within reach", "came_from": "hermes"}])
def test_only_the_owner_starts_a_job_that_was_never_activated(rig, call, fields):
    migrated(rig, **fields)
    assert call("pause", job_id="job")["awaits_activation"]
    assert call("update", job_id="job", schedule="every 2h")["state"] == "paused"
    for action, more in (("run", {}), ("resume", {}), ("pause", {"until": "1m"})):
        assert "has not activated" in call(action, job_id="job", **more)
    assert (rig.job().state, rig.job().paused_until, rig.runs()) == ("paused", None, [])


def test_a_new_time_leaves_the_job_the_owners(rig, call):
    before = rig.create(**OLD).job
    for schedule in ("0 9 * * *", "every 1m", "in 1m"):
        assert call("update", job_id="job", schedule=schedule)["state"] == "scheduled"
        assert rig.job().job.model_copy(update={"schedule": before.schedule}) == before


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"schedule": "every 30s"}, "a minute or more"),
        ({"schedule": "in 5s"}, "a minute or more"),
        ({"schedule": "event deployed"}, "to or from the trigger"),
        ({"schedule": "@reboot"}, "to or from the trigger"),
        ({"command": "id"}, "only the `schedule`"),
        ({"schedule": "every 2h", "deliver": "local"}, "only the `schedule`"),
    ],
)
def test_other_changes_are_refused(rig, call, changes, refusal):
    before = rig.create(**OLD).job
    assert refusal in call("update", job_id="job", **changes)
    assert rig.job().job == before


def test_a_watcher_keeps_its_trigger_and_hides_what_it_watches(rig, call):
    rig.create('command "echo private"', **OLD)
    assert call("list")[0]["schedule"] == "command"
    assert "to or from the trigger" in call("update", job_id="job", schedule="every 1h")


def test_it_cannot_remove_one_or_touch_the_owners_other_jobs(rig, call):
    rig.create(**OLD)
    rig.create(**OLD | {"id": "own", "name": "Own", "came_from": None})
    assert "Only its owner" in call("remove", job_id="job")
    assert "Only its owner" in call("pause", job_id="own")


def test_of_wakelines_agents_only_the_one_in_the_owners_chat_has_these_rights(rig, agent, webhook):
    agent.configure(f"delivery: {{home: '{webhook.target}'}}")
    rig.create(**OLD)

    def name_seen_by(maker):
        return json.loads(cronjob_tool(Grant(rig.context, maker)).call({"action": "list"}))[0]["name"]

    def turn_in(chat):
        return turn_job(chat, "Hello", chat, rig.profile.settings.zone, rig.now)

    assert name_seen_by(turn_in(webhook.target)) == name_seen_by(turn_in("local")) == "Backup"
    assert name_seen_by(turn_in(f"{webhook.target}-group")) is None
    assert name_seen_by(agent.create(id="maker", manage_jobs=True, deliver=webhook.target).job) is None
