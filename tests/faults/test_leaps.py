"""Leaps of Redis's clock. Only the suite's own redis-server sees them; the machine's clock is never set."""

import time
from contextlib import contextmanager
from datetime import timedelta

import pytest

from beat.leap_guard import HOLD_SECONDS
from tests.faults import checker
from tests.faults.cluster import BEATS, ONE_OF_EACH, running_cluster
from tests.faults.faults import Fault
from tests.faults.servers import HOME_PATH
from tests.faults.trial import Trial
from tests.faults.workload import Workload
from tests.support.waiting import until
from wakeline.operations.jobs import create_job

HOUR, YEAR = 3600, 365 * 86400
_WITH_TWO_BEATS = (*ONE_OF_EACH, BEATS[1])
_RARE_JOBS = {"reminder": "in 20d", "weekly": "every 7d"}
# Slots that a leap back passes over have no record, and those of the other time were never due by the real one.
_ALL_BUT_SLOTS = [check for check in checker.CHECKS if check is not checker.check_slots]


@contextmanager
def _trial(folder, hosts):
    """Beside the workload there are jobs that are not due for days, and every frequent job has some history."""
    with running_cluster(folder, hosts, movable_redis_clock=True) as cluster:
        for job_id, schedule in _RARE_JOBS.items():
            entry = {
                "id": job_id,
                "schedule": schedule,
                "kind": "message",
                "text": job_id,
                "deliver": cluster.chat.target,
            }
            create_job(cluster.context, entry)
        with Trial(cluster, Workload()) as trial:
            trial.wait_for_jobs()
            yield trial


def _set_clock(trial, offset, seconds=0):
    """Puts Redis's clock so far from the real time, and leaves it there for at least so many seconds."""
    fault = Fault("leap", "redis")
    trial.cluster.redis.clock.skew(offset)
    assert abs(trial.cluster.store.now().timestamp() - time.time() - offset) < 30, (
        "Redis's clock was not moved"
    )
    time.sleep(seconds)
    fault.end = time.time()
    trial.faults.append(fault)


def _rare_jobs(cluster):
    """The state, the next slot and the runs of each."""
    jobs = cluster.store.jobs.get_many("default", list(_RARE_JOBS))
    return [(job.state, job.next_run_at, cluster.store.runs.newest("default", job.job.id)) for job in jobs]


def _run_ids(cluster):
    return {run.id for run in cluster.store.runs.newest("default", None, 100_000)}


def _wait_until_owner_is_told(cluster):
    def told():
        at_home = [notice for notice in cluster.chat.notices() if notice["path"] == HOME_PATH]
        return any("Redis's clock" in notice["text"] for notice in at_home)

    until(told, what="the home channel hears of the leap")


def _wait_until_jobs_succeed(trial):
    """A notice is not enough after a leap: each frequent job must do its work again."""
    since = trial.faults[-1].end
    frequent = {job_id for job_id, owed in trial.owed.items() if not owed.is_rare}

    def all_did():
        ended = [effect for effect in trial.cluster.log.effects if effect.step == "end"]
        return frequent <= {effect.job_id for effect in ended if effect.seen_at > since}

    trial.wait_for_jobs()
    until(all_did, what="every frequent job runs after the leap")


def _doubled_slots(evidence):
    return [breach for breach in checker.check_slots(evidence) if breach.startswith("slot doubled")]


# The beat prunes every 10 s, so the shorter leap gives it a chance to do so too.
@pytest.mark.parametrize(
    ("seconds", "hosts"), [(11, ONE_OF_EACH), pytest.param(25, _WITH_TWO_BEATS, marks=pytest.mark.slow)]
)
def test_a_year_ahead_and_back_does_no_harm(tmp_path, seconds, hosts):
    with _trial(tmp_path, hosts) as trial:
        cluster = trial.cluster
        rare_jobs, history = _rare_jobs(cluster), _run_ids(cluster)
        _set_clock(trial, YEAR, seconds)
        _set_clock(trial, 0)
        _wait_until_jobs_succeed(trial)
        _wait_until_owner_is_told(cluster)
        evidence = trial.finish()
        assert _rare_jobs(cluster) == rare_jobs
        assert history <= _run_ids(cluster)
    assert checker.breaches(evidence, _ALL_BUT_SLOTS) == []
    assert _doubled_slots(evidence) == []
    assert [run.id for run in evidence.runs if run.scheduled_at > evidence.end + timedelta(days=1)] == []


@pytest.mark.slow
@pytest.mark.parametrize("offset", [-HOUR, -YEAR])
def test_jobs_go_on_after_a_leap_back_and_after_the_return(tmp_path, offset):
    with _trial(tmp_path, _WITH_TWO_BEATS) as trial:
        cluster = trial.cluster
        history = _run_ids(cluster)
        _set_clock(trial, offset)
        _wait_until_jobs_succeed(trial)
        _wait_until_owner_is_told(cluster)
        _set_clock(trial, 0)
        _wait_until_jobs_succeed(trial)
        evidence = trial.finish()
        assert cluster.store.runs.newest("default", "reminder") == []
        assert history <= _run_ids(cluster)
    # Among these checks is that no slot's command started more often than its job allows.
    assert checker.breaches(evidence, _ALL_BUT_SLOTS) == []


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_leap_ahead_that_stays_counts_as_downtime(tmp_path):
    with _trial(tmp_path, _WITH_TWO_BEATS) as trial:
        cluster = trial.cluster
        rare_jobs = _rare_jobs(cluster)
        _set_clock(trial, HOUR, HOLD_SECONDS)
        _wait_until_jobs_succeed(trial)
        evidence = trial.finish()
        assert _rare_jobs(cluster) == rare_jobs
    # Every slot of the hour has its one record.
    assert checker.breaches(evidence) == []
    (leap,) = evidence.faults
    held = [effect for effect in evidence.effects if effect.slot.timestamp() > leap.start + 10]
    assert min(effect.seen_at for effect in held) > leap.start + HOLD_SECONDS - 5
