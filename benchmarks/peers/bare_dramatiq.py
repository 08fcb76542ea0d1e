"""A Dramatiq actor that runs a command."""

import os
import time

import dramatiq
import noted_command
from dramatiq.brokers.redis import RedisBroker

dramatiq.set_broker(RedisBroker(url=os.environ["REDIS_URL"]))
run = dramatiq.actor(noted_command.run)


def send(argv: list[str]) -> None:
    run.send(argv, time.time())


def send_backlog(argv: list[str], count: int) -> None:
    for _ in range(count):
        run.send(argv)
