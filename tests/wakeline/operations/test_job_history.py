"""What is kept of a job's changes, who is named for them, and for how long."""

import json

import pytest

from tests.support.model import Call
from wakeline.common.errors import NotFound
from wakeline.model.job_changes import Author
from wakeline.operations import jobs, pauses
from wakeline.operations.guest import Guest
from wakeline.operations.imports import import_jobs
from wakeline.operations.job_files import apply_job_files
from wakeline.operations.job_history import changes_of, forget_changes, id_with_history, removed_jobs
from wakeline.operations.revisions import after_pause
from wakeline.store import retention
from wakeline.store.dump import read_dump
from wakeline.store.keys import key
from wakeline.store.restoring import restore_dump


def history(rig, job_id="job"):
    return [shown.public(rig.context) for shown in changes_of(rig.context, job_id)]


def actions(rig, job_id="job"):
    return [(change["action"], change["by"]["via"]) for change in reversed(history(rig, job_id))]


def differences(change):
    return {each["field"]: (each["before"], each["after"]) for each in change["differences"]}


def prune(rig):
    list(rig.store.retention.prune("default", rig.profile.settings.retention))


def test_an_edit_is_kept_with_its_time_author_and_fields(rig):
    rig.create()
    rig.wait(60)
    jobs.update_job(rig.context.by(Author("cli")), "job", {"schedule": "every 2h", "retries": 2, "cwd": "."})
    edit, creation = history(rig)
    assert (edit["number"], edit["at"], edit["by"]["via"]) == (2, "2091-01-01T07:01:00+00:00", "cli")
    assert differences(edit) == {
        "schedule": ("every 1h", "every 2h"),
        "cwd": (None, "."),
        "retries": ("0", "2"),
    }
    assert differences(creation)["command"] == (None, "true")


def test_saves_that_change_nothing_are_not_kept(rig):
    rig.create()
    rig.tick(after=3600)
    jobs.repair_job(rig.context, "job")
    jobs.update_job(rig.context, "job", {"command": "true"})
    assert len(history(rig)) == 1


def test_a_save_that_is_refused_is_not_kept(rig):
    rig.create()
    stale = rig.job()
    jobs.set_paused(rig.context, "job", True)
    assert not rig.store.jobs.save(stale)
    assert len(history(rig)) == 2


def test_wakeline_is_named_for_what_it_does_itself(rig):
    rig.create(pause_after=1, repeat=1)
    rig.result(code=1)
    assert differences(history(rig)[0]) == {
        "state": ("scheduled", "paused, because it failed 1 times in a row")
    }
    owner = rig.context.by(Author("cli"))
    jobs.set_paused(owner, "job", True, pauses.read_pause_end(owner, "10m"))
    rig.tick(after=600)
    rig.tick(after=3000)
    assert actions(rig)[1:] == [
        ("paused", "wakeline"),
        ("paused", "cli"),
        ("resumed", "wakeline"),
        ("completed", "wakeline"),
    ]


def test_the_agent_is_named_with_its_run(rig, agent):
    agent.create(id="maker", manage_jobs=True)
    made = Call("cronjob", {"action": "create", "id": "made", "schedule": "1h", "text": "Hello"})
    run = agent.run(made, "Done.", job_id="maker")
    (change,) = history(rig, "made")
    assert (change["by"]["via"], change["by"]["job_id"], change["by"]["run_id"]) == ("agent", "maker", run.id)


def test_an_mcp_client_is_named(rig):
    Guest(rig.context, "local").call(
        "cronjob", {"action": "create", "id": "job", "schedule": "1h", "text": "Hi"}
    )
    assert actions(rig) == [("created", "mcp")]


def test_an_import_and_a_job_file_are_named(rig):
    entry = {"id": "job", "schedule": "1h", "command": "true"}
    import_jobs(rig.context, entry, "a file")
    path = rig.profile.job_files[0]
    for entries in ([entry], [entry], [entry | {"retries": 1}], []):
        path.write_text(json.dumps(entries))
        apply_job_files(rig.context)
    assert actions(rig) == [("created", "import"), *[("updated", "job_file")] * 2, ("removed", "job_file")]
    assert history(rig)[0]["by"]["file"] == str(path)


def test_no_secret_is_shown(rig):
    (rig.profile.root / ".env").write_text("API_TOKEN=from-the-env-file\n")
    rig.create(command="use first-token from-the-env-file", env={"TOKEN": "first-token", "PLAIN": "a-value"})
    jobs.update_job(rig.context, "job", {"env": {"TOKEN": "second-token"}})
    jobs.update_job(
        rig.context, "job", {"env": None, "deliver": "webhook:https://example.com/h/Key123456789"}
    )
    jobs.update_job(rig.context, "job", {"command": "true"})
    text = json.dumps(history(rig))
    for secret in ("first-token", "second-token", "from-the-env-file", "a-value", "Key123456789"):
        assert secret not in text
    assert differences(history(rig)[2]) == {"env.TOKEN": ("***", "***")}


def test_forgetting_leaves_no_old_value_in_the_store(rig):
    rig.create(name="job", command="use hunter2")
    jobs.update_job(rig.context, "job", {"command": "true"})
    assert forget_changes(rig.context, "job") == 2
    assert "hunter2" not in json.dumps(read_dump(rig.store.connection).keys)


def test_pauses_do_not_push_edits_out(rig):
    rig.create()
    for retries in range(1, 53):
        jobs.update_job(rig.context, "job", {"retries": retries})
    for turn in range(24):
        jobs.set_paused(rig.context, "job", turn % 2 == 0)
    changes = history(rig)
    assert [change["number"] for change in changes] == [*range(77, 57, -1), *range(53, 3, -1)]
    assert differences(changes[-1]) == {"retries": ("2", "3")}


def test_a_removed_job_is_found_by_name_until_retention_takes_it(rig):
    rig.configure("retention: {days: 0.01}")
    rig.create(name="Disk check")
    rig.create(id="back")
    for job_id in ("job", "back"):
        jobs.remove_job(rig.context, job_id)
    rig.create(id="back")
    prune(rig)
    assert id_with_history(rig.context, "Disk check") == "job"
    rig.wait(900)
    prune(rig)
    with pytest.raises(NotFound):
        id_with_history(rig.context, "job")
    assert (history(rig), len(history(rig, "back"))) == ([], 3)


def test_only_so_many_removed_jobs_are_kept(rig, monkeypatch):
    monkeypatch.setattr(retention, "MAX_REMOVED_JOBS", 2)
    for job_id in "abc":
        rig.create(id=job_id)
        rig.wait(1)
        jobs.remove_job(rig.context, job_id)
    prune(rig)
    assert [job["id"] for job in removed_jobs(rig.context)] == ["c", "b"]


def test_a_restored_backup_has_the_history(rig):
    rig.create()
    jobs.update_job(rig.context, "job", {"retries": 1})
    before, dump = history(rig), read_dump(rig.store.connection)
    rig.reset()
    restore_dump(rig.store.connection, dump, after_pause)
    assert history(rig) == before


def test_a_version_that_cannot_be_read_hides_no_other(rig):
    rig.create()
    jobs.remove_job(rig.context, "job")
    rig.create()
    rig.redis.hset(key("job", "default", "job"), "job", "{")
    jobs.remove_unreadable_job(rig.context, "job")
    changes = history(rig)
    assert differences(changes[0]) == {"job": ("(cannot be read)", None)}
    assert differences(changes[2])["command"] == ("true", None)
