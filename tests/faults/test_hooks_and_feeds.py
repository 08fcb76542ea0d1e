"""Under faults, each request to a hook and each entry of overlapping feeds goes into exactly one run."""

import hmac
import json
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from threading import Event

import pytest

from tests.faults import driver, faults
from tests.faults.cluster import BEATS, BRIDGES, WORKERS, running_cluster
from tests.faults.faults import Fault
from tests.faults.network import HUB, HUB_ADDRESS
from tests.support.deployment import PROGRAM
from tests.support.paths import ROOT
from tests.support.site import serving
from tests.support.waiting import until
from wakeline.operations.hooks import hook_address
from wakeline.operations.jobs import create_job

HOOKS = 1000
SECONDS = 60
SECRET = "a secret of the fault suite"
PORT = 8751  # the hub's namespace is the test's own, so the port is free
WORKERS = WORKERS[:2]


class HookServer:
    """`wakeline serve` on the hub. Its home has no beat, so each body also travels to one that has."""

    def __init__(self, cluster):
        self._cluster = cluster
        self.start()

    def start(self):
        cluster, home = self._cluster, self._cluster.context.profile.home.root
        settings = [f"PYTHONPATH={ROOT}", f"WAKELINE_HOME={home}", f"WAKELINE_REDIS_URL={cluster.redis.url}"]
        command = cluster.network.command(
            HUB, "env", *settings, f"WAKELINE_HOOKS_PORT={PORT}", PROGRAM, "serve"
        )
        with (cluster.folder / "serve.log").open("a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

    def close(self):
        self._process.kill()
        self._process.wait()

    def kill(self, *_):
        fault = Fault("kill", "serve")
        self.close()
        self.start()
        return fault


def post(path, number):
    """The id of the request's run, or None if the sender has to try again."""
    body = json.dumps({"number": number}).encode()
    signature = "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex()
    with (
        suppress(OSError, HTTPException),
        closing(HTTPConnection("127.0.0.1", PORT, timeout=20)) as connection,
    ):
        connection.request(
            "POST", path, body, {"X-Hub-Signature-256": signature, "X-GitHub-Delivery": number}
        )
        answer = connection.getresponse()
        assert answer.status in (202, 429, 503)
        return json.load(answer).get("run_id")
    return None


def send_hooks(cluster, path):
    """Sends each until it is taken, and every tenth once more. Returns the run of each."""
    began = time.monotonic()

    def send(number):
        time.sleep(max(0, began + SECONDS * number / HOOKS - time.monotonic()))
        runs = set()
        for _ in range(1 + (number % 10 == 0)):
            while not (run_id := post(path, number)):
                assert time.monotonic() < began + 900, f"hook {number} is never taken"
                time.sleep(0.5)
            runs.add(run_id)
        (only,) = runs
        return only

    def send_all():
        with ThreadPoolExecutor(8) as threads:  # they inherit the namespace
            return list(threads.map(send, range(HOOKS)))

    return cluster.network.call_on(HUB, send_all)


class Feeds:
    """Two feeds, which share every third entry. Each change also gives all entries a new date."""

    def __init__(self, site):
        self._site, self.count = site, 0
        self.urls = [f"http://{HUB_ADDRESS}:{site.server_port}/{number}" for number in range(2)]
        self._publish()

    def _publish(self):
        for feed in range(2):
            entries = [
                {
                    "id": f"urn:entry:{number}",
                    "title": str(number),
                    "date_modified": f"{2000 + self.count}-01-01T00:00:00Z",
                }
                for number in range(self.count)
                if number % 3 in (feed, 2)
            ]
            document = {"version": "https://jsonfeed.org/version/1.1", "title": "News", "items": entries}
            self._site.page(json.dumps(document).encode(), "application/feed+json", f"/{feed}")

    def grow_until(self, stop):
        while not stop.wait(0.4):
            self.count += 1
            self._publish()


@contextmanager
def feeds_on_hub(network):
    with ExitStack() as stack:
        yield Feeds(network.call_on(HUB, lambda: stack.enter_context(serving(host=HUB_ADDRESS))))


def plan(server):
    lanes = [
        [(faults.kill, WORKERS[:1], 0), (faults.freeze, WORKERS[:1], None)],
        [(faults.cut_off, WORKERS[1:], None), (faults.kill, WORKERS[1:], 2)],
        [(faults.kill, BEATS, 1), (faults.freeze, BEATS, None)],
        [(faults.kill, BRIDGES[:1], 1)],
        [(faults.kill_redis, [None], 1), (faults.restart_redis, [None], 0)],
        [(faults.drop, [None], None), (faults.duplicate, [None], 3)] * 2,
        [(server.kill, [None], None)] * 3,
    ]
    return driver.plan(lanes, SECONDS, driver.SEED)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_each_request_and_each_item_gets_exactly_one_run(tmp_path):
    with ExitStack() as stack:
        cluster = stack.enter_context(running_cluster(tmp_path, BEATS + WORKERS + BRIDGES[:1]))
        context, store, effects = cluster.context, cluster.store, tmp_path / "handled"
        with context.profile.env_file.open("a") as env:
            env.write(f'HOOK_SECRET="{SECRET}"\n')
        feeds = stack.enter_context(feeds_on_hub(cluster.network))
        effects.mkdir()
        command = f'cp "$WAKELINE_PAYLOAD" {effects}/$WAKELINE_RUN_ID.$WAKELINE_ATTEMPT.$$; sleep 0.1'
        common = {"command": command, "timeout": 20, "retries": 10, "retry_delay": 0.2}
        hook = create_job(context, {"id": "hook", "schedule": "hook secret ${HOOK_SECRET}", **common}).job
        create_job(context, {"id": "feed", "schedule": f"feed {' '.join(feeds.urls)} every 1s", **common})
        # The faults wait for a worker that has a run, and for a message in the queue.
        create_job(context, {"id": "busy", "schedule": "every 1s", "command": "sleep 2", "overlap": "allow"})
        until(
            lambda: all(each.baseline for each in store.watchers.of_queues(["default"])), 120, "a first check"
        )
        server = stack.enter_context(closing(HookServer(cluster)))

        staged, stop = [], Event()
        with ThreadPoolExecutor(2) as threads:
            growing = threads.submit(feeds.grow_until, stop)
            sending = threads.submit(send_hooks, cluster, hook_address(context, hook).path)
            try:
                driver.stage(cluster, plan(server), staged)
                answered = sending.result()
            finally:
                stop.set()
            growing.result()

        def runs_of(job_id):
            return store.runs.newest("default", job_id, 10 * HOOKS)[::-1]

        def is_settled():
            time.sleep(1)
            busy = any(store.jobs.has_unfinished_runs("default", job_id) for job_id in ("hook", "feed"))
            return not busy and sum(run.item_count for run in runs_of("feed")) >= feeds.count

        until(is_settled, 900, "all runs have ended")
        hook_runs, feed_runs = runs_of("hook"), runs_of("feed")
        retried = sum(run.attempt > 1 for run in hook_runs + feed_runs)
        print(
            f"{len(staged)} faults, {feeds.count} items in {len(feed_runs)} runs, {retried} runs tried again"
        )

        def handled_by(run):
            """What the run's last attempt read. No attempt may have run twice."""
            assert run.status == "succeeded", run.reason
            attempts = Counter(path.name.split(".")[1] for path in effects.glob(f"{run.id}.*"))
            assert set(attempts.values()) == {1}
            (last,) = effects.glob(f"{run.id}.{run.attempt}.*")
            return json.loads(last.read_text())

        assert len(hook_runs) == HOOKS
        assert {run.id: handled_by(run)["number"] for run in hook_runs} == {
            run_id: number for number, run_id in enumerate(answered)
        }
        starts = [run.started_at for run in hook_runs]
        assert starts == sorted(starts)
        items = [int(item["title"]) for run in feed_runs for item in handled_by(run)]
        assert sorted(items) == list(range(feeds.count))
