"""Whether runs that wait for their owner's answer cost anything."""

import time

from benchmarks.deployment import Deployment
from benchmarks.figures import Comparison, Row
from benchmarks.stage import Stage, check, until
from benchmarks.usage import cpu_shares, with_descendants
from gateway_bridge.public import Catalog
from wakeline.operations import questions
from wakeline.operations.context import Context

_SETTLING_SECONDS = 15


def measure(stage: Stage) -> Row:
    count = stage.size(1000, 200)
    waiting, idle = Deployment(stage).up(), Deployment(stage).up()
    context = Context(waiting.profile, Catalog(), waiting.store)
    # The same jobs run once on both sides, so that both have loaded the same code and keep as many runs.
    waiting.add("job", count, {"command": "true", "approval": True}, due=time.time())
    idle.add("job", count, {"command": "true"}, due=time.time())

    def have_asked() -> bool:
        return sum(run.wait_until is not None for run in questions.waiting_runs(context)) == count

    until(have_asked, "the questions", pause=1)
    waiting.await_runs(count)
    idle.await_runs(count)
    time.sleep(_SETTLING_SECONDS)  # for the snapshot of the new jobs, and the workers' idle supervisors

    # Each span is long enough to hold the chores that come once a minute.
    spans = [
        cpu_shares([with_descendants(waiting.processes), with_descendants(idle.processes)], stage.size(60, 5))
        for _ in range(stage.size(3, 1))
    ]
    check(have_asked(), "A run has stopped waiting by itself.")
    for run in questions.waiting_runs(context):
        questions.approve(context, run.id)
    waiting.await_runs(count)
    waiting.succeeded(count)
    comparison = Comparison(
        work=f"Idle CPU with {count:,} runs that wait for an answer",
        unit="% of a core",
        ours=[with_waiting for with_waiting, _ in spans],
        peers={"With none waiting": [without for _, without in spans]},
        goal="times as much at most",
        target=1.25,
    )
    return Row(comparisons=[comparison])
