"""Listing jobs, from the start of the process to its end."""

from functools import partial

from benchmarks.deployment import Deployment
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.peer import Hermes
from benchmarks.stage import Stage, check, interleaved

_JOBS = 20


def _listing(program: Deployment | Hermes) -> float:
    seconds, printed = program.command("cron", "list")
    check(all(f"job-{number}" in printed for number in range(_JOBS)), "A job is not listed.")
    return seconds * 1000


def measure(stage: Stage) -> Row:
    wakeline, hermes = Deployment(stage).up(), Hermes(stage)
    for scripts in (wakeline.profile.scripts, hermes.home / "scripts"):
        (scripts / "job.sh").write_text("true\n")
    wakeline.add("job", _JOBS, {"script": "job.sh"})
    hermes.cron.call("store", "job.sh", _JOBS, 0)
    trials = {OURS: partial(_listing, wakeline), "`hermes cron list`": partial(_listing, hermes)}
    interleaved(1, trials)  # both are read from the disk once
    times = interleaved(stage.size(61, 3), trials)
    work, ours = f"`wakeline cron list` with {_JOBS} jobs, whole process", times.pop(OURS)
    return Row(
        comparisons=[
            Comparison(work=work, unit="ms", ours=ours, peers=times, goal="times as much at most", target=0.5)
        ]
    )
