"""The steps that repair the store after Redis's clock was set back. beat/leap_back.py calls them."""

from collections.abc import Mapping
from datetime import datetime

from wakeline.model.messages import Notice
from wakeline.store.connection import Connection, optional_time
from wakeline.store.events import notice_json
from wakeline.store.keys import key


class Clock:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def leapt_from(self) -> datetime | None:
        """The time that the clock showed before it was set back. None once a beat has dealt with that."""
        with self._redis.client() as client:
            return optional_time(client.hget(key("uptime"), "leapt_from"))

    def rewind_indexes(self) -> None:
        """Brings the leases, retries and held messages that now lie far ahead back to the present."""
        self._redis.call("rewind_indexes")

    def end_leap(self, leapt_from: datetime, notices: Mapping[str, Notice]) -> None:
        """Notes that the leap has been dealt with, and sends each profile in `notices` its notice, once."""
        texts = {profile: notice_json(notice) for profile, notice in notices.items()}
        self._redis.call("end_leap", leapt_from=leapt_from, notices=texts)
