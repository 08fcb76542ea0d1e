"""Turns a job that polled on a schedule into a watcher that is checked on that schedule."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from console.moving_in.importers.drafts import Draft
from wakeline.model.entries import Entry
from wakeline.schedules import Cron, Interval, read_schedule


def watch_on_schedule(draft: Draft, watcher: Entry, setting: str) -> None:
    """`watcher` is the new schedule, without its timing. `setting` is what the other program calls it."""
    schedule = read_schedule(draft.entry["schedule"], ZoneInfo("UTC"), datetime.now(UTC)).schedule
    if isinstance(schedule, Interval):
        timing: Entry = {"every": schedule.seconds}
    elif isinstance(schedule, Cron):
        timing = {"checked": schedule.expr}
    else:
        draft.hold(
            f"{setting}: no watcher can be checked on this schedule, so the job would run in any case."
        )
        return
    if isinstance(draft.entry["schedule"], dict) and not draft.entry.get("tz"):
        draft.entry["tz"] = draft.entry["schedule"].get("tz")
    draft.entry |= {"schedule": watcher | timing, "jitter": None}
    draft.warnings.append(f"{setting}: it is a watcher now, whose first check only notes how things look.")
