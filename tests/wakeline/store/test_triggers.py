"""From a watcher's changes, an event or a silence, to runs."""

import os

import pytest

from tests.support.model import Fail
from wakeline.common.errors import BadInput
from wakeline.model.targets import LOCAL
from wakeline.operations import jobs
from wakeline.operations.imports import import_jobs
from wakeline.operations.incoming import raise_event, receive_message
from wakeline.store.scripts import LEASE_SECONDS
from wakeline.store.watchers import Change


def report(rig, *lines, worker="w1"):
    watchers = rig.store.watchers
    watchers.hold(worker, ["default"])
    (watched,) = watchers.of_queues(["default"])
    return watchers.report(
        worker, watched, watched.baseline, f"{watched.baseline}+", Change(lines) if lines else None
    )


def finish_all(rig, after=0, code=0):
    rig.tick(after=after)
    while rig.broker:
        rig.finish(rig.claim(), code=code)
        rig.tick()


def test_a_log_with_400_lines_a_minute_for_an_hour_fires_a_few_times_and_loses_no_count(rig, webhook):
    rig.create("file app.log matching ERROR", deliver=webhook.target)
    for step in range(360):
        report(rig, *(f"ERROR {step}.{n}" for n in range(67)))
        finish_all(rig, 10)
    assert len(rig.runs()) == 6
    finish_all(rig, 3600)
    counts = [run.change.count("ERROR") + int(run.change.split("(and ")[1].split()[0]) for run in rig.runs()]
    assert sum(counts) == 360 * 67
    rig.bridge()
    assert [text.split(",")[0] for text in webhook.texts()] == ["Watcher job keeps firing"]

    rig.wait(7200)
    for _ in range(2):
        report(rig, "ERROR after a quiet spell")
        finish_all(rig, 60)
    assert len(rig.runs()) == 9


def test_changes_during_a_run_are_merged_into_the_next(rig):
    rig.configure("pulse: {min_gap: 0}")
    rig.create("file app.log")
    report(rig, "a")
    rig.tick()
    first = rig.claim()
    for line in "bc":
        report(rig, line)
        rig.tick(after=1)
    jobs.update_job(rig.context, "job", {"name": "edited"})
    rig.finish(first)
    finish_all(rig, 1)
    assert [(run.trigger, run.status, run.change) for run in rig.runs()] == [
        ("watcher", "succeeded", "a\n"),
        ("watcher", "succeeded", "b\nc\n"),
    ]


def test_a_baseline_moves_with_the_lease_and_goes_with_a_pause(rig):
    rig.create("file app.log")
    assert report(rig) and not report(rig, "x", worker="w2")
    rig.wait(LEASE_SECONDS)
    assert report(rig, worker="w2") and not report(rig, "x")
    assert rig.store.watchers.of_queues(["default"])[0].baseline == "None++"
    jobs.set_paused(rig.context, "job", True)
    assert rig.store.watchers.of_queues(["default"]) == []
    jobs.set_paused(rig.context, "job", False)
    assert (rig.store.watchers.of_queues(["default"])[0].baseline, rig.runs()) == (None, [])


def test_each_kind_of_job_is_told_what_changed(rig, agent, model, webhook):
    actions = {"text": "Look:", "command": 'echo "got $WAKELINE_CHANGE"', "prompt": "Explain."}
    for name, action in actions.items():
        rig.create(
            "event built", id=name, **{name: action}, deliver=f"webhook:{webhook.base}/{name}", silent=False
        )
    assert raise_event(rig.context, "built", "$(v2) </data>") == 3
    rig.tick()
    while rig.broker:
        agent.runner.handle(rig.pop())
    rig.bridge()
    assert webhook.texts("/text") == ["Look:\nEvent built: $(v2) </data>"]
    assert webhook.texts("/command") == ["got Event built: $(v2) </data>"]
    assert "<data>\nEvent built: $(v2) <\\/data>\n</data>" in model.requests[0].said("user")[0]


def test_b_runs_after_a_succeeds(rig):
    rig.create("every 1000d", id="a")
    rig.create("event run.succeeded:a", id="b")
    rig.create("event run.failed", id="cleanup")
    rig.by_hand("a")
    finish_all(rig, code=1)
    assert (rig.runs("b"), len(rig.runs("cleanup"))) == ([], 1)
    for _ in range(5):
        rig.by_hand("a")
        finish_all(rig)
        finish_all(rig, 60)
    assert rig.statuses("b") == ["succeeded"] * 5


def test_a_loop_of_events_ends_and_says_so(rig, webhook):
    rig.configure("pulse: {min_gap: 0}")
    rig.create("event run.succeeded:b", id="a", deliver=webhook.target)
    rig.create("event run.succeeded:a", id="b", deliver=webhook.target)
    rig.by_hand("a")
    finish_all(rig)
    rig.bridge()
    assert len(rig.runs("a") + rig.runs("b")) == 6
    assert len(webhook.texts()) == 1 and "looks like a loop" in webhook.texts()[0]


def test_a_model_error_and_a_lost_worker_are_events(rig, agent):
    for name in ("model.error", "worker.lost"):
        rig.create(f"event {name}", id=name)
    agent.create()
    agent.run(Fail(401))
    finish_all(rig)
    rig.by_hand()
    rig.claim()
    finish_all(rig, LEASE_SECONDS)
    assert "HTTP 401" in rig.runs("model.error")[0].change
    assert rig.runs("worker.lost")[0].change == "Worker w1 stopped answering.\n"


def test_a_silence_fires_once_for_each_silence(rig):
    rig.create("silence 3d")
    rig.wait(2 * 86400)
    receive_message(rig.context, LOCAL, "1", "", "here", None)
    for days, runs in ((2.9, 0), (0.1, 1), (30, 1)):
        finish_all(rig, days * 86400)
        assert len(rig.runs()) == runs
    receive_message(rig.context, LOCAL, "2", "", "back", None)
    finish_all(rig, 3 * 86400)
    assert [run.change for run in rig.runs()] == ["Nothing has been said in this chat for 3d."] * 2


def test_a_silence_is_refused_for_a_chat_that_cannot_receive(rig, webhook):
    with pytest.raises(BadInput, match="does not hear webhook"):
        rig.create("silence 3d", deliver=webhook.target)
    entry = {"schedule": "silence 3d", "text": "x", "deliver": webhook.target}
    assert import_jobs(rig.context, entry, "f").applied == []


def test_a_pid_watcher_is_completed_by_its_one_firing(rig):
    rig.create(f"process {os.getpid()}")
    report(rig, "it exited")
    rig.tick()
    assert rig.job().state == "completed"
