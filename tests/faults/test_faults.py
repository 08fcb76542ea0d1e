"""The whole system under seeded faults. docs/reliability.md says how to run the long form."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests.faults import faults, long_form
from tests.faults.checker import breaches
from tests.faults.cluster import BEATS, BRIDGES, ONE_OF_EACH, WORKERS, running_cluster
from tests.faults.driver import SEED, SHORT, long_lanes, plan
from tests.faults.figures import outcomes, report
from tests.faults.liveness import PATIENCE, check_liveness
from tests.faults.trial import run_trial
from tests.faults.workload import Workload
from tests.support.engine import require_engine


def _kinds_of_breach(evidence):
    return {breach.partition(":")[0] for breach in breaches(evidence)}


def _assert_that_checks_of_work_can_fail(evidence):
    asks = [effect for effect in evidence.effects if effect.step == "ask-1" and effect.job_id == "prompt-0"]
    contained = [effect for effect in evidence.effects if effect.job_id == "container-0"]
    changed = next(run for run in evidence.runs if run.status == "succeeded" and run.change)
    for breach, spoilt in {
        "model call repeated": replace(evidence, effects=evidence.effects + asks * 20),
        "command repeated": replace(evidence, effects=evidence.effects + contained),
        "change lost": replace(evidence, runs=[run for run in evidence.runs if run is not changed]),
        "change doubled": replace(evidence, runs=[*evidence.runs, changed]),
    }.items():
        assert breach in _kinds_of_breach(spoilt)


def _assert_that_checks_of_agents_can_fail(evidence):
    def logged(step):
        return [effect for effect in evidence.effects if effect.step == step]

    def without(*steps):
        return [effect for effect in evidence.effects if effect.step not in steps]

    denied_but_made = [replace(effect, step="call-2") for effect in logged("deny-call")]
    for breach, effects in (
        ("tool call repeated", evidence.effects + logged("call-1")),
        ("tool call left out", without("call-1", "call-3")),
        ("stored reply asked for again", evidence.effects + logged("ask-2")),
        ("call not approved", evidence.effects + denied_but_made),
        ("call not approved", without("approve-call") + logged("approve-call")),  # approved too late
        ("start not approved", without("approve-start")),
        ("question repeated", evidence.effects + logged("approve-call")),
    ):
        assert breach in _kinds_of_breach(replace(evidence, effects=effects))
    # As if the script had run again after each worker's death, with no failure to account for that.
    again = [replace(effect, attempt=effect.attempt + 1) for effect in logged("ask-1")]
    runs = [run.model_copy(update={"attempt": run.attempt + 1}) for run in evidence.runs]
    assert "run started afresh" in _kinds_of_breach(
        replace(evidence, runs=runs, effects=evidence.effects + again)
    )


def _assert_that_checks_of_turns_can_fail(evidence):
    talk = evidence.conversation
    turn = next(
        turn
        for turn in talk.turns
        if turn.status == "succeeded" and turn.attempt == 1 and not turn.deliveries[0].possible_duplicate
    )
    others = [other for other in talk.turns if other is not turn]
    sent_twice = turn.model_copy(update={"deliveries": turn.deliveries * 2})
    for breach, spoilt in {
        "turn missing": replace(talk, turns=others),
        "turn doubled": replace(talk, turns=[*talk.turns, turn]),
        "turn repeated": replace(talk, model_calls=talk.model_calls * 2),
        "reply lost": replace(talk, replies=[text for text in talk.replies if text != turn.output]),
        "reply repeated": replace(talk, replies=[*talk.replies, turn.output]),
        "reply under several ids": replace(talk, turns=[*others, sent_twice]),
    }.items():
        assert breach in _kinds_of_breach(replace(evidence, conversation=spoilt))


def _assert_that_the_check_of_liveness_can_fail(evidence):
    job_id, stopped_at = "retried-0", evidence.faults[-1].end

    def is_silent(delay, *notices):
        """As if the job had stood still after the last fault, for so many seconds."""
        effects = [
            replace(effect, seen_at=effect.seen_at + delay)
            if effect.job_id == job_id and effect.seen_at > stopped_at
            else effect
            for effect in evidence.effects
        ]
        found = breaches(replace(evidence, effects=effects, notices=notices), [check_liveness])
        return any(breach.startswith(f"job stopped in silence: {job_id},") for breach in found)

    too_long = 2 * PATIENCE
    assert is_silent(too_long)
    assert not is_silent(too_long, {"text": f"Job {job_id} has not started.", "at": stopped_at + 30})
    assert is_silent(too_long, {"text": f"All clear: job {job_id} is no longer late.", "at": stopped_at + 30})
    assert is_silent(too_long, {"text": f"Job slow-{job_id} has not started.", "at": stopped_at + 30})
    assert is_silent(too_long, {"text": f"Job {job_id} has not started.", "at": stopped_at + too_long})


@pytest.mark.timeout(600)
def test_the_promises_hold_through_each_kind_of_fault(tmp_path):
    require_engine()
    workload = Workload(agent_queue=WORKERS[1], container_queue=WORKERS[0], chat=True)
    with running_cluster(tmp_path) as cluster:
        evidence = run_trial(cluster, workload, plan(SHORT, 20, SEED))
    print(report(evidence))
    assert breaches(evidence) == []
    done = [run for run in evidence.runs if run.status == "succeeded"]
    assert {run.job.kind for run in done} == {"shell", "prompt", "wake"}
    assert any(run.job.runtime == "container" for run in done)

    _assert_that_checks_of_work_can_fail(evidence)
    _assert_that_checks_of_agents_can_fail(evidence)
    _assert_that_checks_of_turns_can_fail(evidence)
    _assert_that_the_check_of_liveness_can_fail(evidence)


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_rolling_restart_loses_repeats_and_fails_nothing(tmp_path):
    require_engine()
    kinds = (BEATS, WORKERS[:2], BRIDGES)
    workload = Workload(agent_queue="default", container_queue="default", chat=True)
    with running_cluster(tmp_path, [host for hosts in kinds for host in hosts]) as cluster:
        lanes = [[(1, faults.replace, host, None) for host in hosts] for hosts in kinds]
        # The trial outlasts the auditor's grace, so that a false alarm has time to come.
        evidence = run_trial(cluster, workload, lanes, seconds=60)
    print(report(evidence))
    assert breaches(evidence) == []
    assert evidence.notices == []
    # On a slow machine a run may meet its job's next slot.
    assert outcomes(evidence).keys() - {"skipped (overlap)"} == {"succeeded"}
    conversation = evidence.conversation
    assert [run.id for run in evidence.runs + conversation.turns if run.earlier_attempts] == []
    assert len({message["key"] for message in evidence.messages}) == len(evidence.messages)
    assert conversation.replies == [f"answer {number + 1}" for number in range(conversation.asked)]
    assert any(
        run.worker == fault.service and run.started_at.timestamp() < fault.start < run.finished_at.timestamp()
        for fault in evidence.faults
        for run in evidence.runs
    ), "no run was under way when its worker was stopped"


def test_the_checker_fails_without_the_claim(tmp_path):
    with running_cluster(tmp_path, ONE_OF_EACH, without="claim") as cluster:
        # More copies than any job has attempts.
        evidence = run_trial(cluster, Workload(), [[(0, faults.duplicate, None, 5)] * 3])
    assert "command repeated" in _kinds_of_breach(evidence)


@pytest.mark.slow
def test_the_checker_fails_without_the_journal(tmp_path):
    with running_cluster(tmp_path, ONE_OF_EACH, without="journal") as cluster:
        evidence = run_trial(cluster, Workload(agent_queue="default"), [[]], seconds=20)
    assert {"tool call repeated", "stored reply asked for again", "call not approved"} <= _kinds_of_breach(
        evidence
    )


@pytest.mark.skipif(os.environ.get("TEST_LONG_FAULTS") != "1", reason="set TEST_LONG_FAULTS=1 to run it")
@pytest.mark.timeout(long_form.SECONDS + 1200)
def test_the_long_form(capsys):
    def show(text):
        with capsys.disabled():
            # Under pytest-xdist only stderr reaches the terminal.
            os.write(2, f"\n{text}\n".encode())

    require_engine()
    # pytest removes its own folders after a few more runs.
    folder, began = Path(tempfile.mkdtemp(prefix="wakeline-faults-")), time.monotonic()
    show(f"The logs and the evidence are kept in {folder}")
    workload = Workload(long_form.SCALE, agent_queue="default", container_queue="default", chat=True)
    lanes = plan(long_lanes(long_form.SHARE), long_form.SECONDS, SEED)
    with running_cluster(folder, grace=long_form.GRACE) as cluster:
        evidence = run_trial(cluster, workload, lanes, long_form.SECONDS)
    shortfalls = list(long_form.shortfalls(evidence))
    show(f"seed: {SEED}\nseconds: {time.monotonic() - began:.0f}\n{report(evidence)}")
    assert shortfalls == []
