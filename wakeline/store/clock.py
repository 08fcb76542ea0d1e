"""What the store knows of leaps of Redis's clock."""

from collections.abc import Mapping
from datetime import datetime

from wakeline.model.messages import Notice
from wakeline.store.connection import Connection, from_ms
from wakeline.store.keys import key


class Clock:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def leapt_from(self) -> datetime | None:
        """The time that the clock showed before it was set back, until a beat has dealt with that."""
        with self._redis.client() as client:
            moment = client.hget(key("uptime"), "leapt_from")
        return from_ms(moment) if moment else None

    def rewind_indexes(self) -> None:
        self._redis.call("rewind_indexes")

    def end_leap(self, leapt_from: datetime, notices: Mapping[str, Notice]) -> None:
        """`notices` has one for each profile that is to be told."""
        texts = {
            profile: notice.model_dump_json(exclude_defaults=True) for profile, notice in notices.items()
        }
        self._redis.call("end_leap", leapt_from=leapt_from, notices=texts)
