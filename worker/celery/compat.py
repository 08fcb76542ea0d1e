"""Everything that the worker needs of Celery and kombu beyond their documented API.

No other module may import `celery.worker` or `kombu.transport`. Importing this one patches kombu for the whole
process. It is tested on Celery 5.7 and kombu 5.7, and tests/worker/celery/test_compat.py fails if a later
version changes a part that it relies on.
"""

from collections.abc import Callable, Sequence
from typing import Any

import kombu
from celery import bootsteps
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu.common import ignore_errors
from kombu.transport.redis import MultiChannelPoller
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


def pause_reading(paused: bool) -> None:
    """Stops or resumes the reading of all queues in this process.

    The documented way is to cancel the consumer. That can drop a message, and a reconnection undoes it.
    """
    global _reading_is_paused
    _reading_is_paused = paused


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
