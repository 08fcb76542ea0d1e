"""Taking changes to a job back. The rig starts at 07:00."""

import json

import pytest

from wakeline.common.errors import BadInput, WakelineError
from wakeline.model.job_changes import Author
from wakeline.operations import jobs, pauses
from wakeline.operations.cronjob import cronjob_tool
from wakeline.operations.grants import Grant
from wakeline.operations.job_files import apply_job_files
from wakeline.operations.job_history import changes_of, forget_changes
from wakeline.operations.undo import undo
from wakeline.store.keys import key


@pytest.fixture
def owner(rig):
    return rig.context.by(Author("cli"))


def test_each_undo_goes_one_change_further_back(rig, owner):
    rig.create(env={"TOKEN": "first-token"})
    first = rig.job()
    rig.wait(60)
    second = jobs.update_job(owner, "job", {"schedule": "every 2h", "env": {"TOKEN": "other"}})
    jobs.update_job(owner, "job", {"text": "Hello"})
    assert undo(owner, "job").stored.job == second.job
    undo(owner, "job")
    assert (rig.job().job, rig.job().next_run_at) == (first.job, first.next_run_at)
    with pytest.raises(WakelineError, match="an undo removes no job"):
        undo(owner, "job")


def test_going_back_to_before_an_undo_redoes_the_change(rig, owner):
    rig.create()
    jobs.update_job(owner, "job", {"retries": 1})
    undo(owner, "job")
    assert undo(owner, "job", before=3).stored.job.retries == 1
    assert undo(owner, "job").stored.job.retries == 0


@pytest.mark.parametrize(
    ("before", "error"), [(9, "no change 9"), (1, "no such job before"), (3, "already has the fields")]
)
def test_going_back_says_why_it_cannot(rig, owner, before, error):
    rig.create()
    jobs.update_job(owner, "job", {"retries": 1})
    jobs.set_paused(owner, "job", True)
    with pytest.raises(WakelineError, match=error):
        undo(owner, "job", before=before)


def test_a_resume_and_a_pause_are_undone(rig, owner):
    rig.create()
    end = pauses.read_pause_end(owner, "2h")
    jobs.set_paused(owner, "job", True, end)
    jobs.set_paused(owner, "job", False)
    assert undo(owner, "job").stored.paused_until == end
    assert undo(owner, "job").stored.state == "scheduled"


def test_a_pause_that_has_ended_is_passed_over(rig, owner):
    rig.create()
    jobs.update_job(owner, "job", {"retries": 1})
    pauses.pause_all(owner, pauses.read_pause_end(owner, "10m"))
    rig.tick(after=600)
    stored = undo(owner, "job").stored
    assert (stored.state, stored.job.retries) == ("scheduled", 0)


def test_the_edit_that_made_a_job_fail_is_undone_but_not_its_pause(rig, owner):
    rig.create(pause_after=1)
    jobs.update_job(owner, "job", {"command": "false"})
    rig.result(code=1)
    undone = undo(owner, "job")
    assert (undone.stored.job.command, undone.stored.state) == ("true", "paused")
    assert "`cron resume`" in undone.warnings[0]


def test_a_removed_job_comes_back_with_its_counts_and_makes_up_no_slot(rig, owner):
    rig.create(repeat=2, catch_up="all")
    rig.tick(after=3600)
    rig.finish(rig.claim())
    removed = jobs.remove_job(owner, "job")
    rig.wait(3 * 3600 + 60)
    back = undo(owner, "job").stored
    assert (back.job, back.fires, back.created_at) == (removed.job, 1, removed.created_at)
    rig.tick()
    assert rig.statuses() == ["succeeded"]
    rig.tick(after=3540)
    assert (rig.statuses(), rig.job().state) == (["succeeded", "queued"], "completed")


def test_a_job_that_was_removed_while_paused_comes_back_paused(rig, owner):
    rig.create()
    jobs.set_paused(owner, "job", True)
    jobs.remove_job(owner, "job")
    assert undo(owner, "job").stored.state == "paused"
    assert undo(owner, "job").stored.state == "scheduled"


def test_a_removed_one_time_job_whose_time_has_passed_comes_back_completed(rig, owner):
    rig.create("in 10m")
    jobs.remove_job(owner, "job")
    rig.wait(3600)
    assert "Its time has passed" in undo(owner, "job").warnings[0]
    rig.tick()
    assert (rig.job().is_over, rig.runs()) == (True, [])


def test_a_one_time_job_that_has_run_does_not_run_again(rig, owner):
    rig.create("in 10m")
    jobs.update_job(owner, "job", {"retries": 1})
    rig.tick(after=600)
    rig.finish(rig.claim())
    jobs.remove_job(owner, "job")
    undo(owner, "job")
    undo(owner, "job")
    rig.tick()
    assert (rig.job().job.retries, rig.job().is_over, rig.statuses()) == (0, True, ["succeeded"])


def test_an_undo_to_a_time_that_has_passed_is_refused(rig, owner):
    rig.create("in 10m")
    moved = jobs.update_job(owner, "job", {"schedule": "in 2h"})
    rig.wait(3600)
    with pytest.raises(WakelineError, match="is in the past"):
        undo(owner, "job")
    assert rig.job().job == moved.job


def test_an_undo_cannot_bring_back_what_the_settings_now_forbid(rig, owner):
    rig.create(runtime="host")
    jobs.update_job(owner, "job", {"runtime": None})
    rig.configure(runtime="container")
    with pytest.raises(WakelineError, match=r"cannot be used now \(runtime"):
        undo(owner, "job")


def test_only_the_pause_of_a_files_job_is_undone(rig, owner):
    def write(*entries):
        rig.profile.job_files[0].write_text(json.dumps(entries))
        apply_job_files(rig.context)

    entry = {"id": "job", "schedule": "1h", "command": "true"}
    write(entry)
    jobs.set_paused(owner, "job", True)
    assert undo(owner, "job").stored.state == "scheduled"
    for entries in ([entry], [entry | {"retries": 1}], [entry | {"retries": 1, "enabled": False}], []):
        write(*entries)
        with pytest.raises(WakelineError, match=r"jobs\.json.* there"):
            undo(owner, "job")


def test_a_job_with_no_history_can_undo_its_first_change(rig, owner):
    rig.create()
    forget_changes(owner, "job")
    # An earlier release may have spelt the same definition in another way.
    rig.redis.hset(
        key("job", "default", "job"), "job", json.dumps(json.loads(rig.job().job.stored()), indent=1)
    )
    jobs.repair_job(owner, "job")
    assert changes_of(owner, "job") == []
    with pytest.raises(WakelineError, match="no change left"):
        undo(owner, "job")
    jobs.update_job(owner, "job", {"retries": 1})
    assert undo(owner, "job").stored.job.retries == 0


@pytest.mark.parametrize("is_removed", [False, True])
def test_two_undos_at_once_take_back_one_change(rig, owner, monkeypatch, is_removed):
    rig.create()
    for retries in (1, 2):
        jobs.update_job(owner, "job", {"retries": retries})
    if is_removed:
        jobs.remove_job(owner, "job")
    save = rig.store.jobs.save

    def save_after_the_other_undo(*arguments):
        monkeypatch.setattr(rig.store.jobs, "save", save)
        undo(owner, "job")
        return save(*arguments)

    monkeypatch.setattr(rig.store.jobs, "save", save_after_the_other_undo)
    with pytest.raises(WakelineError, match="nothing was undone"):
        undo(owner, "job")
    assert rig.job().job.retries == (2 if is_removed else 1)


def test_the_agent_cannot_undo_and_loses_a_job_whose_edit_is_undone(rig, agent, owner):
    maker = agent.create(id="maker", manage_jobs=True).job
    cronjob = cronjob_tool(Grant(rig.context, maker)).call
    rig.create(env={"TOKEN": "the-owners"})
    jobs.update_job(owner, "job", {"env": None})
    cronjob({"action": "update", "job_id": "job", "command": "env"})
    with pytest.raises(BadInput):
        cronjob({"action": "undo", "job_id": "job"})
    job = undo(owner, "job", before=2).stored.job
    assert (job.command, job.made_by) == ("true", None)
    with pytest.raises(WakelineError, match="cannot manage"):
        cronjob({"action": "update", "job_id": "job", "command": "env"})
