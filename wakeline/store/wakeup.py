"""Lets a service's loop sleep until a script publishes that there is work for it."""

import time
from contextlib import suppress
from typing import Any

import redis

from wakeline.common.errors import StoreUnavailable
from wakeline.store.connection import Connection
from wakeline.store.keys import key


class Wakeup:
    """A subscription to what the scripts' `notify` publishes. A notification can be lost, so sleep in short spans."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._channel = key("wakeup", name)
        self._subscription: Any = None

    def wait(self, seconds: float) -> bool:
        """Sleeps for so long, or until a notification comes. Returns whether one came."""
        seconds = max(seconds, 0)
        try:
            if self._subscription is None:
                with self._connection.client() as client:
                    self._subscription = client.pubsub()
                    self._subscription.subscribe(self._channel)
            # Redis's answer to a new subscription counts as a notification, in place of any that were missed.
            notified = bool(self._subscription.get_message(timeout=seconds))
            while notified and self._subscription.get_message(timeout=0):
                pass
            return notified
        except (redis.RedisError, StoreUnavailable):
            self.close()
            time.sleep(min(seconds, 0.5))
            return False

    def close(self) -> None:
        if self._subscription is not None:
            with suppress(redis.RedisError):
                self._subscription.close()
        self._subscription = None
