"""Which runs to hand to Celery, and how many wait there."""

from dataclasses import dataclass
from datetime import datetime

from wakeline.store.connection import Connection, from_ms
from wakeline.store.keys import queue_of


@dataclass(frozen=True)
class Ticket:
    """What a Celery message says. The number tells how far its queue has been worked off."""

    profile: str
    run_id: str
    job_id: str
    queue: str
    number: int
    job_name: str = ""  # for whoever watches Celery; a chat's turn has none


@dataclass(frozen=True)
class Tickets:
    tickets: list[Ticket]
    more: bool
    next_at: datetime | None


class Queues:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def take_tickets(self, limit: int) -> Tickets:
        """The caller publishes them. If it fails to, they come up again after a lease."""
        answer = self._redis.call("take_tickets", limit=limit)
        next_at = from_ms(answer["next_at"]) if "next_at" in answer else None
        return Tickets([Ticket(*ticket) for ticket in answer["tickets"]], answer["more"], next_at)

    def backlog(self) -> dict[str, int]:
        """Runs that wait for a worker, by queue."""
        backlog: dict[str, int] = {}
        for name, count in self._redis.call("count_backlog").items():
            backlog[queue_of(name)] = backlog.get(queue_of(name), 0) + count
        return backlog
