"""The services under test. Each has its own address, home and machine name."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from string import Template

from gateway_bridge.catalog import Catalog
from tests.faults.bot import Bot
from tests.faults.clock import Clock
from tests.faults.effects import EffectLog
from tests.faults.model import Model
from tests.faults.network import HUB_ADDRESS, Network
from tests.faults.servers import Chat, DurableRedis
from tests.faults.workload import SCRIPT, SCRIPT_NAME
from tests.support.deployment import PROGRAM
from tests.support.waiting import until
from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home, write_private
from wakeline.operations.context import Context
from wakeline.store import Store
from worker.sandbox.container.removal import remove
from worker.sandbox.engine import Engine

BEATS = ("beat-1", "beat-2")
WORKERS = ("worker-1", "worker-2", "worker-3")
BRIDGES = ("bridge-1", "bridge-2")
ONE_OF_EACH = ("beat-1", "worker-1", "bridge-1")
SKEWED = "worker-3"
_ROOT = Path(__file__).parents[2]
# Nothing is pruned, and each alert is a message of its own, so that the checker sees everything.
# No watcher slows down, and no wake meets its quota.
# The engine cannot see the mounts that a worker makes in its namespace, so containers keep root's id.
_SETTINGS = """
timezone: UTC
sandbox: {runtime: host, user: "0:0", allowed_dirs: ["$folder"]}
worker: {concurrency: 32, agent_concurrency: 16, grace: 80}
pulse: {tick: 0.5, min_gap: 0, max_wakes_per_day: 100000}
retention: {runs_per_job: 1000000}
delivery: {group_alerts: 0, home: "$home"}
agent: {dangerous_commands: ask}
audit: {grace: $grace}
"""


class Cluster:
    def __init__(self, folder, network, redis, chat, bot, log, model, without, grace):
        self.folder, self.network, self.redis = folder, network, redis
        self.chat, self.bot, self.log, self.model = chat, bot, log, model
        self._settings = Template(_SETTINGS).substitute(folder=folder, home=chat.home, grace=grace)
        # The model's own retries are off, so that any second request is a breach.
        self._settings += model.settings("retries: 0")
        self.clock = Clock(folder / "clock")
        self.store = Store(redis.socket_url)
        self.context = Context(self._home("console").profile("default"), Catalog(), self.store)
        self.processes = {}
        self._program = [PROGRAM]
        if without:
            self._program = [sys.executable, "-m", f"tests.faults.without_{without}"]

    def _home(self, host):
        home = Home(self.folder / host)
        home.make_folders()
        home.profile("default").config_file.write_text(self._settings)
        (home.profile("default").scripts / SCRIPT_NAME).write_text(SCRIPT)
        credentials = "".join(f"{name}={value}\n" for name, value in self.bot.credentials.items())
        write_private(home.profile("default").env_file, credentials)
        return home

    def start(self, host):
        home = str(self._home(host).root)
        env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(_ROOT),
            "HOME": home,
            "TZ": "UTC",
            "no_proxy": HUB_ADDRESS,
            "DOCKER_CONFIG": str(Path.home() / ".docker"),
            **{name: value for name, value in os.environ.items() if name.startswith("DOCKER_")},
            "WAKELINE_HOME": home,
            "WAKELINE_MACHINE": host,
            "WAKELINE_REDIS_URL": self.redis.url,
            **(self.clock.variables if host == SKEWED else {}),
        }
        settings = [f"{name}={value}" for name, value in env.items()]
        kind = host.split("-")[0]
        flags = ["--queues", f"default,{host}"] if kind == "worker" else []
        command = self.network.command(host, "env", "-i", *settings, *self._program, kind, *flags)
        with (self.folder / f"{host}.log").open("a") as log:
            self.processes[host] = subprocess.Popen(command, cwd=home, stdout=log, stderr=log)

    def wait_for(self, host):
        """Returns the id of the service, once it works."""
        process = self.processes[host]

        def working():
            assert process.poll() is None, f"{host} ended by itself; see {self.folder / host}.log"
            with suppress(StoreUnavailable):
                for service in self.store.services.alive():
                    if service.pid == process.pid and service.state == "working":
                        return service.id
            return None

        return until(working, 120, f"{host} works")

    def kill(self, host):
        self.processes[host].kill()
        self.processes[host].wait()

    def drain(self, hosts):
        for host in hosts:
            self.processes[host].terminate()
        for host in hosts:
            assert self.processes[host].wait(90) == 0, f"{host} did not stop cleanly"

    def close(self):
        for host in self.processes:
            self.kill(host)
        self.store.close()
        # A worker keeps a folder for each of its containers, under the container's name.
        with closing(Engine()) as engine:
            for container in self.folder.glob("worker-*/state/**/containers/wakeline-*"):
                remove(engine, container.name)


@contextmanager
def running_cluster(
    folder, hosts=BEATS + WORKERS + BRIDGES, without=None, grace=20, movable_redis_clock=False
):
    """`without` is `claim` or `journal`, for services that are broken on purpose."""
    with ExitStack() as stack:
        network = stack.enter_context(Network())
        network.build(hosts)
        redis_clock = Clock(folder / "redis-clock") if movable_redis_clock else None
        redis = stack.enter_context(DurableRedis(network, redis_clock))
        redis.start()
        log = EffectLog(folder / "effects")
        chat, bot, model = map(stack.enter_context, (Chat(network), Bot(network), Model(network, log)))
        cluster = Cluster(folder, network, redis, chat, bot, log, model, without, grace)
        stack.callback(cluster.close)
        for host in hosts:
            cluster.start(host)
        for host in hosts:
            cluster.wait_for(host)
        yield cluster
