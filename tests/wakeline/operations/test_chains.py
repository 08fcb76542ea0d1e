"""Jobs that run after others: firing, broken links, edits, files, and the agent's reach."""

import json
from datetime import timedelta

import pytest

from tests.support.audited import GRACE
from wakeline.common.errors import BadInput, WakelineError
from wakeline.operations import alerts, backups, jobs, runs, tries
from wakeline.operations.cronjob import cronjob_tool
from wakeline.operations.grants import Grant
from wakeline.operations.imports import import_jobs
from wakeline.operations.job_files import apply_job_files
from wakeline.operations.undo import undo
from wakeline.store.keys import key


@pytest.fixture
def chain(rig, audited):
    rig.create("manual", id="dump")
    rig.create("manual", id="p1", name="photos")
    rig.create("after dump and photos", id="upload")
    rig.create("after upload", id="report")


def end(rig, job_id, code=0):
    """Runs a job by hand. Whatever that starts succeeds."""
    run = rig.result(job_id=job_id, code=code)
    rig.tick()
    while rig.broker:
        rig.finish(rig.claim())
        rig.tick()
    rig.bridge()
    return run


def causes(rig, job_id):
    return [run.skip_cause or run.status for run in rig.runs(job_id)]


def entry(name, schedule="manual", **fields):
    return {"name": name, "schedule": schedule, "command": "true", **fields}


def apply_file(rig, *entries):
    rig.profile.job_files[0].write_text(json.dumps({"jobs": entries}))
    return [problem.message for problem in apply_job_files(rig.context).problems]


def test_a_job_fires_once_each_named_job_has_succeeded_since_its_last_firing(rig, chain):
    end(rig, "dump")
    dump = end(rig, "dump")
    assert rig.runs("upload") == []
    photos = end(rig, "p1")
    (upload,) = rig.runs("upload")
    assert (upload.trigger, upload.started_by) == ("after", photos.id)
    assert upload.inputs == {"dump": dump.id, "p1": photos.id}
    end(rig, "p1")
    assert rig.statuses("upload") == rig.statuses("report") == ["succeeded"]


def test_a_broken_link_skips_the_rest_with_one_alert_and_its_retry_goes_on(rig, chain, audited, webhook):
    failed = end(rig, "dump", code=1)
    end(rig, "p1")
    audited.pass_time(2 * GRACE)
    assert causes(rig, "upload") == causes(rig, "report") == ["job dump failed"]
    (alert,) = webhook.texts()
    assert "Skipped because of it: upload, report" in alert
    alerts.retry(rig.context, failed)
    audited.pass_time(3)
    assert rig.statuses("report") == ["skipped:upstream", "succeeded"]


def test_a_failure_cancels_an_earlier_success(rig, chain):
    for job_id, code in [("dump", 0), ("dump", 1), ("p1", 0)]:
        end(rig, job_id, code)
    assert rig.statuses("upload") == ["skipped:upstream"]


def test_after_a_broken_round_the_next_one_uses_its_own_runs(rig, chain):
    end(rig, "dump", code=1)
    end(rig, "p1")
    dump, photos = rig.by_hand("dump"), rig.by_hand("p1")
    rig.finish(rig.claim())
    rig.finish(rig.claim())
    assert [run.inputs for run in rig.runs("upload")] == [{}, {"dump": dump, "p1": photos}]


@pytest.mark.parametrize("extra", ["dump", "photos"])
def test_a_run_by_hand_does_not_put_jobs_of_one_time_out_of_step(rig, extra):
    for job_id in ("dump", "photos"):
        rig.create("0 * * * *", id=job_id)
    rig.create("after dump and photos", id="upload")
    end(rig, extra)
    rig.tick(3600)
    first, second = rig.claim(), rig.claim()
    rig.finish(first)
    assert rig.runs("upload") == []
    rig.finish(second)
    assert [run.inputs for run in rig.runs("upload")] == [{run.job_id: run.id for run in (first, second)}]


def test_an_attempt_that_is_retried_breaks_nothing(rig):
    rig.create("manual", retries=1)
    rig.create("after job", id="next")
    rig.result(code=1)
    rig.tick(5)
    rig.finish(rig.claim())
    assert rig.statuses("next") == ["queued"]


def test_the_late_success_of_a_lost_run_goes_on_with_the_chain(rig):
    rig.create("manual")
    rig.create("after job", id="next")
    rig.by_hand()
    run = rig.claim()
    rig.tick(11)
    rig.finish(run)
    rig.finish(run)
    assert causes(rig, "next") == ["job job was lost", "queued"]


def test_a_paused_link_is_the_cause_of_the_skips_after_it(rig, chain):
    jobs.set_paused(rig.context, "upload", True)
    end(rig, "dump")
    end(rig, "p1")
    assert (rig.statuses("upload"), causes(rig, "report")) == (["skipped:off"], ["job upload is paused"])
    jobs.set_paused(rig.context, "upload", False)
    jobs.set_paused(rig.context, "p1", True)
    end(rig, "dump")
    assert causes(rig, "report")[-1] == "job photos is paused"


def test_pausing_all_named_jobs_records_one_skip_for_each_later_job(rig, chain):
    jobs.set_paused(rig.context, "dump", True)
    assert rig.runs("upload") == []
    for _ in range(2):
        jobs.set_paused(rig.context, "p1", True)
    assert causes(rig, "upload") == causes(rig, "report") == ["job photos is paused"]


@pytest.mark.parametrize(("hours", "skips"), [(0.5, []), (2, ["job job is paused"])])
def test_a_pause_with_an_end_records_a_skip_only_if_it_costs_a_run(rig, hours, skips):
    rig.create("every 1h")
    rig.create("after job", id="next")
    jobs.set_paused(rig.context, "job", True, rig.store.now() + timedelta(hours=hours))
    assert causes(rig, "next") == skips


def test_a_pause_that_drops_a_queued_run_records_one_skip(rig):
    rig.create("every 1h")
    rig.create("after job", id="next")
    rig.tick(3600)
    jobs.set_paused(rig.context, "job", True)
    assert rig.statuses("next") == ["skipped:upstream"]


def test_a_try_neither_fires_nor_skips_a_later_job(rig, chain):
    for code in (0, 1):
        tries.start_try(rig.context, "upload")
        rig.finish(rig.claim(), code=code)
    assert rig.runs("report") == []


def test_a_cancelled_run_skips_the_rest(rig, chain):
    runs.cancel_run(rig.context, rig.by_hand("upload"))
    assert causes(rig, "report") == ["job upload was cancelled"]


def test_a_later_job_keeps_its_limit_of_runs(rig):
    rig.create("manual")
    rig.create("after job", id="next", repeat=1)
    end(rig, "job")
    end(rig, "job")
    assert (rig.statuses("next"), rig.job("next").state) == (["succeeded"], "completed")


def test_a_long_chain_in_reverse_order_is_imported_and_skipped_to_its_end(rig):
    entries = [entry(f"j{n}", f"after j{n - 1}", id=f"j{n}") for n in range(300, 0, -1)]
    assert import_jobs(rig.context, [*entries, entry("j0", id="j0")], "file").problems == []
    rig.result(job_id="j0", code=1)
    assert causes(rig, "j300") == ["job j0 failed"]


def test_a_loop_through_an_event_ends(rig):
    rig.create("manual")
    rig.create("after job", id="next")
    jobs.update_job(rig.context, "job", {"schedule": "event run.succeeded:next"})
    rig.by_hand()
    for _ in range(20):
        while rig.broker:
            rig.finish(rig.claim())
        rig.tick(3600)
    assert len(rig.runs()) == 6


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ("after report", "cycle: dump after report after upload after dump"),
        ("after dump", "cycle: dump after dump"),
        ("after fotos", "no job 'fotos' to run after. Did you mean 'photos'"),
    ],
)
def test_a_cycle_or_an_unknown_name_is_refused(rig, chain, schedule, message):
    with pytest.raises(BadInput, match=message):
        jobs.update_job(rig.context, "dump", {"schedule": schedule})
    assert rig.job("dump").job.schedule.kind == "manual"


def test_an_undo_cannot_close_a_cycle(rig, chain):
    jobs.update_job(rig.context, "report", {"schedule": "manual"})
    jobs.update_job(rig.context, "dump", {"schedule": "after report"})
    with pytest.raises(BadInput, match="cycle"):
        undo(rig.context, "report")


def test_a_chain_survives_a_new_name_and_an_export(rig, chain):
    jobs.update_job(rig.context, "p1", {"name": "pictures"})
    exported = jobs.export_jobs(rig.context)
    for stored in jobs.list_jobs(rig.context):
        jobs.remove_job(rig.context, stored.job.id)
    assert import_jobs(rig.context, exported["jobs"][::-1], "file").problems == []
    end(rig, "dump")
    end(rig, "p1")
    assert rig.statuses("report") == ["succeeded"]


def test_a_removed_link_is_reported_once_and_an_undo_mends_the_chain(rig, chain, audited):
    jobs.remove_job(rig.context, "p1")
    jobs.update_job(rig.context, "upload", {"timeout": 5})
    end(rig, "dump")
    audited.pass_time(GRACE)
    (told,) = audited.told
    assert "runs after job p1, which does not exist" in told and "cron undo p1" in told
    undo(rig.context, "p1")
    end(rig, "p1")
    assert (causes(rig, "report"), audited.found()) == (["job p1 is removed", "succeeded"], [])


def test_the_auditor_finds_a_link_that_is_paused_or_over(rig, chain, audited):
    jobs.set_paused(rig.context, "dump", True)
    assert audited.found() == [("trigger", "upload")]
    jobs.update_job(rig.context, "dump", {"schedule": "in 1s"})
    jobs.set_paused(rig.context, "dump", False)
    audited.pass_time(3)
    assert audited.found() == []
    end(rig, "p1")
    assert "runs after job dump, which is completed" in rig.findings()[0].text


def test_repair_puts_a_lost_link_back(rig, chain, audited):
    rig.redis.delete(key("later_jobs", "default", "dump"))
    assert audited.found() == [("trigger", "upload")]
    jobs.repair_job(rig.context, "upload")
    assert audited.found() == []


def test_a_restore_keeps_the_links_and_forgets_successes(rig, chain, tmp_path_factory):
    end(rig, "dump")
    path = tmp_path_factory.mktemp("backup") / "backup.tgz"
    backups.back_up(rig.home, path)
    backups.restore_backup(rig.home, rig.url, path, force=True)
    end(rig, "p1")
    assert rig.runs("upload") == []
    end(rig, "dump")
    assert rig.statuses("upload") == ["succeeded"]


def test_a_job_file_follows_a_link_to_its_new_id_and_can_reverse_a_chain(rig):
    assert apply_file(rig, entry("b", "after a", id="b"), entry("a")) == []
    assert apply_file(rig, entry("b", "after a", id="b"), entry("a", id="a2")) == []
    assert rig.job("b").job.earlier_jobs == ("a2",)
    assert apply_file(rig, entry("a", "after b", id="a2"), entry("b", id="b")) == []
    assert rig.job("a2").job.earlier_jobs == ("b",)


def test_a_job_file_keeps_a_job_that_an_entry_still_names(rig):
    apply_file(rig, entry("b", "after a"), entry("a", id="a"))
    (problem,) = apply_file(rig, entry("b", "after a"))
    assert "there is no job 'a'" in problem and rig.job("a")


def test_each_entry_of_a_cycle_in_a_file_is_refused(rig):
    problems = apply_file(rig, entry("a", "after b"), entry("b", "after a"), entry("c", id="c"))
    assert ["cycle" in problem for problem in problems] == [True, True]
    assert rig.store.jobs.ids("default") == {"c"}


@pytest.fixture
def cronjob(rig, agent):
    call = cronjob_tool(Grant(rig.context, agent.create(id="maker", manage_jobs=True).job)).call
    return lambda action="create", **fields: call({"action": action, **fields})


def test_an_agent_chains_only_jobs_whose_output_it_may_read(rig, cronjob):
    rig.create("manual", id="secret", name="The owner's")
    cronjob(id="a", schedule="after maker", command="date")
    cronjob(id="b", schedule="after a", prompt="Look.")
    with pytest.raises(BadInput, match="more than this run of the agent may give"):
        cronjob(schedule="after The owner's", prompt="Look.")


def test_an_agent_cannot_start_a_job_beyond_its_reach_through_a_chain(rig, cronjob):
    rig.create("manual", id="a")
    rig.create("after a", id="b", env={"KEY": "secret"})
    with pytest.raises(WakelineError, match="cannot manage"):
        cronjob("run", job_id="a")
    jobs.remove_job(rig.context, "a")
    with pytest.raises(BadInput, match="may not manage runs after"):
        cronjob(id="a", schedule="1h", command="date")


def test_a_chain_is_no_way_round_the_floor_of_one_minute(cronjob):
    cronjob(id="fast", schedule="every 1s", command="date")
    with pytest.raises(BadInput, match="once a minute"):
        cronjob(schedule="after fast", prompt="Look.")
    cronjob(id="slow", schedule="every 1h", command="date")
    cronjob(schedule="after slow", prompt="Look.")
    with pytest.raises(BadInput, match="once a minute"):
        cronjob("update", job_id="slow", schedule="every 1s")
