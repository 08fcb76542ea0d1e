"""What a release has left on disk must open whole. tests/stored/make.py wrote the files, once."""

import json
import re
from typing import get_args

import pytest

from gateway_bridge.catalog import Catalog
from tests.stored.shown import shown
from tests.support.paths import TESTS
from tests.support.rig import outcomes
from wakeline.common.documents import read_document
from wakeline.common.errors import WakelineError
from wakeline.model.capabilities import own_capabilities
from wakeline.model.jobs import Job
from wakeline.model.kinds import USER_KINDS
from wakeline.model.runs import Status
from wakeline.operations import backups, jobs
from wakeline.operations.imports import import_jobs
from wakeline.operations.incoming import raise_event
from wakeline.store import keys
from wakeline.store.archive import read_archive

STORED = TESTS / "stored"
BACKUP, SNAPSHOT, EXPORT = (
    STORED / f"format-1{end}" for end in (".tar.gz", "-snapshot.json", "-export.json")
)
SHOWN = json.loads((STORED / "format-1-shown.json").read_bytes())
# A key that comes after the first release goes here, and the code must do without it.
NOT_IN_FORMAT_1 = {
    *("hook_tokens", "hook_jobs", "hook_deliveries", "hook_delivery_order"),
    *("listening", "listening_gaps", "started_pings"),
    "large_outputs",
    *("later_jobs", "lock_holders", "lock_line"),
    "backups",
    "wakeup",  # a channel
    *("outages", "outdated", "audit", "turn_jobs", "findings", "second_looks", "unreported"),
    "sent",
    "sent_order",
    *("job_edits", "job_state_changes", "removed_jobs"),
    *("file_requests", "file_answers", "link_key"),
    "offer",
    "offer_order",
    *("questions", "question_line", "journal", "standing_approvals"),
    *("quiet_jobs", "heard_as", "unchecked_chats"),
    "downloads",
    *("watch_requests", "watch_view"),
    *("new_items", "run_items"),
}


@pytest.fixture
def then(rig):
    """The rig at the moment when the files were written."""
    rig.wait((read_archive(BACKUP).at - rig.now).total_seconds())
    return rig


def like(found, old):
    """`found` without the fields that have been added since."""
    if isinstance(found, dict) and isinstance(old, dict):
        return {name: like(found[name], old[name]) for name in old if name in found}
    if isinstance(found, list) and isinstance(old, list) and len(found) == len(old):
        return [like(*pair) for pair in zip(found, old, strict=True)]
    return found


def test_format_1_holds_every_kind_of_thing():
    stored = read_archive(BACKUP).keys
    patterns = {
        name: re.sub(r"\{\w+\}", ".+", t.replace("{profile}", "default"))
        for name, t in keys._TEMPLATES.items()
    }
    held = {
        name for name, pattern in patterns.items() if any(re.fullmatch(pattern, key[0]) for key in stored)
    }
    assert patterns.keys() - held - NOT_IN_FORMAT_1 == set()

    exported = read_document(EXPORT)["jobs"]
    first_fields = Job.model_fields.keys() - own_capabilities()
    assert first_fields - {name for job in exported for name in job} == set()
    assert {job["kind"] for job in exported} == {
        kind for kind in USER_KINDS if f"kind:{kind}" not in own_capabilities()
    }
    assert {job["schedule"]["kind"] for job in exported} == {
        *("cron", "interval", "once", "reboot"),
        *("file", "process", "url", "command", "event", "silence"),
    }
    assert {run["status"] for run in SHOWN["default"]["runs"].values()} == set(get_args(Status))


def test_format_1_opens_whole(then):
    rig = then
    restored = backups.restore_backup(rig.home, rig.url, BACKUP, force=False).restored
    assert vars(restored) == {"jobs": 23, "cancelled_runs": 4, "dead_messages": 2, "skipped_slots": 0}

    # A restore gives up what was under way, and changes nothing else.
    expected = json.loads(json.dumps(SHOWN))
    for profile in expected.values():
        for run in profile["runs"].values():
            if run["status"] in ("queued", "running"):
                run["status"] = "cancelled"
                del run["reason"], run["finished_at"]
            elif run["job_id"] == "made":
                run["deliveries"] = [{"status": "suppressed", "reason": "restored"}]
        waiting = [
            *profile["messages"].values(),
            *(d for r in profile["runs"].values() for d in r["deliveries"]),
        ]
        for message in (each for each in waiting if each["status"] == "pending"):
            message["status"] = "dead"
            del message["reason"]
    # So that its next check tells of the trouble again.
    expected["default"]["jobs"]["url"]["trouble"] = None
    assert like(shown(rig.store, rig.now.date()), expected) == expected

    root = rig.home.root
    assert ((root / "scripts/link").readlink().name, (root / "scripts/link").stat().st_mode & 0o777) == (
        "report.sh",
        0o750,
    )
    assert rig.profile.env["TELEGRAM_ALLOWED_USERS"] == "7"
    assert rig.home.profile("work").settings.timezone == "Asia/Tokyo"
    assert all((root / name).read_text() == text for name, text in SHOWN["default"]["bundle"].items())
    assert len(list(rig.profile.records.glob("job/*.md"))) == 2


def test_format_1_goes_on_working(then):
    rig = then
    backups.restore_backup(rig.home, rig.url, BACKUP, force=False)
    assert len(rig.store.watchers.of_queues(["default"])) == 4
    assert raise_event(rig.context, "deploy", "") == 1
    rig.tick(after=3600)
    tickets = {ticket.job_id: ticket for ticket in rig.broker}
    assert tickets.keys() == {"event", "job", "dead"}
    rig.finish(rig.claim(tickets["job"], "w2"), "结果 of job")
    rig.reader.read()
    assert outcomes(rig.runs()[-1]) == [("suppressed", "duplicate")]


def check_jobs(rig, profile, but=()):
    """Each is as it was shown, but for its history."""
    found = {stored.job.id: stored.public() for stored in rig.store.jobs.all(profile)}
    names = (*Job.model_fields, "state", "paused_reason", "fires", "next_run_at")
    expected = {
        job_id: {name: job[name] for name in names if name in job}
        for job_id, job in SHOWN[profile]["jobs"].items()
        if job_id not in but
    }
    expected.get("silence", {}).pop("next_run_at", None)  # it counts from the import
    assert found.keys() == expected.keys()
    assert like(found, expected) == expected


def test_a_snapshot_of_format_1_is_restored_whole(then):
    then.home.profile("work").make_folders()
    assert not backups.restore_snapshot(then.home, Catalog(), SNAPSHOT).failed
    check_jobs(then, "default", but=["filed"])
    check_jobs(then, "work")


def test_an_export_of_format_1_is_imported_whole(then):
    document = read_document(EXPORT)
    assert not import_jobs(then.context, document, "export").failed
    check_jobs(then, "default")
    assert like(jobs.export_jobs(then.context), document) == document


def test_a_snapshot_restores_the_other_profiles_when_one_is_gone(then, tmp_path):
    snapshot = json.loads(SNAPSHOT.read_bytes())
    snapshot["profiles"] = dict(reversed(snapshot["profiles"].items()))
    (tmp_path / "snapshot").write_text(json.dumps(snapshot))
    report = backups.restore_snapshot(then.home, Catalog(), tmp_path / "snapshot")
    (error,) = (str(problem) for problem in report.problems if problem.severity == "error")
    assert "`wakeline profile create work`" in error
    check_jobs(then, "default", but=["filed"])


def test_a_snapshot_of_a_later_format_is_refused(rig, tmp_path):
    (tmp_path / "snapshot").write_text(SNAPSHOT.read_text().replace('"snapshot": 1', '"snapshot": 2'))
    with pytest.raises(WakelineError, match="of format 2, and this Wakeline reads 1"):
        backups.restore_snapshot(rig.home, Catalog(), tmp_path / "snapshot")
    assert jobs.list_jobs(rig.context) == []
