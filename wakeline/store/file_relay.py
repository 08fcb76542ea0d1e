"""Carries requests for a run's files to the beats, and their answers back.

Both travel by publish and subscribe, which Redis neither keeps in memory nor writes to its log.
"""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from threading import Event
from typing import Any

from wakeline.store.connection import Connection
from wakeline.store.keys import key

_ANSWER_SECONDS = 20

Json = dict[str, Any]
# Sends a request, and returns the first answer that has no `error`, or else the last that has. None: no beat answered.
Ask = Callable[[Json], Json | None]


def _next_message(subscription: Any, seconds: float) -> Json | None:
    message = subscription.get_message(ignore_subscribe_messages=True, timeout=max(seconds, 0))
    if message is None:
        return None
    return dict(json.loads(message["data"]))


class FileRelay:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection
        # Channels are shared by all databases of a Redis, so the name has the database's number.
        self._requests = key("file_requests", str(connection.database))

    @contextmanager
    def asking(self) -> Iterator[Ask]:
        channel = key("file_answers", secrets.token_hex(8))
        with self._redis.client() as client, closing(client.pubsub()) as answers:
            answers.subscribe(channel)
            answers.get_message(timeout=_ANSWER_SECONDS)  # Redis confirms the subscription

            def ask(request: Json) -> Json | None:
                request_id = secrets.token_hex(4)
                envelope = {"id": request_id, "channel": channel, "request": request}
                beats = client.publish(self._requests, json.dumps(envelope))
                return _best_answer(answers, request_id, beats)

            yield ask

    def serve(self, answer: Callable[[Json], Json], stop: Event) -> None:
        """Answers requests until `stop` is set."""
        with self._redis.client() as client, closing(client.pubsub()) as requests:
            requests.subscribe(self._requests)
            while not stop.is_set():
                envelope = _next_message(requests, 1)
                if envelope:
                    reply = answer(envelope["request"]) | {"id": envelope["id"]}
                    client.publish(envelope["channel"], json.dumps(reply))


def _best_answer(answers: Any, request_id: str, beats: int) -> Json | None:
    deadline = time.monotonic() + _ANSWER_SECONDS
    failure = None
    while beats and time.monotonic() < deadline:
        answer = _next_message(answers, deadline - time.monotonic())
        if answer is None or answer["id"] != request_id:  # a slower beat may still answer earlier requests
            continue
        if "error" not in answer:
            return answer
        failure = answer
        beats -= 1
    return failure
