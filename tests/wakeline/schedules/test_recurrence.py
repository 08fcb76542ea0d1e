"""Recurrence rules: their slots against plain dateutil and against cron, their text, and what is refused."""

from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
import yaml
from dateutil.rrule import rrulestr
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeline.common.errors import BadInput
from wakeline.schedules import Cron, next_slot, parse_schedule, slots_due
from wakeline.schedules.gaps import longest_gap
from wakeline.schedules.models import Recurrence
from wakeline.schedules.recurrence import series
from wakeline.schedules.recurrence.checking import checked_recurrence
from wakeline.schedules.recurrence.rule import WEEKDAY_CODES
from wakeline.schedules.recurrence.text import recurrence_as_text, recurrence_from_text

BERLIN, UTC_ZONE = ZoneInfo("Europe/Berlin"), ZoneInfo("UTC")
NOW = datetime(2027, 1, 5, 10, tzinfo=BERLIN)  # a Tuesday


def read(text, now=NOW):
    return recurrence_from_text(text, BERLIN, now)[0]


def slots(schedule, count, after=NOW, zone=BERLIN):
    found = []
    while len(found) < count and (after := next_slot(schedule, zone, after)):
        found.append(after)
    return found


def walls(schedule, count):
    return [f"{slot:%Y-%m-%d %H:%M}" for slot in slots(schedule, count)]


def some(values):
    return st.sets(st.sampled_from(list(values)), min_size=1, max_size=3).map(
        lambda chosen: ",".join(map(str, sorted(chosen)))
    )


@st.composite
def rules(draw):
    """Rules that match now and then, since plain dateutil searches to the year 9999 for one that does not."""
    frequency = draw(st.sampled_from(["YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY"]))
    days = [{}, {"BYDAY": some(WEEKDAY_CODES)}, {"BYMONTH": some(range(1, 13))}]
    if frequency != "WEEKLY":
        days.append({"BYMONTHDAY": some([1, 13, 28, -1, -3])})
    if frequency in ("YEARLY", "MONTHLY"):
        days.append({"BYDAY": some(["1MO", "2TU", "-1FR", "-2SU"])})
    if frequency in ("YEARLY", "MONTHLY", "WEEKLY"):
        days.append({"BYDAY": st.just("MO,TU,WE,TH,FR"), "BYSETPOS": some([1, 2, 5, -1, -4])})
    if frequency == "YEARLY":
        days.append({"BYWEEKNO": some([1, 20, 52, -1]), "BYDAY": some(WEEKDAY_CODES)})
        days.append({"BYYEARDAY": some([1, 60, 200, -1])})
        days.append({"BYMONTH": some(range(1, 13)), "BYDAY": some(["1MO", "-1TH"])})
    optional = {
        "INTERVAL": st.sampled_from([1, 11, 13] if frequency in ("HOURLY", "MINUTELY") else [1, 2, 3, 5]),
        "BYHOUR": some(range(24)),
        "BYMINUTE": some(range(60)),
        "WKST": st.sampled_from(WEEKDAY_CODES),
    }
    ends = [{}, {"COUNT": st.integers(1, 12)}, {"UNTIL": st.just("20280615T120000")}]
    parts = draw(
        st.fixed_dictionaries(draw(st.sampled_from(days)) | draw(st.sampled_from(ends)), optional=optional)
    )
    if frequency == "MONTHLY" and "BYMONTH" in parts:
        parts["INTERVAL"] = 5  # it has no factor in common with 12, so it comes to every month
    return ";".join(f"{name}={value}" for name, value in {"FREQ": frequency, **parts}.items())


starts = st.datetimes(datetime(2026, 1, 1), datetime(2028, 12, 31)).map(  # noqa: DTZ001
    lambda moment: moment.replace(day=min(moment.day, 28), second=0, microsecond=0, fold=0)
)


@settings(max_examples=200)
@given(st.lists(rules(), min_size=1, max_size=2), starts, st.integers(0, 20))
def test_slots_are_those_of_plain_dateutil(texts, start, skipped):
    if any("WEEKLY" in text and "BYSETPOS" in text for text in texts):
        # dateutil counts the first week's positions from the start, and RFC 5545 from the beginning of that week.
        texts = [";".join(part for part in text.split(";") if "WKST" not in part) for text in texts]
        start -= timedelta(days=start.weekday())
        start = start if start.day <= 28 else start - timedelta(days=7)
    plain = rrulestr("\n".join(f"RRULE:{text}" for text in texts), dtstart=start, forceset=True)
    expected = [moment.replace(tzinfo=UTC) for moment in islice(plain, 30)]
    schedule = Recurrence(rules=tuple(texts), start=start)
    assert slots(schedule, 30, datetime(2020, 1, 1, tzinfo=UTC), UTC_ZONE) == expected
    if owed := expected[skipped:]:
        due = slots_due(schedule, UTC_ZONE, owed[0], owed[-1], 3)
        assert (due.count, list(due.latest)) == (len(owed), owed[-3:])


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize(
    ("rule", "expr"),
    [
        ("FREQ=DAILY;BYHOUR=0,2,23;BYMINUTE=15,30", "15,30 0,2,23 * * *"),
        ("FREQ=HOURLY;BYMINUTE=15", "15 * * * *"),
        ("FREQ=MINUTELY;BYHOUR=2,23;BYDAY=SA,SU", "* 2,23 * * 0,6"),
    ],
)
def test_clock_changes_are_treated_as_for_cron(rule, expr, zone):
    def year_of(schedule):
        due = slots_due(schedule, ZoneInfo(zone), NOW, NOW + timedelta(days=365), 20_000)
        return [slot.timestamp() for slot in due.latest]

    assert year_of(Recurrence(rules=(rule,))) == year_of(Cron(expr=expr))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RRULE:FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9;BYMINUTE=0", ["2027-01-29 09:00", "2027-02-26 09:00"]),
        ("freq=weekly;interval=2;byday=tu;byhour=9", ["2027-01-12 09:00", "2027-01-26 09:00"]),
        ("INTERVAL=2;FREQ=WEEKLY;BYDAY=TU;BYHOUR=11;", ["2027-01-05 11:00", "2027-01-19 11:00"]),
        ("FREQ=DAILY;BYHOUR=9,17;COUNT=2", ["2027-01-05 17:00", "2027-01-06 09:00"]),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYHOUR=9", ["2028-02-29 09:00", "2032-02-29 09:00"]),
        ("FREQ=MONTHLY;BYDAY=1WE,TH;BYHOUR=9", ["2027-01-06 09:00", "2027-01-07 09:00"]),
        ("FREQ=DAILY;BYHOUR=9;UNTIL=20270107", ["2027-01-06 09:00", "2027-01-07 09:00"]),
        ("FREQ=DAILY;BYHOUR=9;UNTIL=20270107T080000Z", ["2027-01-06 09:00", "2027-01-07 09:00"]),
        (
            "FREQ=DAILY;INTERVAL=2;BYHOUR=9 FREQ=DAILY;BYHOUR=10;BYMINUTE=30",
            ["2027-01-05 10:30", "2027-01-06 10:30"],
        ),
        ("DTSTART:19500301T080000\nRRULE:FREQ=YEARLY", ["2027-03-01 08:00", "2028-03-01 08:00"]),
        (
            "DTSTART:20270101T090000\r\nRRULE:FREQ=DAILY\r\nEXDATE:20270106T080000Z EXDATE;VALUE=DATE:20270108",
            ["2027-01-07 09:00", "2027-01-09 09:00"],
        ),
        (
            "FREQ=DAILY;BYHOUR=9 X-EXCEPT-DAYS:01-06,2027-01-08,2028-01-07",
            ["2027-01-07 09:00", "2027-01-09 09:00"],
        ),
        ("FREQ=DAILY;BYHOUR=9 x-except-holidays:de-by", ["2027-01-07 09:00", "2027-01-08 09:00"]),
        ("FREQ=DAILY;INTERVAL=2;BYHOUR=9 X-WORKDAYS:DE-BY", ["2027-01-07 09:00", "2027-01-11 09:00"]),
    ],
)
def test_text_gives_its_times_and_reads_back_a_year_later(text, expected):
    schedule = read(text)
    assert walls(schedule, 2) == expected
    later = NOW + timedelta(days=365)
    assert (
        read(recurrence_as_text(schedule), later).model_copy(update={"display": schedule.display}) == schedule
    )
    assert parse_schedule(schedule.model_dump(mode="json"), BERLIN, later) == schedule


@pytest.mark.parametrize(
    ("start", "zone"),
    [
        (":20270105T090000", None),
        (":20270105T090000Z", UTC_ZONE),
        (";TZID=asia/seoul:20270105T090000", ZoneInfo("Asia/Seoul")),
    ],
)
def test_the_start_may_name_the_zone(start, zone):
    schedule, named = recurrence_from_text(f"DTSTART{start} RRULE:FREQ=DAILY", BERLIN, NOW)
    assert (schedule.start.hour, named) == (9, zone)


@pytest.mark.parametrize("text", ["every 2h", "0 9 * * *", "command echo FREQ=DAILY", "begin at 9", ""])
def test_other_text_is_left_to_other_readers(text):
    assert recurrence_from_text(text, BERLIN, NOW) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("FREQ=DAILY", "no time of day"),
        ("DTSTART;VALUE=DATE:20270105 RRULE:FREQ=DAILY", "no time of day"),
        ("FREQ=WEEKLY;BYHOUR=9", "on which day"),
        ("FREQ=SECONDLY", "SECONDLY"),
        ("FREQ=MINUTELY;BYSECOND=0,30", "BYSECOND"),
        ("DTSTART:20270105T090030 RRULE:FREQ=DAILY", "has seconds"),
        ("FREQ=YEARLY;BYEASTER=0;BYHOUR=9", "'BYEASTER' is not supported"),
        ("FREQ=DAILY;BYHOUR=9 RDATE:20270301T090000", "RDATE"),
        ("FREQ=DAILY;BYHOUR=9 please", "'please'"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR cannot be '24'"),
        ("FREQ=DAILY;BYHOUR=9;BYHOUR=10", "twice"),
        ("FREQ=DAILY;BYHOUR=9;INTERVAL=0", "INTERVAL cannot be '0'"),
        ("FREQ=WEEKLY;BYDAY=2TU;BYHOUR=9", "counts weekdays"),
        ("FREQ=MONTHLY;BYDAY=6TU;BYHOUR=9", "'6TU'"),
        ("FREQ=DAILY;BYHOUR=9;COUNT=2;UNTIL=20280101", "both COUNT and UNTIL"),
        ("FREQ=DAILY;BYHOUR=9;UNTIL=20270230", "no date"),
        ("FREQ=DAILY;BYHOUR=9,17 EXDATE:20270107T090000", "only whole days"),
        ("FREQ=DAILY;BYHOUR=9 X-EXCEPT-DAYS:02-30", "not a day"),
        ("FREQ=MINUTELY;BYMONTH=2;BYMONTHDAY=30", "within 10 years"),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=TU;BYHOUR=9", "After its first day"),
        ("DTSTART:20270105T090000 RRULE:FREQ=HOURLY;INTERVAL=2;BYHOUR=10", "within 10 years"),
        ("DTSTART:20270105T090000 RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30;COUNT=2", "does not reach COUNT"),
        ("FREQ=DAILY;BYHOUR=9 FREQ=DAILY;BYMONTH=4;BYMONTHDAY=31;BYHOUR=8", "BYMONTHDAY=31"),
        ("FREQ=WEEKLY;BYDAY=SU;BYHOUR=9 X-WORKDAYS:DE", "within 10 years"),
        ("DTSTART:20270105T090000", "1 to 48 rules"),
        pytest.param("FREQ=DAILY;BYHOUR=9 " * 49, "1 to 48 rules", id="many"),
        pytest.param("FREQ=DAILY;BYHOUR=" + "9," * 10_000, "characters long", id="long"),
    ],
)
def test_refusals_name_the_cause_and_a_fix(text, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        read(text)
    assert refusal.value.fix


def test_a_rule_that_names_no_day_starts_at_its_next_time_of_day():
    schedule = checked_recurrence(Recurrence(rules=("FREQ=WEEKLY;INTERVAL=2;BYHOUR=9",)), BERLIN, NOW)
    assert walls(schedule, 2) == ["2027-01-06 09:00", "2027-01-20 09:00"]


def test_a_first_time_that_the_clocks_skip_is_not_lost():
    eve = datetime(2027, 3, 27, 12, tzinfo=BERLIN)
    schedule = read("FREQ=DAILY;INTERVAL=2;BYHOUR=2;BYMINUTE=30", eve)
    assert [f"{slot:%d %H:%M}" for slot in slots(schedule, 2, eve)] == ["28 03:00", "30 02:30"]


def test_an_old_rule_needs_only_the_years_that_are_asked_about():
    schedule = read("DTSTART:19000101T000000 RRULE:FREQ=MINUTELY;INTERVAL=7")
    series._days_of_year.cache_clear()
    first = next_slot(schedule, UTC_ZONE, NOW)
    assert (first - datetime(1900, 1, 1, tzinfo=UTC)) % timedelta(minutes=7) == timedelta()
    assert slots_due(schedule, UTC_ZONE, first, first + timedelta(weeks=52), 1).count == 52 * 1440 + 1
    assert series._days_of_year.cache_info().misses == 2


def test_the_longest_gap_of_a_recurrence():
    schedule = read("FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;BYHOUR=9")
    assert longest_gap(schedule, BERLIN, NOW.date()) == 14 * 86400 + 3600


@pytest.mark.parametrize("start", ["2027-01-07 09:00:00", "2027-01-07T09:00", "2027-01-07T08:00:00Z"])
def test_a_mapping_takes_what_yaml_makes_of_dates(start):
    text = f"{{rule: 'rrule:freq=daily;interval=2', start: {start}, except_days: [2027-01-09, 01-11]}}"
    assert walls(parse_schedule(yaml.safe_load(text), BERLIN, NOW), 2) == [
        "2027-01-07 09:00",
        "2027-01-13 09:00",
    ]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("start: 2027-01-07", "no time of day"),
        ("start: soon", "start is a date and a time"),
        ("start: 2027-01-07T09:00, workdays: NO", "Norway"),
        ("start: 2027-01-07T09:00, except_days: [1225]", "holds text"),
        ("rules: [FREQ=HOURLY]", "both rule and rules"),
    ],
)
def test_a_bad_mapping_is_refused(fields, cause):
    with pytest.raises(BadInput, match=cause):
        parse_schedule(yaml.safe_load(f"{{rule: FREQ=DAILY, {fields}}}"), BERLIN, NOW)


@pytest.mark.parametrize(
    "edit", [{"rules": ["FREQ=WEEKLY"]}, {"start": "2027-01-05T11:00"}, {"workdays": "DE"}]
)
def test_a_label_that_an_edit_has_outdated_is_dropped(edit):
    stored = read("DTSTART:20270105T090000 RRULE:FREQ=DAILY").model_dump(mode="json")
    assert parse_schedule(stored | edit, BERLIN, NOW).display != stored["display"]
