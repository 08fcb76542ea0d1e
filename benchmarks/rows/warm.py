"""One trivial container job, run again and again, each run after the one before."""

from statistics import mean

from benchmarks.deployment import Deployment, span
from benchmarks.environment import job_image
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.stage import Stage, check, interleaved
from wakeline.config.home import DEFAULT_PROFILE
from wakeline.store.jobs import new_run_id

_ARGV = ["/bin/bash", "-c", "echo hi"]


def measure(stage: Stage) -> Row:
    image = job_image()
    wakeline = Deployment(stage, sandbox={"runtime": "container", "image": image}).up()
    (job,) = wakeline.add("job", 1, {"command": _ARGV})

    def ours(count: int = stage.size(100, 20)) -> float:
        """One job's runs go one at a time, so the span holds each one's publishing, claim, clean-up and result."""
        before = wakeline.run_count()
        for _ in range(count):
            wakeline.store.runs.start_by_hand(DEFAULT_PROFILE, job, new_run_id())
        wakeline.await_runs(before + count)
        runs = wakeline.succeeded(count)
        check({run.stdout for run in runs} == {"hi\n"}, "An output is wrong.")
        return span(runs) / count * 1000

    def theirs(count: int = stage.size(4, 2)) -> float:
        runs = [stage.run(["docker", "run", "--rm", image, *_ARGV]) for _ in range(count)]
        check({printed for _, printed in runs} == {"hi\n"}, "An output is wrong.")
        return mean(seconds for seconds, _ in runs) * 1000

    ours(1)  # the job has run before, so it has its container
    theirs(1)
    times = interleaved(stage.size(5, 1), {OURS: ours, "`docker run --rm`": theirs})
    work, own = "A repeating trivial container job: one run, clean-up included", times.pop(OURS)
    return Row(
        comparisons=[Comparison(work=work, unit="ms", ours=own, peers=times, goal="times less", target=30)]
    )
