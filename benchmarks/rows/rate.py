"""A backlog of trivial host jobs: runs a second, and what each costs."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import median

import psutil

from benchmarks.deployment import Deployment
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.peer import Celery, Dramatiq, PlainQueue, Saq
from benchmarks.stage import Stage, interleaved, sleep_until, soon
from benchmarks.usage import cpu_seconds, with_descendants

_ARGV = ["/bin/true"]
_SUPERVISORS = "The worker's supervisors, which start the commands"
_CELERY = "A bare Celery worker"
_BARE = "CPU per run, ms: For comparison, the bare Celery worker"


def _costs(wakeline: Deployment) -> dict[str, float]:
    """What has been used so far."""
    costs: dict[str, float] = defaultdict(float)
    for member in with_descendants(wakeline.processes):
        words = " ".join(member.cmdline()).split()
        if words[-1] in ("beat+bridge", "worker"):
            costs[f"CPU per run, ms: The {words[-1].replace('+', ' and the ')}"] += (
                cpu_seconds(member.pid) * 1000
            )
        elif "worker.sandbox.host.fork_server" in words:
            costs[f"CPU per run, ms: {_SUPERVISORS}"] += cpu_seconds(member.pid) * 1000
            times = member.cpu_times()
            costs["CPU per run, ms: The command itself"] += (
                times.children_user + times.children_system
            ) * 1000
    info = wakeline.redis.info()
    server = psutil.Process(info["process_id"])
    costs["CPU per run, ms: Redis"] = costs["Redis CPU per run, ms"] = cpu_seconds(server.pid) * 1000
    costs["Redis memory per run, bytes"] = info["used_memory"] - info["mem_clients_normal"]
    costs["Redis disk writes per run, bytes"] = info["aof_current_size"]
    return costs


def _rate_of(queue: PlainQueue, count: int) -> float:
    """From the end of the first task to that of the last."""
    ends = [float(note[1]) for note in queue.await_notes(count)]
    return (count - 1) / (max(ends) - min(ends))


def _with_new_worker(queue: PlainQueue, count: int) -> float:
    """The worker starts once the queue is full, so that it does not share the machine with the sender."""
    queue.sender.call("send_backlog", _ARGV, count)
    worker = queue.start_worker()
    rate = _rate_of(queue, count)
    worker.terminate()
    worker.wait()
    return rate


def measure(stage: Stage) -> Row:
    count = stage.size(3000, 400)
    wakeline, celery = Deployment(stage).up(), Celery(stage)
    worker = celery.start_worker()
    costs: dict[str, list[float]] = defaultdict(list)

    def ours(count: int = count) -> float:
        """From the slot until the last run has its record and its delivery decision."""
        due, runs = soon(1 + count / 1000), wakeline.run_count()
        wakeline.add(f"after-{runs}", count, {"command": _ARGV}, due)
        before = _costs(wakeline)
        sleep_until(due)
        seconds = wakeline.await_runs(runs + count) - due
        for name, cost in _costs(wakeline).items():
            costs[name].append((cost - before[name]) / count)
        wakeline.succeeded(count)
        return count / seconds

    def theirs(count: int = count) -> float:
        before = cpu_seconds(worker.pid)
        celery.sender.call("send_backlog", _ARGV, count)
        rate = _rate_of(celery, count)
        costs[_BARE].append((cpu_seconds(worker.pid) - before) * 1000 / count)
        return rate

    ours(100)
    theirs(100)
    costs.clear()
    others = {"Dramatiq": Dramatiq(stage), "SAQ": Saq(stage)}
    trials: dict[str, Callable[[], float]] = {OURS: ours, _CELERY: theirs}
    trials |= {name: partial(_with_new_worker, queue, count) for name, queue in others.items()}
    rates = interleaved(stage.size(5, 1), trials)
    comparison = Comparison(
        work="Trivial host jobs, with claim, record and delivery decision",
        unit="/s",
        ours=rates[OURS],
        peers={_CELERY: rates[_CELERY]},
        others={name: rates[name] for name in others},
        goal="times the rate",
        target=0.45,
    )
    return Row(comparisons=[comparison], facts={name: median(samples) for name, samples in costs.items()})
