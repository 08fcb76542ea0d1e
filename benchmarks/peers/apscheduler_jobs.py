"""APScheduler with its Redis store, whose jobs each publish a Celery task."""

import os
from datetime import UTC, datetime

import redis
from apscheduler.jobstores.redis import RedisJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from bare_celery import run

_store = RedisJobStore(connection_pool=redis.ConnectionPool.from_url(os.environ["REDIS_URL"]))
# By default it drops a job that is a second late.
_scheduler = BackgroundScheduler(
    jobstores={"default": _store}, job_defaults={"misfire_grace_time": None}, timezone=UTC
)
_scheduler.start()


def publish() -> None:
    run.delay(["/bin/true"])


def add(name: str, count: int, due: float) -> None:
    _scheduler.pause()  # or each new job would wake it
    for number in range(count):
        start = datetime.fromtimestamp(due, UTC)
        _scheduler.add_job(publish, "interval", days=1, start_date=start, id=f"{name}-{number}")
    _scheduler.resume()


def remove(name: str, count: int) -> None:
    for number in range(count):
        _scheduler.remove_job(f"{name}-{number}")
