"""Whether runs that wait for their owner's answer cost anything."""

import time

import psutil

from benchmarks.deployment import Deployment
from benchmarks.figures import Comparison, Row
from benchmarks.stage import Stage, check, until
from benchmarks.usage import cpu_shares
from gateway_bridge.public import Catalog
from wakeline.operations import questions
from wakeline.operations.context import Context

_SETTLING_SECONDS = 15


def _services(wakeline: Deployment) -> list[psutil.Process]:
    """`up` and its children. The supervisors of commands are left out, since they end when they have been idle."""
    up = psutil.Process(wakeline.processes[0].pid)
    return [up, *up.children()]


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
    time.sleep(_SETTLING_SECONDS)  # for the snapshot of the new jobs

    # Each span is long enough to hold the chores that come once a minute.
    groups = [_services(waiting), _services(idle)]
    spans = [cpu_shares(groups, stage.size(60, 5)) for _ in range(stage.size(3, 1))]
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
