"""Reads the counters behind /metrics. The scripts add to them as they go, so no restart or pruning lowers them."""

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
        counts = []
        for field, value in sorted(fields.items()):
            name, *labels = field.split("|")
            counts.append(MetricCount(name, tuple(labels), int(value)))
        return counts

    def first_due(self) -> datetime | None:
        """When the beat must next look at a job. If that is past, the beat is behind."""
        with self._redis.client() as client:
            first = client.zrange(key("due"), 0, 0, withscores=True)
        if not first:
            return None
        _, score = first[0]
        return from_ms(score)
