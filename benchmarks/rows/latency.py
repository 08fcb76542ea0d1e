"""From the slot to the start of the process, on an idle system."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks.deployment import Deployment
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.lateness import CLOCK, GAP_SECONDS, lateness
from benchmarks.peer import Celery
from benchmarks.stage import Stage, interleaved, until


def measure(stage: Stage) -> Row:
    count = stage.size(9, 5)
    wakeline, celery = Deployment(stage).up(), Celery(stage)
    celery.start_worker()
    sender = celery.program("bare_celery")

    def theirs(count: int = count) -> float:
        celery.notes.write_text("")
        for _ in range(count):
            sender.call("send", CLOCK)
            time.sleep(GAP_SECONDS)
        until(lambda: celery.notes.read_bytes().count(b"\n") == count, "Celery's tasks")
        notes = map(str.split, celery.notes.read_text().splitlines())
        return median(float(started) - float(sent) for sent, _, started in notes) * 1000

    lateness(wakeline, 1)
    theirs(1)
    trials: dict[str, Callable[[], float]] = {
        OURS: partial(lateness, wakeline, count),
        "Bare Celery, from publish": theirs,
    }
    delays = interleaved(stage.size(5, 1), trials)
    work, ours = "Due to process start on an idle system, p50", delays.pop(OURS)
    return Row(
        comparisons=[
            Comparison(work=work, unit="ms", ours=ours, peers=delays, goal="times as much at most", target=8)
        ]
    )
