"""A service on another machine sends files to the home's beat, and fetches them from it."""

import random
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from threading import Event, Thread

import pytest

from tests.support.waiting import until
from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home
from wakeline.runtime import file_folder
from wakeline.runtime.run_files import FileGone, RunFiles
from wakeline.store.keys import key

DATA = random.Random(1).randbytes(2 * file_folder.PIECE_BYTES + 5)


@contextmanager
def beat(rig, answer=None):
    stop, channel = Event(), key("file_requests", str(rig.store.connection.database))
    answer = answer or partial(file_folder.answer, rig.home)
    thread = Thread(target=rig.store.file_relay.serve, args=(answer, stop))
    thread.start()
    until(lambda: rig.redis.pubsub_numsub(channel)[0][1])
    try:
        yield
    finally:
        stop.set()
        rig.redis.publish(channel, "{}")  # wakes it
        thread.join()


@pytest.fixture
def elsewhere(rig, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("other"), joined=True)
    home.make_folders()
    return RunFiles(home.profile("default"), rig.store, "job", "run")


def test_a_file_travels_both_ways_and_leaves_nothing_in_redis(rig, elsewhere):
    keys = set(rig.redis.keys())
    with beat(rig):
        file = elsewhere.keep(BytesIO(DATA), len(DATA), "a.bin")
        with elsewhere.open(file) as fetched:
            assert fetched.read() == DATA
    (path,) = rig.profile.files.glob("*/*")
    assert path.read_bytes() == DATA
    assert set(rig.redis.keys()) == keys


def test_without_a_beat_the_sender_is_told_to_wait(elsewhere):
    with pytest.raises(StoreUnavailable, match="beat"):
        elsewhere.keep(BytesIO(DATA), len(DATA), "a.bin")


def test_a_transfer_that_lost_its_start_is_sent_again_whole(rig, elsewhere):
    def restarted(request):
        for draft in rig.profile.files.glob("*/*.part"):
            draft.unlink()
        return file_folder.answer(rig.home, request)

    with beat(rig, restarted), pytest.raises(StoreUnavailable):
        elsewhere.keep(BytesIO(DATA), len(DATA), "a.bin")
    assert not list(rig.profile.files.glob("*/*"))


def test_a_file_that_the_home_has_removed_is_gone(rig, elsewhere):
    with beat(rig):
        file = elsewhere.keep(BytesIO(b"x"), 1, "a.bin")
        next(rig.profile.files.glob("*/*")).unlink()
        with pytest.raises(FileGone):
            elsewhere.open(file)


def test_the_beat_reads_nothing_outside_the_folder_of_files(rig):
    address = {"profile": "default", "job_id": "..", "stored_name": "../config.yaml"}
    assert "piece" not in file_folder.answer(rig.home, {"address": address, "offset": 0})
