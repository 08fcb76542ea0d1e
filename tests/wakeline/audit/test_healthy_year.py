"""A healthy home gets no finding and no message, however long it runs."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from wakeline.operations import incoming
from wakeline.store.attempts import Lease
from wakeline.store.keys import key
from wakeline.store.watchers import Change

ZONES = ("Europe/Warsaw", "America/New_York", "Australia/Lord_Howe", "Asia/Tokyo")
# Each schedule with an `expect_every` that leaves room for a clock change and a restart.
SCHEDULES = {
    "30 2 * * *": "32h",
    "0 9 * * 1-5": "4d",
    "30 1 * * 0": "8d",
    "0 3 1 * *": "32d",
    "0 0 29 2 *": None,
    "every 36h": "2d",
    "every 5d": "6d",
    "in 100d": None,
}
ACTIONS = (
    {"command": "true"},
    {"command": "true", "overlap": "queue", "catch_up": "all", "retries": 2, "retry_delay": "20m"},
    {"script": "work.sh", "overlap": "allow", "timeout": "2h"},
    {"prompt": "Report."},
    {"text": "Remember."},
)
OTHERS = {
    "wake": {"schedule": "0 8 * * *", "note": "Look.", "until": "never"},
    "silence": {"schedule": "silence 3d", "note": "Ask.", "until": "never"},
    "file": {"schedule": "file log", "command": "true", "expect_every": "10d"},
    "url": {"schedule": "url http://127.0.0.1:9/page", "command": "true"},
    "command": {"schedule": "command date", "command": "true"},
    "process": {"schedule": "process nginx", "command": "true"},
    "event": {"schedule": "event deploy", "command": "true"},
    "chain": {"schedule": "event run.succeeded:job-0", "command": "true", "expect_every": "32h"},
    "boot": {"schedule": "@reboot", "command": "true"},
    "skipper": {"schedule": "0 */12 * * *", "command": "true", "catch_up": "skip"},
}


def make_jobs(rig):
    (rig.profile.scripts / "work.sh").write_text("true")
    pairs = [(schedule, action) for schedule in SCHEDULES for action in ACTIONS]
    for number, (schedule, action) in enumerate(pairs):
        zone, expected = ZONES[number % len(ZONES)], SCHEDULES[schedule]
        rig.create(schedule, id=f"job-{number}", tz=zone, expect_every=expected, **action)
    for job_id, fields in OTHERS.items():
        rig.create(id=job_id, tz=ZONES[0], **fields)
    assert rig.store.jobs.count("default") == 50


class Household:
    """Plays the services, and goes from one moment at which something is due to the next."""

    def __init__(self, rig):
        self.rig, self.chance = rig, random.Random(1)
        self.audits = self.restarts = self.runs = 0

    def live_until(self, end):
        while self.rig.now < end:
            self._advance()
            if self.chance.random() < 0.03:
                self._restart()
            self._outside_world()
            self._work()

    def _advance(self):
        rig = self.rig
        heads = [rig.redis.zrange(key(index), 0, 0, withscores=True) for index in ("due", "pending")]
        next_at = min(head[0][1] for head in heads if head) / 1000
        rig.wait(max(next_at - rig.now.timestamp(), 1))
        self._be_alive()

    def _be_alive(self):
        self.rig.heartbeats()
        self.rig.store.watchers.hold("worker", ["default"])

    def _restart(self):
        """An upgrade, a reboot or a power cut. The bridge may well be back before the others."""
        rig = self.rig
        self.restarts += 1
        rig.store.watchers.release("worker", ["default"])
        downtime = self.chance.choice([5, 90, 400, 5 * 3600])
        rig.wait(downtime, outage=True)
        rig.audit(30, each=lambda: rig.heartbeats(["bridge"]))
        rig.wait(15)
        # After hours, jobs really are late until the beat is back. No chat hears of that.
        assert downtime > 600 or rig.findings() == []
        self._be_alive()
        rig.store.jobs.fire_boot("home", str(self.restarts), 40, ["default"])

    def _outside_world(self):
        rig = self.rig
        if self.chance.random() < 0.2:
            incoming.raise_event(rig.context, "deploy", "")
            for watched in rig.store.watchers.of_queues(["default"]):
                rig.store.watchers.report("worker", watched, watched.baseline, str(rig.now), Change(["new"]))

    def _work(self):
        rig = self.rig
        rig.tick()
        started = list(filter(None, [rig.claim(worker="worker") for _ in list(rig.broker)]))
        # Now and then the runs take longer than the grace.
        if started and self.chance.random() < 0.1:
            self._end([run for run in started if run.job.timeout < 3600])
            started = [run for run in started if run.job.timeout >= 3600]
            self._run_for(started, 700 if started else 0)
        self._audit()
        self._end(started)
        rig.bridge()

    def _run_for(self, runs, seconds):
        for _ in range(seconds // 100):
            self.rig.wait(100)
            self._be_alive()
            self.rig.store.attempts.renew({Lease.of(run): [] for run in runs})
            self.rig.tick()
            self._end(list(filter(None, [self.rig.claim(worker="worker") for _ in list(self.rig.broker)])))
            self.rig.bridge()

    def _end(self, runs):
        for run in runs:
            self.runs += 1
            self.rig.finish(run, code=int(run.job.retries > 0 and run.attempt == 1))

    def _audit(self):
        self.audits += 1
        self.rig.auditing.audit()
        assert self.rig.findings() == []


def live(audited, model, start, days):
    rig = audited.rig
    rig.configure(f"delivery: {{home: '{audited.webhook.target}'}}\n{model.settings()}")
    rig.wait((start - rig.now).total_seconds())
    make_jobs(rig)
    household = Household(rig)
    household.live_until(start + timedelta(days=days))
    assert audited.webhook.texts() == []
    return household


@pytest.mark.parametrize("month", [3, pytest.param(10, marks=pytest.mark.slow)])
def test_a_month_with_clock_changes_gives_no_finding(audited, model, month):
    household = live(audited, model, datetime(2091, month, 6, tzinfo=UTC), 32)
    assert household.runs > 500 and household.restarts > 5


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_year_gives_no_finding(audited, model):
    household = live(audited, model, datetime(2091, 3, 1, tzinfo=UTC), 367)
    print(vars(household))
    assert household.runs > 6000 and household.restarts > 100
