"""Runs Celery inside the worker's process: it reads the queues, and handles each message in a thread."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import kombu

from wakeline.common.errors import StoreUnavailable
from wakeline.model.kinds import Pool
from wakeline.model.runs import FAILURES, Result
from wakeline.runtime.broker import celery_app
from wakeline.store.keys import broker_queue
from wakeline.store.queues import TASK, Ticket
from worker.celery import compat
from worker.celery.cpu_policy import batch_policy

# Celery's loop gives a sign of life each second. After this long without one, it counts as stuck.
_MAX_SILENCE_SECONDS = 5


class RunFailed(Exception):
    """Shows a failed run as a failed task to whoever watches Celery's events."""


def _celery_queues(queues: Sequence[str], pool: Pool) -> list[Any]:
    names = [broker_queue(queue, pool) for queue in queues]
    return [kombu.Queue(name, routing_key=name) for name in names]


class CeleryWorker:
    def __init__(
        self,
        name: str,
        redis_url: str,
        queues: Sequence[str],
        threads: Mapping[Pool, int],
        handle: Callable[[Ticket], Result | None],
    ) -> None:
        app = celery_app(redis_url)
        # Each pool has a channel whose prefetch limit is the pool's number of threads, so none starves another.
        # Commands use Celery's own channel.
        command_queues = _celery_queues(queues, "commands")
        app.conf.update(task_queues=command_queues, task_default_queue=command_queues[0].name)
        other_channels = [
            (_celery_queues(queues, pool), count) for pool, count in threads.items() if pool != "commands"
        ]
        app.steps["consumer"].add(compat.extra_channels_step(other_channels))

        def run(**ticket: Any) -> str:
            result = handle(Ticket(**ticket))
            if result is None:
                return "not claimed"
            if result.status in FAILURES:
                raise RunFailed(result.reason)
            return result.status

        app.task(name=TASK, throws=(RunFailed, StoreUnavailable), shared=False, lazy=False)(run)
        hostname = f"wakeline@{name}"
        compat.use_as_only_app(app, hostname)
        _ = app.backend  # Celery searches for it at its first use, which would delay the first run
        self._loop_alive_at = 0.0
        # WorkController, unlike the `celery worker` command, leaves signals and logging to us.
        self._controller = app.WorkController(
            hostname=hostname,
            pool_cls="threads",
            concurrency=sum(threads.values()),
            consumer_cls=compat.FastReconnectConsumer,
            without_gossip=True,
            without_mingle=True,
            ready_callback=self._on_ready,
        )
        compat.set_prefetch_limit(self._controller, threads["commands"])
        compat.hide_password_in_stats(self._controller)

    def _on_ready(self, consumer: Any) -> None:
        self._note_loop_alive()
        compat.call_from_loop(consumer, 1, self._note_loop_alive)

    def _note_loop_alive(self) -> None:
        self._loop_alive_at = time.monotonic()

    @property
    def consuming(self) -> bool:
        """Whether Celery's loop is running. False while it starts, reconnects or hangs."""
        return time.monotonic() - self._loop_alive_at < _MAX_SILENCE_SECONDS

    def run(self) -> None:
        """Returns after `stop`, once the running tasks have ended."""
        with batch_policy():
            self._controller.start()

    def pause(self, paused: bool) -> None:
        compat.pause_reading(paused)

    def stop(self) -> None:
        compat.request_stop()
