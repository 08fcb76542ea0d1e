"""Many jobs due at once: how soon each scheduler has put them on Celery's queue. No worker reads it."""

import json
import time
from collections.abc import Callable
from functools import partial
from itertools import repeat
from typing import Any

import redis

from benchmarks.deployment import DAY, Deployment
from benchmarks.figures import OURS, Comparison, Row, percentile
from benchmarks.peer import Celery, Program
from benchmarks.stage import Stage, check, interleaved, loading, sleep_until, soon, until
from wakeline.store.keys import broker_queue

_ENTRY = {"command": ["/bin/true"]}
_LEAD_SECONDS = 4


def _p99(client: Any, queue: str, count: int, due: float) -> float:
    """The 99th percentile of the delay from due to queued, in ms. The queue is polled in the same way for all."""
    sleep_until(due - 0.02)
    delays: list[float] = []

    def all_there() -> bool:
        length = client.llen(queue)
        check(not length or time.time() >= due, "A job was published before it was due.")
        arrived = length - len(delays)
        delays.extend(repeat(time.time() - due, arrived))
        return len(delays) >= count

    until(all_there, "the messages", pause=0.002)
    ids = [json.loads(message)["headers"]["id"] for message in client.lrange(queue, 0, -1)]
    check(len(ids) == len(set(ids)) == count, f"{count} jobs gave {len(ids)} messages.")
    return percentile(delays, 99) * 1000


def _ours(wakeline: Deployment, count: int) -> float:
    due, queue = soon(_LEAD_SECONDS), broker_queue("default", "commands")
    ids = wakeline.add("due", count, _ENTRY, due)
    delay = _p99(wakeline.redis, queue, count, due)
    wakeline.remove(ids)
    wakeline.redis.delete(queue)
    return delay


def _theirs(celery: Celery, jobs: Program, count: int) -> float:
    due, client = soon(_LEAD_SECONDS), redis.Redis.from_url(celery.url)
    with loading(client):
        jobs.call("add", "due", count, due)
    delay = _p99(client, "celery", count, due)
    with loading(client):
        jobs.call("remove", "due", count)
    client.delete("celery")
    return delay


def measure(stage: Stage) -> Row:
    count, stored = stage.size((1000, 10_000), (200, 500))
    wakeline = Deployment(stage).start("beat")
    wakeline.add("idle", stored - count, _ENTRY)
    trials: dict[str, Callable[[int], float]] = {OURS: partial(_ours, wakeline)}
    for name, program in (("RedBeat", "redbeat_jobs"), ("APScheduler", "apscheduler_jobs")):
        celery = Celery(stage)
        if name == "RedBeat":  # it finds a new job only when it wakes, and then sleeps until that is due
            celery.start("beat", "--scheduler", "redbeat.RedBeatScheduler", "--max-interval", "1")
        jobs = celery.program(program)
        with loading(redis.Redis.from_url(celery.url)):
            jobs.call("add", "idle", stored - count, time.time() + DAY / 2)
        trials[name] = partial(_theirs, celery, jobs)
    for trial in trials.values():
        trial(10)  # each opens its connections
    delays = interleaved(stage.size(5, 1), {name: partial(trial, count) for name, trial in trials.items()})
    work = f"{count:,} jobs due at once of {stored:,} stored: due to published, p99"
    ours = delays.pop(OURS)
    return Row(
        comparisons=[Comparison(work=work, unit="ms", ours=ours, peers=delays, goal="times less", target=12)]
    )
