"""Measures how late a command starts on an idle system. The command prints the time at which it ran."""

import time
from statistics import median

from benchmarks.deployment import Deployment
from benchmarks.stage import sleep_until, soon

CLOCK = ["/bin/date", "+%s.%N"]
GAP_SECONDS = 0.2


def lateness(wakeline: Deployment, count: int) -> float:
    """The median of so many runs, in ms."""
    first, before = soon(0.5), wakeline.run_count()
    for number in range(count):
        wakeline.add(f"clock-{before + number}", 1, {"command": CLOCK}, first + number * GAP_SECONDS)
    sleep_until(first)
    time.sleep(count * GAP_SECONDS)
    wakeline.await_runs(before + count)
    return (
        median(float(run.stdout) - run.scheduled_at.timestamp() for run in wakeline.succeeded(count)) * 1000
    )
