"""One trial: start the jobs, stage the faults, let things settle, and gather the evidence."""

import pickle
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from tests.faults.changes import Changes, changes_seen
from tests.faults.driver import stage
from tests.faults.workload import create_jobs, read_effects
from tests.support.waiting import until
from wakeline.operations.jobs import set_paused


@dataclass(frozen=True)
class Evidence:
    owed: dict
    end: datetime  # slots up to here were left to finish; later ones may have met the closing pause
    runs: list
    effects: list
    messages: list  # the bodies that the chat took, each with its `key`
    faults: list
    changes: int  # how many each watcher had to see


def _runs(cluster):
    return cluster.store.runs.newest("default", None, 1_000_000)[::-1]


def _settle(cluster, condition):
    """What never settles is for the checker to name."""

    def settled():
        time.sleep(0.5)
        return condition(_runs(cluster))

    with suppress(AssertionError):
        until(settled, 90)


def _told(run):
    return run.decided and all(delivery.status != "pending" for delivery in run.deliveries)


def run_trial(cluster, lanes, agent_queue, scale=1, seconds=0):
    watched = cluster.folder / "watched.log"
    owed, began = create_jobs(cluster, scale, watched, agent_queue), time.monotonic()
    with Changes(watched) as changes:
        faults = stage(cluster, lanes)
        time.sleep(max(0, began + seconds - time.monotonic()))
    end = datetime.now(UTC)
    for host in cluster.processes:
        cluster.wait_for(host)
    watchers = [job_id for job_id in owed if owed[job_id].period is None]

    def caught_up(runs):
        return all(
            run.finished or (run.scheduled_at > end and run.job_id not in watchers) for run in runs
        ) and all(len(changes_seen(runs, job_id)) >= changes.written for job_id in watchers)

    _settle(cluster, caught_up)
    for job_id in owed:
        set_paused(cluster.context, job_id, True)
    _settle(cluster, lambda runs: all(run.finished for run in runs))
    # With the workers gone, no late result can change a record while the evidence is read.
    cluster.drain([host for host in cluster.processes if host.startswith("worker")])
    _settle(cluster, lambda runs: all(map(_told, runs)))

    runs = _runs(cluster)
    messages = [post.body | {"key": post.headers["Idempotency-Key"]} for post in list(cluster.chat.posts)]
    evidence = Evidence(owed, end, runs, read_effects(cluster), messages, faults, changes.written)
    (cluster.folder / "evidence.pickle").write_bytes(pickle.dumps(evidence))
    return evidence
