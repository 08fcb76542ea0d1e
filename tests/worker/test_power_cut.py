"""What the services find after a power cut: a run that seems to be running, and files that were never flushed."""

from contextlib import closing

import pytest

from gateway_bridge.deciding import unflushed_records
from gateway_bridge.deciding.record_writer import RecordWriter
from worker.machine.boot import boot_id
from worker.machine.dead_workers import DeadWorkerDetector
from worker.sandbox.runtimes import Sandbox


def cut_during_a_run(rig, boot="an earlier boot"):
    """An hourly job's worker dies with the machine, which stays off until a minute after the next slot."""
    rig.create("every 1h", timeout="3h")
    rig.tick(after=3600)
    run = rig.claim(worker="dead")
    folder = rig.home.state / "workers"
    folder.mkdir()
    (folder / "dead.lock").write_text(boot)
    rig.wait(3660, outage=True)
    assert rig.store.attempts.rescue() == []  # after an outage, workers get some seconds to come back
    return run


def start_worker(rig):
    with closing(Sandbox("new", rig.home.state / "sandbox")) as sandbox:
        detector = DeadWorkerDetector(rig.home.state / "workers", "new", rig.store, sandbox)
        detector.fail_their_runs()
        detector.leave(clean=True)


@pytest.mark.parametrize("beat_is_ahead", [False, True])
def test_the_catch_up_run_is_not_skipped_for_a_run_that_died(rig, beat_is_ahead):
    cut_during_a_run(rig)
    if beat_is_ahead:  # the run is taken for lost before its job's slot is fired
        rig.wait(11)
    rig.tick()
    assert rig.statuses() == ["lost" if beat_is_ahead else "running", "queued"]
    assert not rig.broker
    start_worker(rig)
    rig.tick()
    rig.finish(rig.claim())
    assert rig.statuses() == ["lost", "succeeded"]


def test_the_catch_up_run_does_not_overlap_a_run_that_turns_out_to_be_alive(rig):
    run = cut_during_a_run(rig)
    rig.tick()
    assert not rig.broker
    rig.finish(run)
    rig.tick()
    assert rig.claim()


def test_a_run_of_an_earlier_boot_is_ended_before_the_engine_is_up(rig, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{rig.home.root}/no-engine")
    cut_during_a_run(rig)
    (rig.home.state / "sandbox/dead/containers/wakeline-1").mkdir(parents=True)
    start_worker(rig)
    assert rig.runs()[0].reason == "the machine shut down or lost power"
    assert (rig.home.state / "workers/dead.lock").exists()  # its container is still to be removed


def test_a_worker_that_died_by_itself_is_not_put_down_to_the_power(rig):
    cut_during_a_run(rig, boot=boot_id())
    start_worker(rig)
    assert rig.runs()[0].reason == "its worker died"


def test_records_that_were_not_flushed_are_written_again(rig):
    rig.create()
    for text in ("one", "two", "three"):
        rig.result(text)
    records = {path: path.read_text() for path in (rig.profile.records / "job").iterdir()}
    empty, missing, zeros = records
    empty.write_text("")
    missing.unlink()
    zeros.write_bytes(bytes(zeros.stat().st_size))
    with (rig.home.state / "unflushed-records/open").open("ab") as file:
        file.write(b"\ndefa\0\0\xff")
    RecordWriter(rig.home, rig.store).flush()
    assert {path: path.read_text() for path in records} == records


def test_a_record_stays_listed_until_its_disk_is_flushed(rig, monkeypatch):
    rig.create()
    run = rig.result("one")
    listed, seen = unflushed_records.UnflushedRecords(rig.home).listed, []
    monkeypatch.setattr(unflushed_records, "flush_disk", lambda folder: seen.append((folder, listed())))
    for _ in range(2):
        rig.reader.records.flush()
    assert seen == [(rig.profile.records, [("default", run.id)])]
    assert listed() == []
