"""Regions, their working days, and the warnings about years that are not known yet."""

import subprocess
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from wakeline.common.errors import BadInput
from wakeline.schedules import next_slot
from wakeline.schedules.models import Recurrence
from wakeline.schedules.workdays import _ANNOUNCED_YEARLY, calendar_warnings, knows_year, parse_region

ZONE = ZoneInfo("UTC")


def workdays(region, more=""):
    return Recurrence(rules=(f"FREQ=DAILY;BYHOUR=9;BYMINUTE=0{more}",), workdays=region)


def at_ten(day):
    return datetime.fromisoformat(f"{day}T10:00Z")


@pytest.mark.parametrize(
    ("region", "today", "following"),
    [
        ("DE", "2027-03-25", "2027-03-30"),
        ("DE", "2027-01-05", "2027-01-06"),
        ("DE-BY", "2027-01-05", "2027-01-07"),
        ("CN", "2026-02-13", "2026-02-14"),  # a Saturday that is worked
        ("CN", "2026-02-14", "2026-02-24"),
        ("CN", "2011-12-30", "2011-12-31"),  # worked for a holiday of the next year
        ("IL", "2027-01-07", "2027-01-10"),  # its weekend is Friday and Saturday
        ("DE-AUGSBURG", "2028-08-07", "2028-08-09"),
    ],
)
def test_the_next_working_day(region, today, following):
    assert next_slot(workdays(region), ZONE, at_ten(today)).date().isoformat() == following


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("de-by", "DE-BY"),
        ("Germany", "DE"),
        ("south korea", "KR"),
        ("UK", "GB"),
        ("the U.S.", "US"),
        ("Scotland", "GB-SCT"),
        ("US-California", "US-CA"),
        ("AR-M", "AR-M"),
        ("Guinea-Bissau", "GW"),
        ("CH-Stadt Zurich", "CH-STADTZURICH"),
    ],
)
def test_a_region_by_its_code_or_name(text, code):
    assert parse_region(text) == parse_region(code) == code


@pytest.mark.parametrize(
    ("text", "fix"),
    [("Germny", "Did you mean DE"), ("DE-XX", "BE, BW, BY"), ("DE-", "DE alone"), ("", "such as DE")],
)
def test_an_unknown_region_is_refused_with_a_suggestion(text, fix):
    with pytest.raises(BadInput, match=fix):
        parse_region(text)


@pytest.mark.parametrize("region", sorted(_ANNOUNCED_YEARLY))
def test_the_package_still_lists_announced_days_by_year(region):
    assert (knows_year(region, 2025), knows_year(region, 2090)) == (True, False)


def test_an_unknown_year_is_warned_of_a_year_ahead():
    unknown = next(year for year in range(2026, 2100) if not knows_year("CN", year))
    assert calendar_warnings(workdays("CN"), ZONE, at_ten(f"{unknown - 2}-06-01")) == []
    now = at_ten(f"{unknown - 1}-06-01")
    (warning,) = calendar_warnings(workdays("CN"), ZONE, now)
    assert f"{unknown} in CN are not known yet" in warning
    assert calendar_warnings(workdays("CN", f";UNTIL={unknown - 1}1201"), ZONE, now) == []


@pytest.mark.parametrize(
    ("region", "words"), [("AE", "are estimates"), ("LK", "not known yet"), ("GB", "GB-ENG")]
)
def test_other_doubts_about_a_calendar_are_warned_of(region, words):
    (warning,) = calendar_warnings(workdays(region), ZONE, at_ten("2060-01-05"))
    assert words in warning


def test_the_libraries_load_only_when_a_schedule_needs_them():
    program = """
import sys
import wakeline.audit.auditor, wakeline.schedules.recurrence.text
from wakeline.schedules.workdays import days_off
assert not {"holidays", "dateutil.rrule"} & set(sys.modules)
days_off("DE", 2027)
assert [name for name in sys.modules if name.startswith("holidays.countries.")] == ["holidays.countries.germany"]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
