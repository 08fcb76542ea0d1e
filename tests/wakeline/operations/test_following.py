"""Following a run through an outage of Redis."""

import pytest

from tests.support.api import answer, api_client
from wakeline.common.errors import StoreUnavailable
from wakeline.operations import runs
from wakeline.store.runs import Runs


@pytest.fixture
def run(rig):
    rig.create()
    rig.by_hand()
    return rig.claim()


@pytest.fixture
def outage(rig, run, monkeypatch):
    """Makes a method of the store fail at some of its calls, counted from 1. The run ends meanwhile."""

    def stage(name, failing):
        real, calls = getattr(Runs, name), []

        def call(*arguments):
            calls.append(arguments)
            if len(calls) in failing:
                rig.finish(run, "done")
                raise StoreUnavailable("Redis does not answer")
            return real(*arguments)

        monkeypatch.setattr(Runs, name, call)

    return stage


def test_the_command_waits_out_a_short_outage(rig, run, outage):
    outage("get", (2, 3))
    assert runs.wait_for_run(rig.context, run.id).stdout == "done"


def test_the_api_waits_out_a_short_outage(rig, run, outage):
    outage("get", (2, 3))
    with api_client(rig) as api:
        assert answer(api.get(f"/runs/{run.id}?wait=200"))["stdout"] == "done"


def test_a_long_outage_ends_the_wait(rig, run, outage, monkeypatch):
    monkeypatch.setattr(runs, "OUTAGE_SECONDS", 0)
    outage("get", (2,))
    with pytest.raises(StoreUnavailable):
        runs.wait_for_run(rig.context, run.id)


@pytest.mark.parametrize("follow", [False, True])
def test_logs_say_at_once_that_redis_was_away_from_the_start(rig, run, outage, follow):
    outage("get", (1,))
    with pytest.raises(StoreUnavailable):
        list(runs.run_output(rig.context, run.id, follow=follow))


def test_the_commands_logs_outlast_an_outage_that_begins_within_a_look(rig, run, outage):
    outage("chunks", (1,))
    assert [chunk.text for chunk in runs.run_output(rig.context, run.id, follow=True)] == ["done", ""]


def test_the_apis_logs_outlast_an_outage_that_begins_within_a_look(rig, run, outage):
    outage("chunks", (1,))
    with api_client(rig) as api:
        assert answer(api.get(f"/runs/{run.id}/logs?follow=true")) == {"stream": "stdout", "text": "done"}
