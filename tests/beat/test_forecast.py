"""A crowd is planned before its slot, and must come out as if it had been planned at it."""

from datetime import timedelta

import pytest

from tests.support.rig import START
from wakeline.operations import jobs

_CROWD = 210  # more than one batch


@pytest.fixture
def crowd(rig):
    for number in range(_CROWD):
        rig.create("* * * * *", id=f"job-{number}")
    rig.tick(after=59)
    assert not rig.broker
    return rig


def test_a_planned_crowd_fires_once_and_is_not_planned_again(crowd, monkeypatch):
    monkeypatch.setattr("beat.ticker.plan_firing", None)
    crowd.tick(after=0.999)
    assert not crowd.broker
    crowd.tick(after=0.002)
    assert sorted(ticket.job_id for ticket in crowd.broker) == sorted(f"job-{n}" for n in range(_CROWD))
    assert [run.scheduled_at for run in crowd.runs("job-209")] == [START + timedelta(minutes=1)]
    assert crowd.job("job-209").next_run_at == START + timedelta(minutes=2)


def test_what_changes_after_the_plan_counts(crowd):
    jobs.set_paused(crowd.context, "job-0", True)
    jobs.remove_job(crowd.context, "job-1")
    jobs.update_job(crowd.context, "job-2", {"schedule": "0 * * * *"})
    jobs.update_job(crowd.context, "job-3", {"command": "echo new"})
    crowd.create("* * * * *", id="late")
    crowd.tick(after=1)
    fired = sorted(ticket.job_id for ticket in crowd.broker)
    assert fired == sorted(["late", *(f"job-{n}" for n in range(3, _CROWD))])
    assert crowd.runs("job-3")[0].job.command == "echo new"


def test_a_plan_that_the_beat_slept_through_is_dropped(crowd):
    crowd.tick(after=181)
    assert crowd.statuses("job-0") == ["skipped:missed", "queued"]
    assert crowd.runs("job-0")[-1].scheduled_at == START + timedelta(minutes=4)
