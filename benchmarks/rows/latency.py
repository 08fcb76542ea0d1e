"""From the slot to the start of the process, on an idle system."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks.deployment import Deployment
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.lateness import CLOCK, GAP_SECONDS, lateness
from benchmarks.peer import Celery, Dramatiq, PlainQueue, Saq
from benchmarks.stage import Stage, interleaved

_CELERY = "Bare Celery, from publish"


def _theirs(queue: PlainQueue, count: int) -> float:
    for _ in range(count):
        queue.sender.call("send", CLOCK)
        time.sleep(GAP_SECONDS)
    return median(float(started) - float(sent) for sent, _, started in queue.await_notes(count)) * 1000


def measure(stage: Stage) -> Row:
    count = stage.size(9, 5)
    wakeline = Deployment(stage).up()
    lateness(wakeline, 1)
    trials: dict[str, Callable[[], float]] = {OURS: partial(lateness, wakeline, count)}
    for name, queue in ((_CELERY, Celery(stage)), ("Dramatiq", Dramatiq(stage)), ("SAQ", Saq(stage))):
        queue.start_worker()
        _theirs(queue, 1)
        trials[name] = partial(_theirs, queue, count)
    delays = interleaved(stage.size(5, 1), trials)
    comparison = Comparison(
        work="Due to process start on an idle system, p50",
        unit="ms",
        ours=delays.pop(OURS),
        peers={_CELERY: delays.pop(_CELERY)},
        others=delays,
        goal="times as much at most",
        target=8,
    )
    return Row(comparisons=[comparison])
