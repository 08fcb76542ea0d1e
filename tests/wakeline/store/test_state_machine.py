"""The promises, under seeded random orders of everything that can happen to a job."""

from collections import Counter
from datetime import timedelta
from itertools import product
from random import Random

import pytest

from tests.support.rig import START
from wakeline.model.catch_up import plan_firing
from wakeline.operations import jobs
from wakeline.store.attempts import Lease
from wakeline.store.keys import key

PERIOD, TIMEOUT = timedelta(seconds=7), timedelta(seconds=40)
STEPS = {
    *(("queued", to) for to in ("running", "cancelled", "succeeded")),  # the last by a late result
    *(("running", to) for to in ("queued", "succeeded", "failed", "lost")),
    *(("lost", to) for to in ("succeeded", "failed")),
}


class Walk:
    def __init__(self, rig, seed, **policy):
        self.rig, self.random, self.policy = rig, Random(seed), policy
        self.working, self.plans, self.starts, self.statuses, self.steps = [], [], Counter(), {}, set()
        rig.reset()
        rig.create("every 7s", retry_delay=1, timeout=TIMEOUT.seconds, **policy)

    def step(self):
        weights = {
            self.beat_ticks: 4,
            self.slow_beat: 1,
            self.message_is_taken: 6,
            self.worker_acts: 4,
            self.user_acts: 1,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()
        self.check()

    def beat_ticks(self):
        self.rig.tick(after=self.random.choice([0, 1, 1, 4, 7, 11, 30]))

    def slow_beat(self):
        """It plans now, and fires any of its plans later, again and again."""
        self.rig.wait(7, outage=self.random.random() < 0.3)
        due = self.rig.store.jobs.due(10)
        self.plans = [*self.plans[-2:], *(plan_firing(stored, due.now) for stored in due.jobs)]
        self.rig.store.jobs.fire(self.random.sample(self.plans, min(1, len(self.plans))))

    def message_is_taken(self):
        if not self.rig.broker:
            return
        index = self.random.randrange(len(self.rig.broker))
        fate = self.random.choice(["claimed", "claimed", "claimed", "doubled", "dropped"])
        ticket = self.rig.broker[index] if fate == "doubled" else self.rig.pop(index)
        if fate != "dropped" and (run := self.rig.claim(ticket, f"w{len(self.starts)}")):
            if self.policy["overlap"] != "allow":
                assert {other.id for other in self.working} <= {run.id}, "only a retry may overlap"
            self.starts[run.id, run.attempt] += 1
            self.working.append(run)

    def worker_acts(self):
        if not self.working:
            return
        run, fate = (
            self.random.choice(self.working),
            self.random.choice(["succeeds", "fails", "renews", "dies"]),
        )
        if fate == "renews":
            self.rig.store.attempts.renew({Lease.of(run): []})
            return
        self.working.remove(run)
        if fate == "dies":
            self.rig.store.attempts.fail_dead_worker(run.worker)
        else:
            self.rig.finish(run, code=int(fate == "fails"))

    def user_acts(self):
        act, runs = self.random.choice(["run", "edit", "cancel"]), self.rig.runs()
        if act == "run":
            self.rig.store.runs.start_by_hand("default", "job", f"{len(runs):016x}")
        elif act == "edit":
            jobs.update_job(self.rig.context, "job", {"command": f"echo {len(runs)}"})
        elif unfinished := [run for run in runs if not run.finished]:
            self.rig.store.runs.cancel("default", self.random.choice(unfinished).id)

    def check(self):
        self.working = [run for run in self.working if self.rig.now - run.started_at < TIMEOUT]
        runs = self.rig.runs()
        slots = [r.scheduled_at + n * PERIOD for r in runs if r.trigger == "schedule" for n in range(r.slots)]
        assert slots == [START + n * PERIOD for n in range(1, (self.rig.job().next_run_at - START) // PERIOD)]
        assert set(self.starts.values()) <= {1}
        for run in runs:
            assert run.attempt <= 1 + self.policy["retries"]
            if self.statuses.setdefault(run.id, run.status) != run.status:
                self.steps.add((self.statuses[run.id], run.status))
                self.statuses[run.id] = run.status

    def settle(self):
        """Once the faults stop, every run ends, and nothing of it is left in the indexes."""
        rig = self.rig
        jobs.set_paused(rig.context, "job", True)
        for _ in range(len(rig.runs()) + 10):
            rig.tick(after=60)
            while rig.broker:
                if run := rig.claim():
                    rig.finish(run)
        rig.bridge()
        assert all(run.finished and run.decided for run in rig.runs())
        left = [key(name) for name in ("pending", "leases", "lost_attempts")]
        assert (
            rig.redis.exists(
                *left, key("overlap_locks", "default", "job"), key("wait_queue", "default", "job")
            )
            == 0
        )


@pytest.mark.parametrize(
    "overlap", ["skip", *(pytest.param(o, marks=pytest.mark.slow) for o in ("queue", "allow"))]
)
def test_promises_hold_in_any_order(rig, overlap):
    steps = set()
    for seed, (catch_up, retries) in enumerate([*product(["once", "skip", "all"], [0, 1, 2])] * 2):
        walk = Walk(rig, seed, overlap=overlap, catch_up=catch_up, retries=retries)
        for _ in range(100):
            walk.step()
        walk.settle()
        steps |= walk.steps
    assert steps == STEPS
