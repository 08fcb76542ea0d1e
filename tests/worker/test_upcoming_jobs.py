"""A worker starts the container of a job shortly before the job is due."""

import pytest

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.sandbox import wait_until
from worker.upcoming_jobs import UpcomingJobs


@pytest.fixture
def look(rig, agent):
    """Lets so many seconds pass, and has the worker look until it knows the time."""
    agent.configure(runtime="container, allow_host: true")
    upcoming = UpcomingJobs(rig.home, rig.store, agent.sandbox, ["default"])

    def look(after):
        rig.wait(after)
        upcoming.look()
        upcoming.look()

    return look


@pytest.fixture
def expected(agent, monkeypatch):
    """The number of runs in each request to the sandbox."""
    requests = []
    monkeypatch.setattr(agent.sandbox, "expect", lambda cwd, enclosure, runs: requests.append(runs))
    return requests


def test_the_run_gets_the_container_that_was_started_for_it(rig, agent, look):
    require_engine()
    rig.create("every 1m", command="echo $HOSTNAME", image=TEST_IMAGE)

    def containers():
        with agent.sandbox.engine.api() as api:
            found = api.containers(filters={"label": f"wakeline.worker={rig.service_runtime.id}"})
        return [container["Id"][:12] for container in found]

    agent.sandbox.engine.info()
    look(after=58)
    wait_until(containers)
    started = containers()
    rig.tick(after=2)
    assert agent.runner.handle(rig.pop()).stdout.split() == started


def test_each_slot_is_expected_once_and_only_when_it_is_near(rig, look, expected):
    for number in range(3):
        rig.create("every 1m", id=f"job-{number}")
    look(after=50)
    assert expected == []
    look(after=8)
    look(after=1)
    assert expected == [3]
    rig.tick(after=1)
    look(after=59)
    assert expected == [3, 3]


@pytest.mark.parametrize(
    "fields",
    [{"runtime": "host"}, {"queue": "any"}, {"text": "Hello."}, {"prompt": "Report."}, {"approval": True}],
)
def test_a_job_that_may_need_no_container_here_is_not_expected(rig, look, expected, fields):
    rig.create("every 1m", **fields)
    look(after=59)
    assert expected == []


def test_a_job_with_a_fault_does_not_keep_the_others_from_being_expected(rig, look, expected):
    (rig.profile.scripts / "gone.sh").touch()
    rig.create("every 1m", id="broken", script="gone.sh")
    rig.create("every 1m")
    (rig.profile.scripts / "gone.sh").unlink()
    look(after=59)
    assert expected == [1]
