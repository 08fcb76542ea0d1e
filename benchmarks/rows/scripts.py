"""Many scripts due at once, until all are recorded: ours in containers, from a pool that is empty at first."""

from functools import partial

from benchmarks.deployment import Deployment
from benchmarks.environment import job_image
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.peer import Hermes
from benchmarks.stage import Stage, check, interleaved, sleep_until, soon

_SCRIPT = "echo all is well\n"
_PEER = "hermes-agent's tick"


def _ours(quick: bool, count: int, stored: int) -> float:
    with Stage(quick) as stage:
        wakeline = Deployment(stage, sandbox={"runtime": "container", "image": job_image()}).up()
        (wakeline.profile.scripts / "job.sh").write_text(_SCRIPT)
        wakeline.add("idle", stored - count, {"script": "job.sh"})
        due = soon(1)
        wakeline.add("due", count, {"script": "job.sh"}, due)
        sleep_until(due)
        seconds = wakeline.await_runs(count) - due
        check({run.stdout for run in wakeline.succeeded(count)} == {"all is well\n"}, "An output is wrong.")
        return seconds


def _theirs(quick: bool, count: int, stored: int) -> float:
    with Stage(quick) as stage:
        hermes = Hermes(stage)
        (hermes.home / "scripts" / "job.sh").write_text(_SCRIPT)
        hermes.cron.call("store", "job.sh", stored, count)
        seconds, succeeded = hermes.cron.call("tick")
        records = [path.read_text() for path in (hermes.home / "cron" / "output").glob("*/*.md")]
        check(succeeded == count == sum("all is well" in text for text in records), "Hermes did not run all.")
        return float(seconds)


def measure(stage: Stage) -> Row:
    count, stored = stage.size((200, 1000), (20, 50))
    trials = {OURS: _ours, _PEER: _theirs}
    seconds = interleaved(
        stage.size(3, 1), {n: partial(t, stage.quick, count, stored) for n, t in trials.items()}
    )
    work = f"{count} due scripts of {stored:,} stored, until all are recorded; ours in containers"
    ours = seconds.pop(OURS)
    return Row(
        comparisons=[Comparison(work=work, unit="s", ours=ours, peers=seconds, goal="times less", target=15)]
    )
