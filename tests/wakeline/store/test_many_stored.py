"""The chores that must stay cheap when much is stored."""

import os
import time

from gateway_bridge.deciding import pruner
from wakeline.operations import jobs
from wakeline.operations.imports import import_jobs
from wakeline.runtime.snapshots import read_snapshot, write_snapshot


def test_a_snapshot_read_in_pages_is_the_export(rig, monkeypatch):
    monkeypatch.setattr("wakeline.store.jobs._PAGE", 2)
    for number, text in enumerate(["plain", 'a "quote", \\ and }', "línea\n二", "x"]):
        rig.create("every 1m", id=f"job-{number}", text=text)
    rig.tick(after=60)
    jobs.set_paused(rig.context, "job-1", True)
    expected = jobs.export_jobs(rig.context)["jobs"]
    import_jobs(rig.context, [{"id": "filed", "schedule": "1h", "text": "x"}], "file", source="jobs.json")
    write_snapshot(rig.home, rig.store)
    (path,) = rig.home.state.glob("snapshots/jobs-*.json")
    assert [job.entry for job in read_snapshot(path)["default"]] == expected


def test_records_are_read_again_only_when_some_came_or_grew_old(rig, monkeypatch):
    rig.configure("retention: {days: 0.01}")
    rig.create("every 1000d")
    for _ in range(3):
        rig.result(after=1)
    folder, listed, listdir = rig.profile.records / "job", [], os.listdir
    monkeypatch.setattr(pruner.os, "listdir", lambda path: listed.append(path) or listdir(path))
    for _ in range(2):
        rig.reader.maintain_records()
    assert listed.count(str(folder)) == 1 and len(listdir(folder)) == 3

    later = time.time() + 1000
    monkeypatch.setattr(pruner.time, "time", lambda: later)
    rig.reader.maintain_records()
    assert len(listdir(folder)) == 1
