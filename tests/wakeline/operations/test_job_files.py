"""`cron import`, `cron export` and the watched job file."""

import json
from datetime import timedelta

import pytest

from gateway_bridge.catalog import Catalog
from tests.support.rig import START
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import Home
from wakeline.operations import jobs
from wakeline.operations.context import Context
from wakeline.operations.imports import import_jobs
from wakeline.operations.job_files import apply_job_files
from wakeline.operations.status import read_status


def entry(name, /, **fields):
    return {"id": name, "kind": "shell", "command": "true", "schedule": "every 10m", **fields}


def apply(rig, *entries, text=None):
    rig.profile.job_files[0].write_text(json.dumps({"jobs": entries}) if text is None else text)
    return [str(problem).partition(": ")[2] for problem in apply_job_files(rig.context).problems]


def ids(rig):
    return [stored.job.id for stored in jobs.list_jobs(rig.context)]


def test_odd_entries_are_read_where_their_meaning_is_plain(rig):
    unnamed = {"command": "date", "schedule": "1h"}
    odd = [entry("a", next_run_at="soon"), entry("b", origin="cli"), entry("c", repeat=1), unnamed]
    assert apply(rig, *odd, entry("d", timout=5), "text", entry("a")) == [
        "jobs[4] ('d'): timout: there is no such field. Did you mean 'timeout'?",
        "jobs[5]: 'text' is not a job. Write a job as a group of `name: value` fields.",
        "jobs[6] ('a'): id: an earlier entry is the same job. Give each an id of its own.",
    ]
    first = ids(rig)
    assert (first[:3], len(first)) == (["a", "b", "c"], 4)
    assert (rig.job("b").job.deliver, rig.job("c").job.repeat, rig.job(first[3]).job.name) == (
        "local",
        1,
        "date",
    )
    apply(rig, *odd)
    assert ids(rig) == first


def test_applying_again_keeps_the_pause_the_count_the_anchor_and_the_expiry(rig):
    apply(rig, entry("a", until="in 1d"), entry("b"), entry("c", schedule="in 1h"))
    rig.tick(after=650)
    jobs.set_paused(rig.context, "b", True)
    new = {"command": "echo new"}
    apply(rig, entry("a", until="in 1d", **new), entry("b", **new), entry("c", schedule="in 1h", **new))
    a = rig.job("a")
    assert (a.job.command, a.fires, a.next_run_at) == ("echo new", 1, START + timedelta(minutes=20))
    assert a.job.until.expires == START + timedelta(days=1)
    assert (rig.job("b").state, rig.job("c").next_run_at) == ("paused", START + timedelta(hours=1))


def test_a_change_of_enabled_in_the_file_applies(rig):
    for enabled, state in ((False, "paused"), ("yes", "scheduled"), ("False", "paused")):
        apply(rig, entry("a", enabled=enabled))
        assert rig.job("a").state == state


def test_a_broken_entry_keeps_its_last_good_version_and_is_reported_once(rig, webhook):
    rig.configure(f"delivery: {{home: '{webhook.target}'}}")
    apply(rig, entry("a"), entry("b"), entry("gone"))
    for _ in range(2):
        apply(rig, entry("a", schedule="whenever"), entry("b", command="echo new"))
    assert (ids(rig), rig.job("a").job.schedule.seconds, rig.job("b").job.command) == (
        ["a", "b", "gone"],
        600,
        "echo new",
    )
    assert any("('a'): schedule" in warning for warning in read_status(rig.context).warnings)
    rig.bridge()
    assert len(webhook.texts()) == 1 and "('a'): schedule" in webhook.texts()[0]
    apply(rig, entry("a"))
    assert rig.store.jobs.file_state("default").problems == []


@pytest.mark.parametrize(
    "text", ['{"jobs": [{"id": "a"', "", '{"jbos": []}', "3", "jobs:", "{}", '[{"command": "x"}]']
)
def test_a_broken_file_removes_nothing(rig, text):
    apply(rig, entry("a"))
    assert apply(rig, text=text)
    assert ids(rig) == ["a"]


def test_only_the_home_that_had_the_file_takes_its_absence_for_deletion(rig, tmp_path):
    apply(rig, entry("a"))
    rig.create()
    apply_job_files(Context(Home(tmp_path / "other").profile("default"), Catalog(), rig.store))
    assert ids(rig) == ["a", "job"]
    rig.profile.job_files[0].unlink()
    apply_job_files(rig.context)
    assert ids(rig) == ["job"]


def test_a_files_job_is_edited_and_removed_only_there(rig):
    apply(rig, entry("a"))
    for attempt in (
        lambda: jobs.update_job(rig.context, "a", {"name": "x"}),
        lambda: jobs.remove_job(rig.context, "a"),
    ):
        with pytest.raises(WakelineError, match=r"jobs\.json"):
            attempt()
    assert "jobs.json" in import_jobs(rig.context, entry("a", command="x"), "f").problems[0].message
    assert rig.job("a").job.command == "true"


def test_importing_twice_changes_nothing(rig):
    document = [entry("a"), {"name": "no id", "text": "hi", "schedule": "in 2h"}]
    import_jobs(rig.context, document, "f")
    before = jobs.list_jobs(rig.context)
    rig.wait(100)
    assert [applied.change for applied in import_jobs(rig.context, document, "f").applied] == [
        "unchanged"
    ] * 2
    assert jobs.list_jobs(rig.context) == before


def test_an_import_warns_of_what_is_missing_refuses_what_is_forbidden_and_fires_nothing(rig):
    document = [entry("a", cwd="not-yet"), entry("b", cwd="/etc"), entry("c", schedule="2090-01-01T00:00")]
    report = import_jobs(rig.context, document, "f")
    assert [(p.severity, p.message.split(":")[0]) for p in report.problems] == [
        ("warning", "cwd"),
        ("error", "cwd"),
        ("warning", "schedule"),
    ]
    rig.tick()
    assert (ids(rig), rig.job("c").state, rig.broker) == (["a", "c"], "completed", [])


@pytest.mark.parametrize("form", ["export", "list"])
def test_jobs_round_trip(rig, webhook, form):
    rig.create(
        "every 90s", id="a", repeat=5, env={"A": "1"}, deliver=webhook.target, until="in 9d", timeout=1.5
    )
    rig.create("0 9 * * MON", id="b", command=["echo", "a b"], tz="Asia/Tokyo", dedup="24h", silent=False)
    rig.create("in 1m", id="c", text="hello")
    jobs.set_paused(rig.context, "b", True)
    rig.tick(after=100)

    def facts():
        return [(s.job, s.state, s.fires, s.next_run_at) for s in jobs.list_jobs(rig.context)]

    before = facts()
    listed = [stored.public() for stored in jobs.list_jobs(rig.context)]
    document = json.loads(json.dumps(listed if form == "list" else jobs.export_jobs(rig.context)))
    rig.reset()
    rig.wait(100)
    assert import_jobs(rig.context, document, "f").problems == []
    assert facts() == before


def test_a_name_must_be_unique_to_stand_for_an_id(rig):
    rig.create(id="a", name="twin"), rig.create(id="b", name="twin")
    with pytest.raises(BadInput, match="Use an id: a, b"):
        jobs.find_job(rig.context, "twin")
    jobs.update_job(rig.context, "b", {"name": "other"})
    assert jobs.find_job(rig.context, "twin").job.id == "a"


def test_a_typo_in_an_id_removes_no_job_and_a_broken_entry_doubles_none(rig):
    def nameless(command, **fields):
        return {"command": command, "schedule": "1h", **fields}

    def names():
        return [stored.job.name for stored in jobs.list_jobs(rig.context)]

    apply(rig, entry("keep", name="Keep"), nameless("backup --all"), nameless("echo v2"), entry("gone"))
    typo = {"idd" if name == "id" else name: value for name, value in entry("keep", name="Keep").items()}
    apply(rig, typo, nameless("backup --all", timout=1), nameless("echo v3"))
    assert names() == ["Keep", "backup --all", "echo v2", "gone"]
    assert (
        rig.store.jobs.file_state("default").problems[-1].endswith("not added until it is mended: echo v3.")
    )
    apply(rig, entry("keep", name="Keep"), nameless("backup --all"), nameless("echo v3"))
    assert names() == ["Keep", "backup --all", "echo v3"]


def test_a_file_replaced_by_one_broken_entry_removes_nothing_and_says_so(rig, webhook):
    rig.configure(f"delivery: {{home: '{webhook.target}'}}")
    apply(rig, *map(entry, "abcd"))
    apply(rig, {"id": "x", "schedule": "whenever"})
    rig.bridge()
    (told,) = webhook.texts()
    assert ids(rig) == list("abcd")
    assert "No job was removed" in told and "kept until it is mended: a, b, c, d." in told


def test_a_job_that_is_broken_on_its_way_to_another_file_is_kept(rig):
    apply(rig, entry("a"), entry("b"))
    rig.profile.job_files[1].write_text("jobs: [{id: b, command: 'true'")
    apply(rig, entry("a"))
    assert ids(rig) == ["a", "b"]


def test_a_new_entry_beside_a_broken_one_is_added_when_no_job_is_missing(rig):
    apply(rig, entry("a"))
    apply(rig, entry("a", timout=1), entry("b"))
    assert ids(rig) == ["a", "b"]
