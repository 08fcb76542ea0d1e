"""Files follow their runs, and the job that fills `retention.files` pays for it."""

from io import BytesIO
from threading import Event

from beat.file_pruning import prune_files
from beat.pruning import prune
from tests.support.files import result_with_files
from wakeline.runtime.run_files import RunFiles

HALF_MB = bytes(2**19)


def kept(rig):
    prune(rig.home, rig.store, Event())
    prune_files(rig.profile, rig.store)
    return sorted(path.name.rpartition("-")[2] for path in rig.profile.files.glob("*/*"))


def test_a_file_goes_with_its_run(rig):
    rig.configure("retention: {runs_per_job: 1}")
    rig.create()
    for name in "ab":
        result_with_files(rig, {name: b"x"})
    assert kept(rig) == ["b"]


def test_a_file_stays_while_its_message_waits(rig, webhook):
    rig.configure("retention: {runs_per_job: 1}")
    rig.create(deliver=webhook.target, silent=False)
    webhook.answer = lambda _: 503
    for name in "ab":
        result_with_files(rig, {name: b"x"})
    assert kept(rig) == ["a", "b"]


def test_the_job_that_holds_the_most_loses_its_oldest_files(rig):
    rig.configure("retention: {files: 1200k}")
    rig.create(id="small")
    rig.create(id="large")
    for name in "ab":
        result_with_files(rig, {name: b"x"}, job_id="small")
    for name in "cdef":
        result_with_files(rig, {name: HALF_MB}, job_id="large")
    assert kept(rig) == ["a", "b", "e", "f"]


def test_a_received_file_waits_for_its_run_to_be_stored(rig):
    RunFiles(rig.profile, rig.store, "chat-1", "0" * 16).keep(BytesIO(b"x"), 1, "photo", "received")
    assert kept(rig) == ["photo"]
