"""The counters that the scripts keep as they go, so that no restart and no pruning lowers them."""

from dataclasses import dataclass
from datetime import datetime

from wakeline.store.connection import Connection, from_ms
from wakeline.store.keys import key


@dataclass(frozen=True)
class MetricCount:
    name: str
    labels: tuple[str, ...]
    value: int


class MetricCounts:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def of(self, profile: str) -> list[MetricCount]:
        (fields,) = self._redis.hashes([key("metrics", profile)])
        series = ((field.split("|"), int(value)) for field, value in sorted(fields.items()))
        return [MetricCount(name, tuple(labels), value) for (name, *labels), value in series]

    def first_due(self) -> datetime | None:
        """When the beat must next look at a job. If that is past, the beat is behind."""
        with self._redis.client() as client:
            first = client.zrange(key("due"), 0, 0, withscores=True)
        return from_ms(first[0][1]) if first else None
