"""What retention removes when space is short, or the clock cannot be trusted."""

import os
import time
from types import SimpleNamespace

import pytest

from gateway_bridge.deciding import pruner
from wakeline.store.keys import key
from wakeline.store.retention import fair_share
from wakeline.store.scripts import LEASE_SECONDS

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400


def prune(rig, after=0):
    rig.wait(after)
    list(rig.store.retention.prune("default", rig.profile.settings.retention))
    rig.reader.maintain_records()


def hold_for(rig, hours):
    for _ in range(hours):
        prune(rig, after=HOUR)


def recorded(rig, job_id="job"):
    return {path.stem[-16:] for path in (rig.profile.records / job_id).iterdir()}


def kept(rig):
    """How many runs, records and dead messages there are."""
    return len(rig.runs()), len(recorded(rig)), rig.store.outbox.counts("default").dead


@pytest.mark.parametrize(
    ("sizes", "space", "share"), [([1, 2, 100], 50, 47), ([40, 60, 2], 50, 24), ([1, 2], 50, 2), ([], 50, 0)]
)
def test_the_largest_holders_share_what_the_others_leave(sizes, space, share):
    assert fair_share(sizes, space) == share


def test_the_job_that_fills_the_space_pays(rig, monkeypatch):
    monkeypatch.setattr("wakeline.store.retention._STEP", 4)
    rig.configure("retention: {output: 1m}")
    rig.create(id="backup"), rig.create(id="loud")
    failures = [rig.result(code=1, stderr="no space", job_id="backup", after=1).id for _ in range(5)]
    loud = [rig.result("x" * 100_000, job_id="loud", after=1).id for _ in range(20)]
    prune(rig)
    assert [run.id for run in rig.runs("backup")] == failures
    assert [run.id for run in rig.runs("loud")] == loud[-10:]
    assert recorded(rig, "backup") == set(failures)
    assert recorded(rig, "loud") == set(loud[-11:])


def test_no_other_job_pays_for_output_that_cannot_be_removed_yet(rig):
    rig.configure("retention: {output: 1m}")
    rig.create(id="backup"), rig.create(id="loud")
    for _ in range(3):
        rig.result("done", job_id="backup")
    for _ in range(3):
        rig.by_hand("loud")
        rig.finish(rig.claim(), "x" * 600_000)
    prune(rig)
    assert (len(rig.runs("backup")), len(rig.runs("loud"))) == (3, 3)


@pytest.fixture
def history(rig, webhook, monkeypatch):
    """Three runs, each with a record and a dead message. The machine's clock moves with Redis's."""
    webhook.answer = lambda post: 404
    rig.create("every 1000d", deliver=webhook.target, silent=False)
    for text in "abc":
        rig.result(text, after=1)
    offset = rig.now.timestamp() - time.time()
    for path in (rig.profile.records / "job").iterdir():
        os.utime(path, (path.stat().st_mtime + offset,) * 2)
    monkeypatch.setattr(pruner, "time", SimpleNamespace(time=lambda: rig.now.timestamp()))
    prune(rig)


def test_a_leap_that_comes_back_prunes_nothing(rig, history):
    prune(rig, after=YEAR), prune(rig, after=25), prune(rig, after=-YEAR)
    hold_for(rig, 25)
    assert kept(rig) == (3, 3, 3)


def test_a_gap_counts_once_the_clock_has_held_for_a_day(rig, history):
    prune(rig, after=YEAR)
    hold_for(rig, 23)
    assert kept(rig) == (3, 3, 3)
    hold_for(rig, 1)
    assert kept(rig) == (1, 1, 0)


def test_pruning_goes_on_as_soon_as_the_clock_is_back(rig, history):
    rig.configure("retention: {days: 0.1}")
    prune(rig, after=YEAR), prune(rig, after=-YEAR)
    hold_for(rig, 3)
    assert kept(rig) == (1, 1, 0)


def test_a_machine_that_sleeps_every_night_still_prunes(rig, history):
    rig.configure("retention: {days: 3}")
    for _ in range(6):
        hold_for(rig, 8)
        prune(rig, after=16 * HOUR)
    assert kept(rig) == (1, 1, 0)


def test_runs_that_are_dated_in_the_future_do_not_block_pruning(rig):
    rig.create("every 1000d")
    rig.result(after=YEAR), rig.result(after=-YEAR)
    last = rig.result(after=31 * DAY)
    prune(rig)
    assert [run.id for run in rig.runs()] == [last.id]


def test_records_that_are_dated_in_the_future_do_not_push_out_new_ones(rig):
    rig.configure("retention: {runs_per_job: 2}")
    rig.create("every 1000d")
    rig.result(after=YEAR), rig.result(after=1)
    new = {rig.result(after=-YEAR).id, rig.result(after=1).id}
    prune(rig)
    assert recorded(rig) == new


def test_a_run_stays_while_an_earlier_attempt_holds_a_lock(rig):
    rig.create("every 1000d", retries=1, timeout="12h")
    run_id = rig.by_hand()
    rig.claim()
    rig.tick(after=LEASE_SECONDS), rig.tick(after=5)
    rig.finish(rig.claim())
    rig.bridge()
    # As if a later run had ended, since a job's last run stays in any case.
    rig.redis.hset(key("job", "default", "job"), "last_run_id", "another")
    prune(rig, after=31 * DAY)
    assert [run.id for run in rig.runs()] == [run_id]
    rig.tick()
    prune(rig)
    assert rig.runs() == []
