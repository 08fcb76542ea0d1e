from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.times import BERLIN, NOW
from wakeline.schedules import read_schedule
from wakeline.schedules.warnings import schedule_warnings


def warnings_for(text, zone=BERLIN, now=NOW):
    reading = read_schedule(text, zone, now)
    return schedule_warnings(reading.schedule, reading.zone or zone, now)


@pytest.mark.parametrize(
    ("text", "alternative"),
    [
        ("*/90 * * * *", "every 90m"),
        ("0 */5 * * *", "every 5h"),
        ("* 9 * * *", "0 9 * * *"),
        ("0 9 31 * *", "the last day of the month at 09:00"),
        ("the 31st of every month at 9am", "the last day of the month at 09:00"),
        ("every 2 months on the 30th at 9am", "the last day of the month at 09:00"),
        ("tomorrow at 3", "tomorrow at 15:00"),
        ("every day at 5:30", "every day at 17:30"),
        ("at 8", "at 20:00"),
        ("+20m", "in 20m"),
        ("in 3M", "in 3 months"),
        ("next friday at 5pm", "15 January 2027 at 17:00"),
        ("tomorrow at midnight", "7 January 2027 at 00:00"),
        ("every hour from 9 to 5", "every hour from 21:00 to 05:00"),
        ("2027-07-03", "2027-07-03 09:00"),
    ],
)
def test_a_warning_shows_an_alternative_that_gets_none(text, alternative):
    (warning,) = warnings_for(text)
    assert repr(alternative) in warning
    assert warnings_for(alternative) == []


@pytest.mark.parametrize(
    "text",
    [
        "*/15 * * * *",
        "0 9 25-31 * *",
        "0 9 31 12 *",
        "0 9 29 2 *",
        "tomorrow at 03:00",
        "in 3m",
        "daily at 9am UTC+8",
    ],
)
def test_no_needless_warning(text):
    assert warnings_for(text) == []


def test_a_zone_that_never_changes_its_clocks():
    assert "use America/New_York" in warnings_for("daily at 9am EST")[0]
    assert "use America/New_York" in warnings_for("0 9 * * *", ZoneInfo("EST"))[0]


def test_a_zone_whose_sign_is_the_other_way_round():
    assert warnings_for("0 9 * * *", ZoneInfo("Etc/GMT+8")) == [
        "The zone Etc/GMT+8 is UTC-8. For UTC+8, use Etc/GMT-8."
    ]


def test_tomorrow_said_just_after_midnight():
    (warning,) = warnings_for("tomorrow at 9am", now=datetime(2027, 1, 6, 0, 30, tzinfo=BERLIN))
    assert "'6 January 2027 at 09:00'" in warning
