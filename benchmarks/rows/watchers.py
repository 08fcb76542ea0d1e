"""The CPU cost of watching files that do not change, beside polling each with a command just as often."""

import resource
import time
from pathlib import Path

from benchmarks.deployment import Deployment
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.stage import Stage, check, interleaved, until
from benchmarks.usage import cpu_shares, with_descendants

# As cron would start them, but with no scheduler to pay for.
_POLL = 'for file in "$0"/*; do /bin/sh -c \'stat -c "%s %Y" "$0"\' "$file"; done'


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(stage: Stage) -> Row:
    count = stage.size(1000, 200)
    watching, idle = Deployment(stage).up(), Deployment(stage).up()
    tick, folder = watching.profile.settings.pulse.tick, watching.profile.workspace
    files: list[Path] = [folder / f"file-{number}" for number in range(count)]
    for file in files:
        file.write_text("as it was\n")
    for file in files:
        watching.add(file.name, 1, {"schedule": f"file {file}", "text": "It changed."})

    def have_baselines() -> bool:
        return (
            sum(bool(watched.baseline) for watched in watching.store.watchers.of_queues(["default"])) == count
        )

    until(have_baselines, "the first checks", pause=1)
    time.sleep(tick)  # for the snapshot of the new jobs

    def ours() -> float:
        """What the watchers add to an idle Wakeline. Over a short span, one chore on either side would outweigh it."""
        busy, bare = cpu_shares(
            [with_descendants(watching.processes), with_descendants(idle.processes)], tick * stage.size(6, 2)
        )
        check(busy > bare, "The watchers' cost was lost in the noise.")
        return busy - bare

    def theirs() -> float:
        before = _children_seconds()
        _, printed = stage.run(["/bin/sh", "-c", _POLL, folder])
        check(len(printed.splitlines()) == count, "Not every file was polled.")
        return 100 * (_children_seconds() - before) / tick

    shares = interleaved(stage.size(5, 1), {OURS: ours, "A `stat` command for each": theirs})
    check(not watching.run_count(), "A watcher fired with no change.")
    for file in files:
        file.write_text("no longer\n")
    watching.await_runs(count)
    watching.succeeded(count)
    work, own = f"CPU of {count:,} unchanged file watchers, every {tick:g} s", shares.pop(OURS)
    return Row(
        comparisons=[
            Comparison(work=work, unit="% of a core", ours=own, peers=shares, goal="times less", target=100)
        ]
    )
