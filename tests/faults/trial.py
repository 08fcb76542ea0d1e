"""One trial: start the jobs, stage the faults, let things settle, and gather the evidence."""

import time
import traceback
from contextlib import ExitStack, contextmanager, suppress

from tests.faults import driver, liveness
from tests.faults.changes import Changes, changes_seen
from tests.faults.evidence import Conversation, Evidence
from tests.faults.faults import Fault
from tests.faults.owner import Owner
from tests.faults.repeating import repeating
from tests.faults.workload import create_jobs
from tests.support.waiting import until
from wakeline.operations.jobs import set_paused
from wakeline.store.keys import key

_PAGE = 500
# A bridge whose poll was ended by another's waits a minute before it listens again.
_SETTLING_SECONDS = 120


def _is_told(run):
    return run.decided and all(delivery.status != "pending" for delivery in run.deliveries)


class _Records:
    """Reads the runs again and again. A long trial has too many to read them all each time."""

    def __init__(self, cluster):
        self._cluster = cluster
        self._final = {}

    def read(self):
        ids = self._cluster.redis.client.zrange(key("runs", "default"), 0, -1)
        runs = dict(self._final)
        wanted = [run_id for run_id in ids if run_id not in runs]
        for start in range(0, len(wanted), _PAGE):
            for run in self._cluster.store.runs.get_many("default", wanted[start : start + _PAGE]):
                runs[run.id] = run
                if run.status in ("succeeded", "skipped") and _is_told(run):
                    self._final[run.id] = run
        return [runs[run_id] for run_id in ids if run_id in runs]


class Trial:
    """The workload runs from the start of the `with` block until `finish`."""

    def __init__(self, cluster, workload):
        self.cluster, self.faults = cluster, []
        self._workload, self._mishaps = workload, []
        self._changes = Changes(cluster.folder / "watched.log")
        self._beginning = Fault("none", "nothing", end=time.time())
        self._records = _Records(cluster)
        self._reading, self._writing = ExitStack(), ExitStack()

    def __enter__(self):
        cluster = self.cluster
        self.owed = create_jobs(cluster, self._workload, self._changes.path)
        if self._workload.chat:
            until(lambda: cluster.bot.is_heard, what="a bridge hears the bot")
            self._writing.enter_context(repeating(4, cluster.bot.ask))
        self._writing.enter_context(repeating(0.7, self._changes.write))
        self._reading.enter_context(repeating(0.1, cluster.log.read_new_lines))
        if self._workload.agent_queue:
            self._reading.enter_context(repeating(0.1, Owner(cluster).answer_questions))
        return self

    def __exit__(self, *_):
        self._writing.close()
        self._reading.close()

    @contextmanager
    def _noting_mishaps(self):
        """A mishap fails the trial, but only after the evidence has been gathered."""
        try:
            yield
        except Exception:
            self._mishaps.append(traceback.format_exc())

    def stage(self, lanes, seconds=0):
        """Returns once every fault is mended and this many seconds have passed."""
        began = time.monotonic()
        with self._noting_mishaps():
            driver.stage(self.cluster, lanes, self.faults)
            time.sleep(max(0, began + seconds - time.monotonic()))

    def wait_for_jobs(self):
        """Waits until each frequent job has run or was reported since the last fault, or its time is up.

        Before any fault, it waits for the jobs' first runs.
        """
        last = max(self.faults, key=lambda fault: fault.end, default=self._beginning)
        frequent = {job_id: owed for job_id, owed in self.owed.items() if not owed.is_rare}
        deadline = max(liveness.deadline(last, owed) for owed in frequent.values())
        log, chat = self.cluster.log, self.cluster.chat
        while time.time() < deadline and any(
            liveness.silences(frequent, [last], log.effects, chat.notices())
        ):
            time.sleep(0.25)

    def _wait_for_records(self, condition):
        """What never settles is for the checker to name."""

        def settled():
            time.sleep(0.5)
            return condition(self._records.read())

        with suppress(AssertionError):
            until(settled, _SETTLING_SECONDS)

    def _settle(self, end):
        cluster = self.cluster
        for host in cluster.processes:
            cluster.wait_for(host)
        watchers = [job_id for job_id, owed in self.owed.items() if owed.period is None]

        def caught_up(runs):
            awaited = [run for run in runs if run.scheduled_at <= end or run.job_id in watchers]
            return (
                all(run.finished for run in awaited)
                and all(len(changes_seen(runs, job_id)) >= self._changes.written for job_id in watchers)
                and sum(run.trigger == "chat" for run in runs) >= cluster.bot.asked
            )

        self._wait_for_records(caught_up)
        for job_id in self.owed:
            set_paused(cluster.context, job_id, True)
        self._wait_for_records(lambda runs: all(run.finished for run in runs))
        # With the workers gone, no late result can change a record while the evidence is read.
        cluster.drain([host for host in cluster.processes if host.startswith("worker")])
        self._wait_for_records(lambda runs: all(map(_is_told, runs)))

    def finish(self):
        """Returns the evidence, which is also saved in the cluster's folder."""
        cluster = self.cluster
        self.wait_for_jobs()
        self._writing.close()
        end, watched_until = cluster.store.now(), time.time()
        with self._noting_mishaps():
            self._settle(end)
        self._reading.close()
        cluster.log.read_new_lines()

        runs = _Records(cluster).read()
        turns = [run for run in runs if run.trigger == "chat"]
        job_runs = [run for run in runs if run.job_id in self.owed]
        evidence = Evidence(
            owed=self.owed,
            end=end,
            watched_until=watched_until,
            runs=job_runs,
            effects=cluster.log.effects,
            journals={run.id: cluster.store.journals.read(run) for run in job_runs if run.job.asks_model},
            messages=cluster.chat.messages(),
            notices=cluster.chat.notices(),
            conversation=Conversation(
                cluster.bot.asked, turns, cluster.model.questions, cluster.bot.replies()
            ),
            faults=sorted(self.faults, key=lambda fault: fault.start),
            changes=self._changes.written,
            mishaps=self._mishaps,
        )
        evidence.save(cluster.folder)
        return evidence


def run_trial(cluster, workload, lanes, seconds=0):
    with Trial(cluster, workload) as trial:
        trial.stage(lanes, seconds)
        return trial.finish()
