"""Everything that the worker needs of Celery and kombu beyond their documented API.

No other module may import `celery.worker` or `kombu.transport`. Importing this one patches kombu for the whole
process. It is tested on Celery 5.7 and kombu 5.7, and tests/worker/celery/test_compat.py fails if a later
version changes a part that it relies on.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any

import kombu
from celery import bootsteps
from celery.app.trace import setup_worker_optimizations
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu.asynchronous.hub import Hub
from kombu.common import ignore_errors
from kombu.transport.redis import Channel, MultiChannelPoller
from kombu.transport.virtual import QoS
from kombu.utils.url import maybe_sanitize_url

from wakeline.runtime.service import RETRY_SECONDS

# At shutdown, kombu would put unacknowledged messages back, or dump them to a file if Redis is away. The beat's
# rescue already publishes such runs again.
QoS.restore_at_shutdown = False

_reading_is_paused = False
_original_register_brpop = MultiChannelPoller._register_BRPOP


def _register_brpop_unless_paused(poller: Any, channel: Any) -> None:
    """kombu calls this whenever a channel has room for another message, to ask Redis for one."""
    if not _reading_is_paused:
        _original_register_brpop(poller, channel)


MultiChannelPoller._register_BRPOP = _register_brpop_unless_paused

_original_add_reader = Hub.add_reader


def _add_reader_once(hub: Any, fd: Any, callback: Any, *args: Any) -> None:
    """kombu adds all of its sockets again at each turn of its loop, with a system call for each."""
    if hub.readers.get(fd) != (callback, args):
        _original_add_reader(hub, fd, callback, *args)


Hub.add_reader = _add_reader_once

# While a queue is shorter than this, its messages are taken one at a time, which spreads them over all workers.
BACKLOG = 100
_POP_FROM_BACKLOG = f"""
if redis.call('LLEN', KEYS[1]) < {BACKLOG} then return {{}} end
return redis.call('RPOP', KEYS[1], ARGV[1])
"""
_original_brpop_read = Channel._brpop_read


def _read_and_fill_free_threads(channel: Any, **options: Any) -> Any:
    """Reads the message that has come. If a backlog is behind it, also takes one for each free thread.

    kombu takes one message for each turn of its loop, and each turn waits for Redis's disk. Most threads then stand
    idle behind a backlog of short runs. The second call does not block, so a frozen worker gets no more than before.
    """
    delivered = _original_brpop_read(channel, **options)
    free = channel.qos.can_consume_max_estimate()
    is_only_message = free == channel.qos.prefetch_count - 1
    # kombu also reads a last message as it closes the channel, when that has no queues left.
    if free and not is_only_message and not _reading_is_paused and channel._queue_cycle.items:
        queue = channel._queue_cycle.items[-1]  # the one that the message came from
        connection = channel.client.connection
        connection.send_command("EVAL", _POP_FROM_BACKLOG, 1, queue, free)
        for message in connection.read_response():
            channel.connection._deliver(json.loads(message), queue)
    return delivered


Channel._brpop_read = _read_and_fill_free_threads


def pause_reading(paused: bool) -> None:
    """Stops or resumes the reading of all queues in this process.

    The documented way is to cancel the consumer. That can drop a message, and a reconnection undoes it.
    """
    global _reading_is_paused
    _reading_is_paused = paused


def use_as_only_app(app: Any, hostname: str) -> None:
    """Makes this the app of all threads, and lets Celery take the short cuts that its `worker` command takes."""
    setup_worker_optimizations(app, hostname)


def request_stop() -> None:
    """Makes Celery's loop end, as its own handler of SIGTERM does. Any thread may call this."""
    state.should_stop = 0  # the exit code; None means "go on"


class FastReconnectConsumer(Consumer):  # type: ignore[misc]
    """Reconnects at a fixed short interval. Celery backs off to 30 s, which is longer than most outages."""

    def ensure_connected(self, conn: Any) -> Any:
        return conn.ensure_connection(
            max_retries=None,
            interval_start=RETRY_SECONDS,
            interval_step=0,
            interval_max=RETRY_SECONDS,
            callback=state.maybe_shutdown,
        )


def extra_channels_step(channels: Sequence[tuple[list[Any], int]]) -> Any:
    """A consumer bootstep that opens a channel for each pair of queues and prefetch limit.

    Celery itself reads all of its queues on one channel, with one limit for them all.
    """

    class ExtraChannels(bootsteps.ConsumerStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)

        def start(self, parent: Any) -> None:
            self.consumers = []
            for queues, prefetch_limit in channels:
                channel = parent.connection.channel()
                channel.basic_qos(0, prefetch_limit, False)
                handler = parent.create_task_handler()
                consumer = kombu.Consumer(channel, queues, accept=["json"], on_message=handler)
                self.consumers.append(consumer)
                consumer.consume()

        def stop(self, parent: Any) -> None:
            # Celery may call this after it has dropped the connection. The inherited method would raise then.
            consumers = self.consumers or []
            self.consumers = []
            for consumer in consumers:
                ignore_errors(parent, consumer.cancel)
                ignore_errors(parent, consumer.channel.close)

        shutdown = stop

    return ExtraChannels


def set_prefetch_limit(controller: Any, limit: int) -> None:
    """Sets the limit of Celery's own channel, which would otherwise be the number of all threads."""
    controller.consumer.initial_prefetch_count = limit


def call_from_loop(consumer: Any, seconds: float, callback: Callable[[], None]) -> None:
    """Has Celery's loop call `callback` every `seconds`. The calls stop whenever the loop does."""
    consumer.timer.call_repeatedly(seconds, callback)


def hide_password_in_stats(controller: Any) -> None:
    """For a Unix socket, Celery reports the whole URL as the broker's host, and Flower would show its password."""
    read_stats = controller.stats

    def stats_without_password() -> Any:
        stats = read_stats()
        broker = stats.get("broker")
        if isinstance(broker, dict):
            broker["hostname"] = maybe_sanitize_url(broker["hostname"])
        return stats

    controller.stats = stats_without_password
