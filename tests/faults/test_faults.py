"""The whole system under seeded faults. docs/reliability.md says how to run the long form."""

import os
import shutil
from dataclasses import replace

import pytest

from tests.faults import faults
from tests.faults.checker import breaches
from tests.faults.cluster import BEATS, BRIDGES, WORKERS, running_cluster
from tests.faults.driver import LONG, SHORT, plan
from tests.faults.figures import outcomes, report
from tests.faults.network import Network
from tests.faults.tracing import RESCUE_SECONDS, rescue_times, untraced
from tests.faults.trial import run_trial

SEED = int(os.environ.get("TEST_FAULT_SEED", "1"))
# More jobs for a shorter time overload two cores while a killed worker starts again, and slots are skipped for that.
_LONG_SECONDS, _LONG_SCALE = 540, 4


def _lack():
    if os.geteuid() != 0 or not shutil.which("ip"):
        return "root and `ip`, from iproute2"
    if not shutil.which("cc"):
        return "a C compiler"
    try:
        with Network() as network:
            network.build(["probe"])
    except OSError as error:
        return f"network namespaces ({error})"
    return None


@pytest.fixture(autouse=True)
def _equipped():
    """In CI a skip would hide that nothing was tested."""
    if lack := _lack():
        give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        give_up(f"The fault suite needs {lack}.")


@pytest.mark.timeout(600)
def test_the_promises_hold_through_each_kind_of_fault(tmp_path):
    with running_cluster(tmp_path) as cluster:
        evidence = run_trial(cluster, plan(SHORT, 20, SEED), WORKERS[1])
    print(report(evidence))
    assert breaches(evidence) == []
    done = [run for run in evidence.runs if run.status == "succeeded"]
    assert {run.job.kind for run in done} == {"shell", "prompt", "wake"}

    # The checks of model calls and changes can fail too.
    asks = [effect for effect in evidence.effects if effect.step == "ask-1" and effect.job_id == "prompt-0"]
    changed = next(run for run in done if run.change)
    for breach, spoilt in {
        "model call repeated": replace(evidence, effects=evidence.effects + asks),
        "change lost": replace(evidence, runs=[run for run in evidence.runs if run is not changed]),
        "change doubled": replace(evidence, runs=[*evidence.runs, changed]),
    }.items():
        assert any(found.startswith(breach) for found in breaches(spoilt))


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_rolling_restart_loses_repeats_and_fails_nothing(tmp_path):
    kinds = (BEATS, WORKERS[:2], BRIDGES)
    with running_cluster(tmp_path, [host for hosts in kinds for host in hosts]) as cluster:
        lanes = [[(1, faults.replace, host, None) for host in hosts] for hosts in kinds]
        evidence = run_trial(cluster, lanes, WORKERS[1])
    print(report(evidence))
    assert breaches(evidence) == []
    # On a slow machine a run may meet its job's next slot.
    assert outcomes(evidence).keys() - {"skipped (overlap)"} == {"succeeded"}
    assert [run.id for run in evidence.runs if run.earlier_attempts] == []
    assert len({message["key"] for message in evidence.messages}) == len(evidence.messages)
    assert any(
        run.worker == fault.service and run.started_at.timestamp() < fault.start < run.finished_at.timestamp()
        for fault in evidence.faults
        for run in evidence.runs
    ), "no run was under way when its worker was stopped"


def test_the_checker_fails_without_the_claim(tmp_path):
    with running_cluster(tmp_path, ["beat-1", "worker-1", "bridge-1"], claim=False) as cluster:
        # More copies than any job has attempts.
        evidence = run_trial(cluster, [[(0, faults.duplicate, None, 5)] * 3], None)
    assert any(breach.startswith("command repeated") for breach in breaches(evidence))


@pytest.mark.skipif(os.environ.get("TEST_LONG_FAULTS") != "1", reason="set TEST_LONG_FAULTS=1 to run it")
@pytest.mark.timeout(1200)
def test_the_long_form(tmp_path, capsys):
    with running_cluster(tmp_path) as cluster:
        evidence = run_trial(
            cluster, plan(LONG, _LONG_SECONDS, SEED), "default", scale=_LONG_SCALE, seconds=_LONG_SECONDS
        )
    with capsys.disabled():
        # Under pytest-xdist only stderr reaches the terminal.
        os.write(2, f"\nseed: {SEED}\n{report(evidence)}\n".encode())
    slots, rescues = outcomes(evidence), rescue_times(evidence)
    assert breaches(evidence) == []
    assert slots.total() >= 10_000
    assert len(evidence.faults) >= 100
    assert slots["succeeded"] >= 0.9 * slots.total()
    assert list(untraced(evidence)) == []
    assert rescues
    assert max(rescues) <= RESCUE_SECONDS
