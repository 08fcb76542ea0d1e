"""The Celery worker itself, with a thread per slot."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import kombu
from celery import bootsteps
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu.common import ignore_errors
from kombu.transport.redis import MultiChannelPoller
from kombu.transport.virtual import QoS
from kombu.utils.url import maybe_sanitize_url

from wakeline.common.errors import StoreUnavailable
from wakeline.model.kinds import Pool
from wakeline.model.runs import FAILURES, Result
from wakeline.runtime.broker import TASK, celery_app
from wakeline.runtime.service import RETRY_SECONDS
from wakeline.store.keys import broker_queue
from wakeline.store.queues import Ticket
from worker.celery.cpu_policy import batch_policy

_SILENCE_SECONDS = 5
# kombu would put unacknowledged messages back, or dump them to a file if Redis is away. Rescue is ours.
QoS.restore_at_shutdown = False


class _Intake:
    """Pauses all reading of queues. A cancelled consumer would drop a message, and resume at a reconnection."""

    paused = False
    _ask = MultiChannelPoller._register_BRPOP

    @staticmethod
    def ask_for_message(poller: Any, channel: Any) -> None:
        if not _Intake.paused:
            _Intake._ask(poller, channel)


MultiChannelPoller._register_BRPOP = _Intake.ask_for_message


class RunFailed(Exception):
    """Shows a failed run as a failed task to whoever watches Celery's events."""


class _PromptConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        """Celery backs off to 30 s between tries, which would outlast the outage itself."""
        return conn.ensure_connection(
            max_retries=None,
            interval_start=RETRY_SECONDS,
            interval_step=0,
            interval_max=RETRY_SECONDS,
            callback=state.maybe_shutdown,
        )


def _own_slots(shares: list[tuple[list[Any], int]]) -> Any:
    """Reads each share's queues on a channel of their own, whose prefetch limit is its count of threads."""

    class OwnSlots(bootsteps.ConsumerStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)

        def start(self, c: Any) -> None:
            self.consumers = []
            for queues, count in shares:
                channel = c.connection.channel()
                channel.basic_qos(0, count, False)
                self.consumers.append(
                    kombu.Consumer(channel, queues, accept=["json"], on_message=c.create_task_handler())
                )
                self.consumers[-1].consume()

        def stop(self, c: Any) -> None:
            # Celery may call this after it has dropped the connection, where its own step would raise.
            consumers, self.consumers = self.consumers or [], []
            for consumer in consumers:
                ignore_errors(c, consumer.cancel)
                ignore_errors(c, consumer.channel.close)

        shutdown = stop

    return OwnSlots


def _without_password(read_stats: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Celery gives a socket's whole URL as the broker's host, and Flower would show it."""
    stats = read_stats()
    if isinstance(broker := stats.get("broker"), dict):
        broker["hostname"] = maybe_sanitize_url(broker["hostname"])
    return stats


class CeleryWorker:
    def __init__(
        self,
        name: str,
        redis_url: str,
        queues: Sequence[str],
        slots: Mapping[Pool, int],
        handle: Callable[[Ticket], Result | None],
    ) -> None:
        app = celery_app(redis_url)
        shares = {
            kind: (
                [kombu.Queue(broker_queue(q, kind), routing_key=broker_queue(q, kind)) for q in queues],
                count,
            )
            for kind, count in slots.items()
        }
        commands, _ = shares.pop("commands")
        app.conf.update(task_queues=commands, task_default_queue=commands[0].name)
        app.steps["consumer"].add(_own_slots(list(shares.values())))

        def run(**ticket: Any) -> str:
            result = handle(Ticket(**ticket))
            if result and result.status in FAILURES:
                raise RunFailed(result.reason)
            return result.status if result else "not claimed"

        app.task(name=TASK, throws=(RunFailed, StoreUnavailable), shared=False, lazy=False)(run)
        app.set_current()
        app.set_default()
        self._turned_at = 0.0
        # WorkController, unlike the `celery worker` command, leaves signals and logging to us.
        self._controller = app.WorkController(
            hostname=f"wakeline@{name}",
            pool_cls="threads",
            concurrency=sum(slots.values()),
            consumer_cls=_PromptConsumer,
            without_gossip=True,
            without_mingle=True,
            ready_callback=self._ready,
        )
        self._controller.consumer.initial_prefetch_count = slots["commands"]
        self._controller.stats = partial(_without_password, self._controller.stats)

    def _ready(self, consumer: Any) -> None:
        self._turned()
        consumer.timer.call_repeatedly(1, self._turned)

    def _turned(self) -> None:
        self._turned_at = time.monotonic()

    @property
    def consuming(self) -> bool:
        """Whether Celery's loop turns. It does not while it reconnects, or if it hangs."""
        return time.monotonic() - self._turned_at < _SILENCE_SECONDS

    def run(self) -> None:
        """Returns after `stop`, once the running tasks have ended."""
        with batch_policy():
            self._controller.start()

    def pause(self, paused: bool) -> None:
        _Intake.paused = paused

    def stop(self) -> None:
        state.should_stop = 0  # the exit code that Celery's loop stops with
