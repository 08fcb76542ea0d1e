"""A Celery app that runs a command, with the settings that make it fastest on Redis."""

import os
import time

import noted_command
from celery import Celery

app = Celery("bare", broker=os.environ["BROKER_URL"])
app.conf.update(
    broker_transport_options={"ack_emulation": False, "priority_steps": [0]},
    task_ignore_result=True,
    worker_disable_rate_limits=True,
    redbeat_redis_url=os.environ["REDIS_URL"],
    redbeat_lock_timeout=1500,  # its default, which it would derive from --max-interval
)
run = app.task(name="run")(noted_command.run)


def send(argv: list[str]) -> None:
    run.delay(argv, time.time())


def send_backlog(argv: list[str], count: int) -> None:
    """Fills another queue and then renames it, so that the worker does not share the machine with the sender."""
    for _ in range(count):
        run.apply_async((argv,), queue="backlog")
    with app.connection_for_write() as connection:
        connection.default_channel.client.rename("backlog", "celery")
