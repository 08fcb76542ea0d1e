"""Jobs that log their own side effects, and the slots that each is owed."""

import math
import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta

from tests.support.engine import TEST_IMAGE
from tests.support.waiting import until
from wakeline.operations.jobs import create_job

TIMEOUT = 20
_FACTS = "$WAKELINE_JOB_ID $WAKELINE_RUN_ID $WAKELINE_ATTEMPT $WAKELINE_SCHEDULED_AT"
# Runs before a model is asked, and tells the model which attempt asks.
SCRIPT_NAME, SCRIPT = "attempt.sh", f'echo start {_FACTS} >> "$1" && echo attempt: {_FACTS}\n'
# The timeout also covers loading the agent, which takes long on a busy machine.
_ASKING = {"script": SCRIPT_NAME, "timeout": 80, "overlap": "allow", "pause_after": 0}
_CONTAINED = {"runtime": "container", "image": TEST_IMAGE, "network": "none", "overlap": "allow"}
# Only a container has this path, so a job that ran on the host would log nothing.
_LOG_IN_CONTAINER = "/mnt/wakeline/effects"
_WATCH = "file {watched} matching ^change"
# Copies for each unit of scale, schedule, its period, seconds of a command's work, and other fields.
_KINDS = {
    "plain": (3.5, "every 2s", 2, 0.1, {"overlap": "allow", "catch_up": "all"}),
    "retried": (2, "every 1s", 1, 0.1, {"overlap": "allow", "catch_up": "all", "retries": 2}),
    "skipping": (1, "every 5s", 5, 0.2, {"overlap": "skip"}),
    "queueing": (1, "every 5s", 5, 0.2, {"overlap": "queue", "catch_up": "skip", "retries": 1}),
    "slow": (1, "every 4s", 4, 3, {"overlap": "allow"}),
    "slow-retried": (1, "every 5s", 5, 3, {"overlap": "allow", "retries": 2}),
    "cron": (1, "* * * * *", 60, 0.1, {}),
    "container": (0.25, "every 3s", 3, 1, _CONTAINED),
    "container-retried": (0.25, "every 4s", 4, 1, {**_CONTAINED, "retries": 2}),
    "prompt": (0.25, "every 4s", 4, None, {**_ASKING, "prompt": "Report.", "catch_up": "all"}),
    "prompt-retried": (
        0.25,
        "every 5s",
        5,
        None,
        {**_ASKING, "prompt": "Report.", "retries": 2, "approval": True},
    ),
    "wake": (0.25, "every 6s", 6, None, {**_ASKING, "kind": "wake", "note": "Report."}),
    "watcher": (0.25, _WATCH, None, 0.1, {}),
    "watcher-retried": (0.25, _WATCH, None, 0.1, {"retries": 2}),
}


@dataclass(frozen=True)
class Workload:
    """Host commands and watchers always run. The other jobs run only if they are given a queue.

    Each worker that serves such a queue spends seconds on loading the agent, or on starting a container.
    """

    scale: int = 1
    agent_queue: str | None = None
    container_queue: str | None = None
    chat: bool = False  # whether a person asks questions


@dataclass(frozen=True)
class Owed:
    first: datetime | None  # None for a watcher, which has no slots
    period: timedelta | None
    retries: int
    asks_first: bool

    @property
    def is_rare(self):
        return self.period is not None and self.period >= timedelta(minutes=1)

    def slots(self, end):
        if self.period is None:
            return []
        return [self.first + n * self.period for n in range((end - self.first) // self.period + 1)]


def _command(log, seconds):
    note = f"{_FACTS} >> {shlex.quote(str(log))}"
    report = 'echo "$WAKELINE_CHANGE" && echo $WAKELINE_RUN_ID'
    return f"echo start {note} && sleep {seconds} && echo end {note} && {report}"


def _action(workload, log, seconds, fields):
    """The fields that say what a job does and where, or None if the workload has no such job."""
    if "script" in fields:
        if workload.agent_queue is None:
            return None
        return {"args": [str(log)], "queue": workload.agent_queue}
    if "image" in fields:
        if workload.container_queue is None:
            return None
        return {
            "command": _command(_LOG_IN_CONTAINER, seconds),
            "mounts": [f"{log}:{_LOG_IN_CONTAINER}:rw"],
            "queue": workload.container_queue,
        }
    return {"command": _command(log, seconds)}


def create_jobs(cluster, workload, watched):
    """Returns what each job is owed, by its id. Each has a chat of its own."""
    owed = {}
    for kind, (copies, schedule, period, seconds, fields) in _KINDS.items():
        action = _action(workload, cluster.log.path, seconds, fields)
        if action is None:
            continue
        for number in range(math.ceil(copies * workload.scale)):
            job_id = f"{kind}-{number}"
            entry = {
                "id": job_id,
                "name": job_id,
                "schedule": schedule.format(watched=watched),
                **action,
                "timeout": TIMEOUT,
                "retry_delay": 1,
                "deliver": f"{cluster.chat.target}/{job_id}",
                "silent": False,
            }
            first = create_job(cluster.context, entry | fields).next_run_at
            owed[job_id] = Owed(
                first, period and timedelta(seconds=period), fields.get("retries", 0), "approval" in fields
            )
    # The first check only sets the baseline.
    until(
        lambda: all(watcher.baseline is not None for watcher in cluster.store.watchers.of_queues(["default"]))
    )
    return owed
