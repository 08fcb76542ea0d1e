"""Power cuts that tear Redis's append-only file. Work in the dropped end may repeat, and nothing else may go wrong."""

import random
import signal
import time

import pytest

from tests.faults import checker
from tests.faults.cluster import ONE_OF_EACH, running_cluster
from tests.faults.cuts import AppendOnlyFile, length_of_file
from tests.faults.driver import SEED
from tests.faults.faults import Fault
from tests.faults.trial import Trial
from tests.faults.workload import Workload

# Of the scripts, only those that make a run write this field.
_FIRE = b"scheduled_at"


def _breaches(evidence, dropped_ids):
    """The records must be as exact as ever. What was done and said may differ for the runs that were dropped."""
    forgiving = (checker.check_commands, checker.check_messages)
    strict = [check for check in checker.CHECKS if check not in forgiving]
    return checker.breaches(evidence, strict) + [
        breach
        for breach in checker.breaches(evidence, forgiving)
        if not any(dropped in breach for dropped in dropped_ids)
    ]


def _switch_off(cluster, hosts):
    fault = Fault("power cut", "everything" if hosts else "redis")
    for host in hosts:
        cluster.kill(host)
    cluster.redis.stop(signal.SIGKILL)
    return fault


def _switch_on(trial, hosts, fault):
    cluster = trial.cluster
    cluster.redis.start()
    for host in hosts:
        cluster.start(host)
    for host in cluster.processes:
        cluster.wait_for(host)
    fault.end = time.time()
    trial.faults.append(fault)


def test_a_torn_file_leaves_no_half_of_a_script(tmp_path):
    chance = random.Random(SEED)
    with running_cluster(tmp_path, ONE_OF_EACH) as cluster, Trial(cluster, Workload()) as trial:
        set_up = length_of_file(cluster.redis)
        trial.wait_for_jobs()
        fault = _switch_off(cluster, ONE_OF_EACH)
        file = AppendOnlyFile(cluster.redis, set_up)
        cuts = [file.choose_cut(chance, zero_filled) for zero_filled in (True, False) * 2]
        cuts += [file.choose_cut(chance, zero_filled, _FIRE) for zero_filled in (True, False, False, False)]

        # The check can fail: without the repair, some of the same cuts do harm.
        harm = {breach.partition(":")[0] for cut in cuts for breach in file.apply(cut, repair=False)}
        assert harm == {"script half applied", "Redis does not start"}

        assert [breach for cut in cuts for breach in file.apply(cut)] == []
        _switch_on(trial, ONE_OF_EACH, fault)
        evidence = trial.finish()
    assert _breaches(evidence, file.dropped_ids(cuts[-1])) == []


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_jobs_go_on_after_each_of_many_cuts(tmp_path):
    """Each second time only Redis's machine loses power, so the services remember what Redis has forgotten."""
    chance, dropped_ids = random.Random(SEED), set()
    with running_cluster(tmp_path, ONE_OF_EACH) as cluster, Trial(cluster, Workload()) as trial:
        set_up = length_of_file(cluster.redis)
        for hosts in (ONE_OF_EACH, ()) * 6:
            trial.wait_for_jobs()
            fault = _switch_off(cluster, hosts)
            file = AppendOnlyFile(cluster.redis, set_up)
            cut = file.choose_cut(chance, zero_filled=chance.choice([True, False]))
            assert file.apply(cut) == []
            dropped_ids |= file.dropped_ids(cut)
            _switch_on(trial, hosts, fault)
        evidence = trial.finish()
    assert _breaches(evidence, dropped_ids) == []
