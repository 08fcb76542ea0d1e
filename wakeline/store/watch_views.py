"""Asks a worker what a watcher sees now, and keeps its answer for a while.

The request is published to one worker, and is not queued. So it never starts a command long after it was made.
"""

from collections.abc import Callable
from contextlib import closing
from threading import Event

from wakeline.model.watch_view import WatchView
from wakeline.store.connection import Connection
from wakeline.store.keys import key

_KEPT_SECONDS = 600


class WatchViews:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def worker_for(self, queue: str) -> str | None:
        """The worker that checks this queue's watchers, if it is there to take a request."""
        with self._redis.client() as client:
            worker: str | None = client.hget(key("watch_lease", queue), "worker")
        if worker and self.is_listening(worker):
            return worker
        return None

    def is_listening(self, worker: str) -> bool:
        with self._redis.client() as client:
            [(_, listeners)] = client.pubsub_numsub(key("watch_requests", worker))
        return bool(listeners)

    def ask(self, profile: str, view: WatchView, seconds: float) -> None:
        """Stores a pending view, and asks its worker to replace it. That may take `seconds`."""
        self.save(profile, view, seconds + _KEPT_SECONDS)
        with self._redis.client() as client:
            client.publish(key("watch_requests", str(view.worker)), f"{profile}/{view.id}")

    def save(self, profile: str, view: WatchView, seconds: float = _KEPT_SECONDS) -> None:
        with self._redis.client() as client:
            client.set(key("watch_view", profile, view.id), view.model_dump_json(), ex=round(seconds))

    def get(self, profile: str, view_id: str) -> WatchView | None:
        with self._redis.client() as client:
            stored = client.get(key("watch_view", profile, view_id))
        if stored is None:
            return None
        return WatchView.model_validate_json(stored)

    def baseline(self, profile: str, job_id: str) -> str | None:
        with self._redis.client() as client:
            baseline: str | None = client.hget(key("job", profile, job_id), "baseline")
        return baseline

    def serve(self, worker: str, handle: Callable[[str, str], None], stop: Event) -> None:
        """Calls `handle` with the profile and the view's id of each request, until `stop` is set."""
        with self._redis.client() as client, closing(client.pubsub()) as requests:
            requests.subscribe(key("watch_requests", worker))
            while not stop.is_set():
                request = requests.get_message(ignore_subscribe_messages=True, timeout=1)
                if request:
                    profile, _, view_id = request["data"].partition("/")
                    handle(profile, view_id)
