"""Jobs that log their own side effects, and the slots that each is owed."""

import math
import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta

from tests.support.waiting import until
from wakeline.operations.jobs import create_job

TIMEOUT = 20
_FACTS = "$WAKELINE_JOB_ID $WAKELINE_RUN_ID $WAKELINE_ATTEMPT $WAKELINE_SCHEDULED_AT"
# Runs before a model is asked, and tells the model which attempt asks.
SCRIPT_NAME, SCRIPT = "attempt.sh", f'echo start {_FACTS} >> "$1" && echo attempt: {_FACTS}\n'
# The timeout also covers loading the agent, which takes long on a busy machine.
_ASKING = {"script": SCRIPT_NAME, "timeout": 80, "overlap": "allow", "pause_after": 0}
_WATCH = "file {watched} matching ^change"
# Copies for each unit of scale, schedule, its period, seconds of a command's work, and other fields.
_KINDS = {
    "plain": (3, "every 2s", 2, 0.1, {"overlap": "allow", "catch_up": "all"}),
    "retried": (2, "every 1s", 1, 0.1, {"overlap": "allow", "catch_up": "all", "retries": 2}),
    "skipping": (1, "every 3s", 3, 0.2, {"overlap": "skip"}),
    "queueing": (1, "every 3s", 3, 0.2, {"overlap": "queue", "catch_up": "skip", "retries": 1}),
    "slow": (1, "every 4s", 4, 3, {"overlap": "allow"}),
    "slow-retried": (1, "every 5s", 5, 3, {"overlap": "allow", "retries": 2}),
    "cron": (1, "* * * * *", 60, 0.1, {}),
    "prompt": (0.25, "every 3s", 3, None, {**_ASKING, "prompt": "Report.", "catch_up": "all"}),
    "prompt-retried": (0.25, "every 4s", 4, None, {**_ASKING, "prompt": "Report.", "retries": 2}),
    "wake": (0.25, "every 6s", 6, None, {**_ASKING, "kind": "wake", "note": "Report."}),
    "watcher": (0.25, _WATCH, None, 0.1, {}),
    "watcher-retried": (0.25, _WATCH, None, 0.1, {"retries": 2}),
}


@dataclass(frozen=True)
class Owed:
    first: datetime | None  # None for a watcher, which has no slots
    period: timedelta | None
    retries: int

    def slots(self, end):
        if self.period is None:
            return []
        return [self.first + n * self.period for n in range((end - self.first) // self.period + 1)]


@dataclass(frozen=True)
class Effect:
    step: str  # start, end, or ask-N for an attempt's Nth request to the model
    job_id: str
    run_id: str
    attempt: int
    slot: datetime


def _command(log, seconds):
    note = f"{_FACTS} >> {shlex.quote(str(log))}"
    report = 'echo "$WAKELINE_CHANGE" && echo $WAKELINE_RUN_ID'
    return f"echo start {note} && sleep {seconds} && echo end {note} && {report}"


def create_jobs(cluster, scale, watched, agent_queue):
    """Returns what each job is owed, by its id. Each has a chat of its own.

    Each worker that serves `agent_queue` spends seconds on loading the agent. With None, no job asks a model.
    """
    log, owed = cluster.folder / "effects", {}
    log.touch()
    watched.touch()
    for kind, (copies, schedule, period, seconds, fields) in _KINDS.items():
        if "script" in fields and agent_queue is None:
            continue
        for number in range(math.ceil(copies * scale)):
            job_id = f"{kind}-{number}"
            entry = {
                "id": job_id,
                "schedule": schedule.format(watched=watched),
                **(
                    {"command": _command(log, seconds)}
                    if seconds
                    else {"args": [str(log)], "queue": agent_queue}
                ),
                "timeout": TIMEOUT,
                "retry_delay": 1,
                "deliver": f"{cluster.chat.target}/{job_id}",
                "silent": False,
            }
            first = create_job(cluster.context, entry | fields).next_run_at
            owed[job_id] = Owed(first, period and timedelta(seconds=period), fields.get("retries", 0))
    # The first check only sets the baseline.
    until(
        lambda: all(watcher.baseline is not None for watcher in cluster.store.watchers.of_queues(["default"]))
    )
    return owed


def read_effects(cluster):
    lines = map(str.split, (cluster.folder / "effects").read_text().splitlines())
    return [Effect(step, job, run, int(n), datetime.fromisoformat(slot)) for step, job, run, n, slot in lines]
