"""Stores jobs for a `celery beat` that runs RedBeat."""

from datetime import UTC, datetime, timedelta

from bare_celery import app
from celery.schedules import schedule
from redbeat import RedBeatSchedulerEntry

_DAY = timedelta(days=1)


def add(name: str, count: int, due: float) -> None:
    last = datetime.fromtimestamp(due, UTC) - _DAY
    for number in range(count):
        entry = RedBeatSchedulerEntry(
            f"{name}-{number}", "run", schedule(_DAY), args=[["/bin/true"]], last_run_at=last, app=app
        )
        entry.save()


def remove(name: str, count: int) -> None:
    for number in range(count):
        RedBeatSchedulerEntry(f"{name}-{number}", app=app).delete()
