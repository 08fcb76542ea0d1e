"""Puts the runs that are ready on Celery's queues, and counts those that wait there for a worker."""

from dataclasses import dataclass

from wakeline.store.connection import Connection
from wakeline.store.keys import queue_of

# The name of the Celery task that a ticket calls.
TASK = "wakeline.run"
PUBLISH_BATCH = 200


@dataclass(frozen=True)
class Ticket:
    """What a Celery message says: which run to claim."""

    profile: str
    run_id: str
    job_id: str
    queue: str  # the Celery queue
    number: int  # counts up within that queue, so a claim shows how far the workers have come


class Queues:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def publish(self) -> None:
        """Publishes one batch of the runs that are ready. It is safe to call from any process."""
        self._redis.call("publish_runs", limit=PUBLISH_BATCH, task=TASK)

    def backlog(self) -> dict[str, int]:
        """Runs that wait for a worker, by queue."""
        backlog: dict[str, int] = {}
        for name, count in self._redis.call("count_backlog").items():
            backlog[queue_of(name)] = backlog.get(queue_of(name), 0) + count
        return backlog
