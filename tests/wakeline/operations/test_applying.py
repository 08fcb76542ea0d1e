"""`cron apply`, and the dry run of an import."""

import json

import pytest

from console.moving_in.importers.importing import import_text
from tests.support.api import answer, api_client, error_of
from wakeline.common.errors import BadInput
from wakeline.operations import applying, job_history, jobs
from wakeline.operations.applying import apply_jobs
from wakeline.operations.imports import import_jobs
from wakeline.operations.undo import undo


def entry(job_id, **fields):
    return {"id": job_id, "schedule": "every 1h", "command": "true", **fields}


def apply(rig, *entries, name="git", **options):
    return apply_jobs(rig.context, list(entries), "jobs.yaml", name, **options)


def changes(report):
    return {job.id: job.change for job in report.jobs}


def ids(rig):
    return rig.store.jobs.ids("default")


def test_a_dry_run_shows_what_the_real_one_does(rig):
    apply(rig, entry("same"), entry("edited"), entry("gone"))
    file = entry("same"), entry("edited", timeout="30m", env={"TOKEN": "hush-hush"}), entry("new")
    before = rig.store.jobs.all("default")
    planned = apply(rig, *file, prune=True, dry_run=True)
    assert changes(planned) == {"same": "unchanged", "edited": "updated", "new": "created", "gone": "removed"}
    assert planned.jobs[1].differences == [("env.TOKEN", None, "***"), ("timeout", "5m", "30m")]
    assert not planned.is_applied and rig.store.jobs.all("default") == before

    done = apply(rig, *file, prune=True)
    assert done.is_applied and done.jobs == planned.jobs and ids(rig) == {"same", "edited", "new"}
    assert job_history.changes_of(rig.context, "edited")[0].summary == "updated by applying git"
    assert set(changes(apply(rig, *file, prune=True)).values()) == {"unchanged"}
    undo(rig.context, "gone")
    assert "gone" in ids(rig)


def test_one_broken_entry_stops_all_of_the_file(rig):
    apply(rig, entry("a"), entry("b"))
    before = rig.store.jobs.all("default")
    report = apply(rig, entry("a", retries=2), entry("new"), entry("c", schedule="never ever"), prune=True)
    assert report.failed and not report.is_applied and "removed" not in changes(report).values()
    assert rig.store.jobs.all("default") == before


def test_prune_removes_only_what_the_file_made(rig):
    rig.create(id="by-hand")
    rig.create(id="listed")
    import_jobs(rig.context, [entry("imported")], "other.yaml")
    apply(rig, entry("others"), name="other")
    report = apply(rig, entry("own"), entry("listed", retries=1), entry("remade"), entry("watched"))
    assert "never remove" in str(report.problems[0]) and rig.job("listed").job.retries == 1
    jobs.remove_job(rig.context, "remade")
    rig.create(id="remade")
    import_jobs(rig.context, [entry("watched")], "cron/jobs.yaml", source="cron/jobs.yaml")

    assert changes(apply(rig)) == {"own": "kept"} and "own" in ids(rig)
    assert changes(apply(rig, prune=True)) == {"own": "removed"}
    assert ids(rig) == {"by-hand", "listed", "imported", "others", "remade", "watched"}


def test_another_files_job_is_taken_only_with_adopt(rig):
    apply(rig, entry("a"), name="old")
    assert "made by applying old" in str(apply(rig, entry("a", retries=1)).problems[0])
    assert apply(rig, entry("a"), adopt=True).jobs[0].differences == [("applied_from", "old", "git")]
    assert changes(apply(rig, name="old", prune=True)) == {}
    assert changes(apply(rig, prune=True)) == {"a": "removed"}


def test_an_export_is_adopted_without_another_change(rig):
    rig.create(until="in 30d", tags="a")
    rig.tick(3600)
    report = apply(rig, *jobs.export_jobs(rig.context)["jobs"], adopt=True)
    assert [each.field for each in report.jobs[0].differences] == ["applied_from"]


def test_an_edit_by_hand_is_put_back_and_a_pause_stays(rig):
    apply(rig, entry("job"))
    jobs.update_job(rig.context, "job", {"retries": 3})
    jobs.set_paused(rig.context, "job", True)
    assert apply(rig, entry("job")).jobs[0].differences == [("retries", "3", "0")]
    assert (rig.job().state, rig.job().applied_from) == ("paused", "git")


def test_a_due_slot_is_not_lost_to_a_new_schedule(rig):
    apply(rig, entry("job"))
    rig.wait(3601)
    apply(rig, entry("job", schedule="every 2h"), dry_run=True)
    assert rig.statuses() == []
    apply(rig, entry("job", schedule="every 2h"))
    assert rig.statuses() == ["queued"]


def test_what_happens_just_before_the_save_is_not_overwritten(rig, monkeypatch):
    apply(rig, entry("job"), entry("gone"))
    save, seen = rig.store.jobs.apply, []

    def save_after_others(*args):
        seen.append(ids(rig))
        if len(seen) == 1:
            rig.tick(3600)
            jobs.remove_job(rig.context, "gone")
            rig.create(id="gone")
        return save(*args)

    monkeypatch.setattr(rig.store.jobs, "apply", save_after_others)
    report = apply(rig, entry("new"), entry("job", retries=1), prune=True)
    assert seen == [{"job", "gone"}] * 2  # the first try wrote nothing
    assert changes(report) == {"new": "created", "job": "updated"} and ids(rig) == {"new", "job", "gone"}
    assert (rig.job().fires, rig.job().job.retries) == (1, 1)


def test_too_many_changes_are_refused(rig, monkeypatch):
    monkeypatch.setattr(applying, "MAX_CHANGES", 1)
    assert apply(rig, entry("a"), entry("b")).failed and ids(rig) == set()


@pytest.mark.parametrize("text", ["", "# nothing\n", "{}", "jobs:\n", "* * * * * true\n"])
def test_a_file_that_is_empty_or_foreign_prunes_nothing(rig, text):
    with api_client(rig) as api:
        assert answer(api.post("/apply?name=git", content=json.dumps([entry("a")])))["applied"]
        error_of(api.post("/apply?name=git&prune=true", content=text), 422)
    assert ids(rig) == {"a"}


def test_a_dry_run_of_an_import_compares(rig):
    import_text(rig.context, json.dumps([entry("same"), entry("edited")]), "jobs.json")
    before = rig.store.jobs.all("default")
    text = json.dumps([entry("same"), entry("edited", retries=1), entry("new")])
    report = import_text(rig.context, text, "jobs.json", dry_run=True)
    assert [applied.change for applied in report.applied] == ["unchanged", "updated", "created"]
    assert rig.store.jobs.all("default") == before


def test_a_chain_may_name_a_later_entry_and_be_turned_round(rig):
    assert apply(rig, entry("upload", schedule="after Dump"), entry("dump", name="Dump")).is_applied
    rig.create("after upload", id="middle")
    assert apply(rig, entry("dump", schedule="after middle"), entry("upload", schedule="every 1h")).is_applied
    later = {name: [each.job.id for each in rig.store.jobs.later("default", name)] for name in ids(rig)}
    assert later == {"upload": ["middle"], "middle": ["dump"], "dump": []}


def test_a_job_that_another_runs_after_is_not_pruned(rig):
    apply(rig, entry("upload", schedule="after dump"), entry("dump"))
    report = apply(rig, entry("upload", schedule="after dump"), prune=True)
    assert "would be removed" in str(report.problems[0]) and ids(rig) == {"dump", "upload"}


def test_a_cycle_through_a_job_outside_the_file_changes_nothing(rig, monkeypatch):
    apply(rig, entry("first"), entry("a", schedule="after first"))
    rig.create("after a", id="outside")
    file = entry("new"), entry("first"), entry("a", schedule="after outside")
    assert apply(rig, *file, dry_run=True).failed
    monkeypatch.setattr(
        applying, "_broken_chains", lambda *_: []
    )  # as if `outside` came just after that check
    with pytest.raises(BadInput, match="outside"):
        apply(rig, *file)
    assert "new" not in ids(rig) and rig.store.jobs.later("default", "outside") == []
    assert [each.job.id for each in rig.store.jobs.later("default", "first")] == ["a"]
