"""The faults. Each does its harm, mends it, and returns once its victim works again."""

import json
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field

import redis

from tests.faults.cluster import BEATS
from tests.support.waiting import until
from wakeline.common.errors import StoreUnavailable
from wakeline.store.keys import broker_queue, key
from wakeline.store.scripts import LEASE_SECONDS

_PAST_LEASE = LEASE_SECONDS + 3
_QUEUE = broker_queue("default", "commands")


@dataclass
class Fault:
    kind: str
    target: str
    start: float = field(default_factory=time.time)
    end: float | None = None
    service: str | None = None  # the id of the process that was hit
    run_id: str | None = None  # of the queue message that was hit

    def meets(self, start, end):
        return self.start <= end and start <= self.end


def _at_work(cluster, host, counts=lambda run: True):
    """The service's id. An idle worker has nothing to lose, so this waits until it holds a run that `counts`."""
    service = cluster.wait_for(host)

    def busy():
        with suppress(redis.ConnectionError, redis.TimeoutError, StoreUnavailable):
            ids = [lease.split("/")[1] for lease in cluster.redis.client.zrange(key("leases"), 0, -1)]
            runs = cluster.store.runs.get_many("default", ids)
            return any(run.worker == service and counts(run) for run in runs)

    if host.startswith("worker"):
        until(busy, 240, f"{host} has a run")
    return service


def kill(cluster, host, seconds):
    service = _at_work(cluster, host)
    fault = Fault("kill", host, service=service)
    cluster.kill(host)
    time.sleep(seconds)
    cluster.start(host)
    cluster.wait_for(host)
    return fault


def replace(cluster, host, _):
    """A rolling restart's step, which should do no harm."""
    service = _at_work(cluster, host)
    fault = Fault("replace", host, service=service)
    cluster.drain([host])
    cluster.start(host)
    cluster.wait_for(host)
    return fault


def kill_both_beats(cluster, _, seconds):
    fault = Fault("kill", "beats")
    for host in BEATS:
        cluster.kill(host)
    time.sleep(seconds)
    for host in BEATS:
        cluster.start(host)
    for host in BEATS:
        cluster.wait_for(host)
    return fault


def freeze(cluster, host, _):
    service = _at_work(cluster, host)
    fault = Fault("freeze", host, service=service)
    cluster.processes[host].send_signal(signal.SIGSTOP)
    time.sleep(_PAST_LEASE)
    cluster.processes[host].send_signal(signal.SIGCONT)
    cluster.wait_for(host)
    return fault


def cut_off(cluster, host, _):
    return _cut_off(cluster, host, _at_work(cluster, host))


def cut_off_agent(cluster, host, _):
    """Waits until an agent is in the middle of its run. A new worker spends its first seconds on loading the agent."""
    return _cut_off(cluster, host, _at_work(cluster, host, lambda run: run.job.prompt and run.usage))


def _cut_off(cluster, host, service):
    fault = Fault("cut off", host, service=service)
    cluster.network.set_link(host, "down")
    time.sleep(_PAST_LEASE)
    cluster.network.set_link(host, "up")
    cluster.wait_for(host)
    return fault


def skew(cluster, host, offset):
    fault = Fault("skew", host)
    cluster.clock.skew(offset)
    time.sleep(_PAST_LEASE)
    cluster.clock.skew(0)
    return fault


def _stop_redis(cluster, kind, number, seconds):
    fault = Fault(kind, "redis")
    cluster.redis.stop(number)
    time.sleep(seconds)
    cluster.redis.start()
    return fault


def kill_redis(cluster, _, seconds):
    return _stop_redis(cluster, "kill", signal.SIGKILL, seconds)


def restart_redis(cluster, _, seconds):
    return _stop_redis(cluster, "restart", signal.SIGTERM, seconds)


def _insist(call, what):
    def once():
        with suppress(redis.ConnectionError, redis.TimeoutError):
            return call()

    return until(once, 120, what)


def _take_message(cluster, kind):
    """Workers empty the queue at once, so the only way to a message is to wait in line with them."""
    _, message = _insist(lambda: cluster.redis.client.brpop([_QUEUE], 2), "a message is published")
    return Fault(kind, "queue", run_id=json.loads(message)["headers"]["id"]), message


def drop(cluster, *_):
    return _take_message(cluster, "drop")[0]


def duplicate(cluster, _, copies):
    fault, message = _take_message(cluster, "duplicate")
    _insist(lambda: cluster.redis.client.lpush(_QUEUE, *[message] * copies), "Redis takes the copies")
    return fault


def fail_chat(cluster, _, answer):
    """With no answer, the chat takes each message and hangs up."""
    fault, chat = Fault("hang up" if answer is None else "refuse", "chat"), cluster.chat
    failed = []
    chat.answer = lambda post: failed.append(post) or answer
    until(lambda: failed, 120, "a message is sent")
    time.sleep(2)
    chat.answer = lambda post: 200
    return fault


def fail_reply(cluster, _, failure):
    """The bot's platform fails the next reply to the person."""
    fault, bot = Fault(failure.name.lower().replace("_", " "), "bot"), cluster.bot
    bot.inject(failure)
    until(lambda: not bot.has_planned_failure, 240, "a reply is sent")
    return fault
