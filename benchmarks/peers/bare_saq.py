"""A SAQ worker's settings, with one function that runs a command. SAQ keeps a record of each job in Redis."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import noted_command
from redis.asyncio import Redis
from saq.queue.redis import RedisQueue


class _Queue(RedisQueue):  # type: ignore[misc]
    async def sweep(self, *_: object, **__: object) -> list[str]:
        """Looks for no lost jobs. When a worker starts on a full queue, that search makes some jobs run twice."""
        return []


_queue = _Queue(Redis.from_url(os.environ["REDIS_URL"]))
_threads = ThreadPoolExecutor(16)
_sender = asyncio.Runner()


async def run(_context: object, *, argv: list[str], sent_at: float = 0) -> None:
    await asyncio.wrap_future(_threads.submit(noted_command.run, argv, sent_at))


settings: dict[str, Any] = {"queue": _queue, "functions": [run], "concurrency": 16}


def send(argv: list[str]) -> None:
    _sender.run(_queue.enqueue("run", argv=argv, sent_at=time.time()))


def send_backlog(argv: list[str], count: int) -> None:
    for _ in range(count):
        _sender.run(_queue.enqueue("run", argv=argv))
