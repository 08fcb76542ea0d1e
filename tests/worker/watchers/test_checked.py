from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.waiting import until
from tests.support.watching import Watching
from wakeline.operations import jobs
from worker.watchers.check_clock import CheckClock

FRIDAY = datetime(2027, 3, 5, 6, 0, 1, tzinfo=UTC)  # just after 07:00 in Berlin
MONDAY = datetime(2027, 3, 8, 6, 0, tzinfo=UTC)
SECOND = timedelta(seconds=1)


@pytest.fixture
def watching(rig, monkeypatch):
    with Watching(rig, monkeypatch) as made:
        yield made


def clock(checked_at=FRIDAY):
    return CheckClock("weekdays at 07:00", ZoneInfo("Europe/Berlin"), 900, checked_at)


def test_the_first_check_comes_at_once():
    assert clock(None).is_due(FRIDAY)


def test_a_restart_neither_repeats_a_check_nor_misses_one():
    assert [clock().is_due(now) for now in (MONDAY - SECOND, MONDAY, MONDAY + 9000 * SECOND)] == [
        False,
        True,
        True,
    ]


def test_a_failed_check_is_tried_again_soon():
    failing = clock()
    failing.failed(MONDAY, 1)
    assert [failing.is_due(MONDAY + seconds * SECOND) for seconds in (59, 60)] == [False, True]


def test_a_clock_that_was_far_ahead_holds_no_check_back():
    corrected = clock(FRIDAY + timedelta(days=999))
    assert [corrected.is_due(FRIDAY), corrected.is_due(MONDAY)] == [False, True]


def test_the_loop_makes_up_a_missed_check_and_no_other(watching, rig):
    for name in ("early", "missed"):
        watching.create(f"file {name} matching . checked '0 7 1 1 *'", id=name)
        watching.append("", name)
    with watching.loop():
        until(lambda: watching.watched("early").checked_at and watching.watched("missed").checked_at)
    for name in ("early", "missed"):
        watching.append(f"{name}\n", name)
    rig.store.watchers.note_check(watching.watched("missed"), datetime.now(UTC) - timedelta(days=400))
    with watching.loop():
        until(lambda: watching.changes)
    assert [change.lines for change in watching.changes] == [["missed"]]


def test_an_edit_of_the_times_takes_effect_and_keeps_the_baseline(watching, rig):
    watching.append("")
    watching.create("file log matching . every 1d")
    with watching.loop():
        until(lambda: watching.watched().baseline)
        watching.append("new\n")
        jobs.update_job(rig.context, "job", {"schedule": "file log matching . every 50ms"})
        until(lambda: watching.changes)
    assert watching.changes[0].lines == ["new"]


def test_the_auditor_finds_a_check_that_has_not_come(audited, rig):
    rig.create("file log checked daily at 07:02")
    audited.pass_time(100)
    assert audited.found() == []
    audited.pass_time(100)
    assert audited.found() == [("trigger", "job")]
    rig.store.watchers.note_check(rig.store.watchers.of_queues(["default"])[0], rig.now)
    assert audited.found() == []
