"""Takes the runs that are ready to be handed to Celery, and counts those that wait there for a worker."""

from dataclasses import dataclass
from datetime import datetime

from wakeline.store.connection import Connection, optional_time
from wakeline.store.keys import queue_of


@dataclass(frozen=True)
class Ticket:
    """What a Celery message says: which run to claim."""

    profile: str
    run_id: str
    job_id: str
    queue: str  # the Celery queue
    number: int  # counts up within that queue, so a claim shows how far the workers have come
    job_name: str = ""  # for whoever watches Celery; a chat's turn has none


@dataclass(frozen=True)
class Tickets:
    tickets: list[Ticket]
    more: bool  # more runs are ready than the limit allowed
    next_at: datetime | None  # when the next run is to be looked at


class Queues:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def take_tickets(self, limit: int) -> Tickets:
        """Numbers the runs that are ready, for the caller to publish. If it fails to, they come again after a lease."""
        answer = self._redis.call("take_tickets", limit=limit)
        next_at = optional_time(answer.get("next_at"))
        return Tickets([Ticket(*ticket) for ticket in answer["tickets"]], answer["more"], next_at)

    def backlog(self) -> dict[str, int]:
        """Runs that wait for a worker, by queue."""
        backlog: dict[str, int] = {}
        for name, count in self._redis.call("count_backlog").items():
            backlog[queue_of(name)] = backlog.get(queue_of(name), 0) + count
        return backlog
