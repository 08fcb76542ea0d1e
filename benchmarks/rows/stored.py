"""Whether stored jobs that are not due cost anything."""

import time
from functools import partial

from benchmarks.deployment import Deployment
from benchmarks.figures import Comparison, Row
from benchmarks.lateness import lateness
from benchmarks.stage import Stage, check, interleaved, until
from benchmarks.usage import cpu_shares, with_descendants
from gateway_bridge.public import Catalog
from wakeline.operations.context import Context
from wakeline.operations.jobs import create_job

_FEW = 100


def _create(wakeline: Deployment, count: int = 50) -> float:
    """The ms that it takes to create one job. It calls the operation, since a command's start-up would hide that."""
    context, started = Context(wakeline.profile, Catalog(), wakeline.store), time.perf_counter()
    ids = [create_job(context, {"schedule": "every 1d", "command": "true"}).job.id for _ in range(count)]
    seconds = time.perf_counter() - started
    check(len(wakeline.store.jobs.get_many(wakeline.profile.name, ids)) == count, "A job is not stored.")
    wakeline.remove(ids)
    return seconds / count * 1000


def _started_with(stage: Stage, count: int) -> tuple[Deployment, float]:
    """A running Wakeline that has so many jobs, and the bytes that one job takes in Redis."""
    wakeline = Deployment(stage)
    with Stage(stage.quick) as first:
        first.redis(wakeline.home)
        empty = wakeline.redis.info()["used_memory"]
        wakeline.add("idle", count, {"command": "true"})
        size = (wakeline.redis.info()["used_memory"] - empty) / count
    wakeline.up()
    check(wakeline.store.jobs.count(wakeline.profile.name) == count, "Jobs were lost in the restart.")
    until(lambda: any(wakeline.home.state.glob("snapshots/jobs-*")), "the first snapshot")
    return wakeline, size


def measure(stage: Stage) -> Row:
    count = stage.size(100_000, 3000)
    (many, size), (few, _) = _started_with(stage, count), _started_with(stage, _FEW)

    # One span for both, and long enough to hold the chores that come once a minute.
    cpu_many, cpu_few = cpu_shares(
        [with_descendants(many.processes), with_descendants(few.processes)], stage.size(60, 5)
    )
    both = {"many": many, "few": few}
    for wakeline in both.values():
        lateness(wakeline, 1)
    late = interleaved(stage.size(5, 1), {name: partial(lateness, w, 7) for name, w in both.items()})
    created = interleaved(stage.size(7, 1), {name: partial(_create, w) for name, w in both.items()})

    def compared(
        what: str, unit: str, samples: dict[str, list[float]], enough: float | None = None
    ) -> Comparison:
        return Comparison(
            work=f"{what} with {count:,} jobs stored",
            unit=unit,
            ours=samples["many"],
            peers={f"With {_FEW} stored": samples["few"]},
            goal="times as much at most",
            target=1.5,
            enough=enough,
        )

    return Row(
        comparisons=[
            compared("Idle CPU", "% of a core", {"many": [cpu_many], "few": [cpu_few]}, enough=0.5),
            compared("Lateness", "ms", late),
            compared("Creating a job", "ms", created),
        ],
        facts={"Redis memory per job, bytes": size},
    )
