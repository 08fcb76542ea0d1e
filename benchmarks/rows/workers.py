"""Whether four workers do four times the work of one, where the work is waiting."""

from functools import partial

from benchmarks.deployment import Deployment, span
from benchmarks.figures import Comparison, Row
from benchmarks.stage import Stage, check, interleaved, sleep_until, soon


def _rate(wakeline: Deployment, workers: int, threads: int, runs_per_thread: int) -> float:
    """Runs a second, with enough jobs due to give each of the workers' threads so many runs."""
    count, due, before = workers * threads * runs_per_thread, soon(1.5), wakeline.run_count()
    wakeline.add(f"after-{before}", count, {"command": ["/bin/sleep", "1"]}, due)
    sleep_until(due)
    wakeline.await_runs(before + count)
    runs = wakeline.succeeded(count)
    check(len({run.worker for run in runs}) == workers, "A worker took no run.")
    return count / span(runs)


def measure(stage: Stage) -> Row:
    threads, runs_per_thread = stage.size((25, 7), (5, 2))
    trials = {}
    for name, workers in (("four", 4), ("One worker", 1)):
        commands = [f"worker --concurrency {threads}" for _ in range(workers)]
        wakeline = Deployment(stage).start("beat", "bridge", *commands)
        _rate(wakeline, workers, threads, 1)
        trials[name] = partial(_rate, wakeline, workers, threads, runs_per_thread)
    rates = interleaved(stage.size(3, 1), trials)
    work, ours = f"Jobs that sleep 1 s, on four workers of {threads} slots", rates.pop("four")
    return Row(
        comparisons=[
            Comparison(work=work, unit="/s", ours=ours, peers=rates, goal="times the rate", target=3.6)
        ]
    )
