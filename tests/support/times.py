"""Helpers for the tests of reading times."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.support.paths import TESTS
from wakeline.schedules import next_slot

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 1, 5, 10, 0, tzinfo=BERLIN)  # a Tuesday


def time_cases(name):
    """The rows of a file in tests/cases, each with its `zone`, and its `now` as a moment."""
    lines = (TESTS / "cases" / name).read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    for row in rows:
        row["zone"] = ZoneInfo(row["tz"])
        row["now"] = datetime.fromisoformat(row["now"]).replace(tzinfo=row["zone"])
        if "next" in row:
            row["next"] = [datetime.fromisoformat(moment).isoformat() for moment in row["next"]]
    return rows


def first_slots(reading, zone, now, count):
    """The reading's first slots, as ISO times on the clock of `zone`."""
    slots = []
    while len(slots) < count and (now := next_slot(reading.schedule, reading.zone or zone, now)):
        slots.append(now.astimezone(zone).isoformat())
    return slots
