"""Whatever the product prints about a schedule reads back as that schedule."""

from datetime import date, datetime, timedelta

from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from tests.support.times import BERLIN, NOW, first_slots
from wakeline.common.errors import BadInput
from wakeline.schedules import as_text, describe, read_schedule
from wakeline.schedules.calendars.as_rules import recurrence_of
from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.readings import Reading
from wakeline.schedules.recurrence.checking import checked_recurrence

# Just before each of the year's clock changes, and at a plain time.
STARTS = (NOW, datetime(2027, 3, 28, 1, 45, tzinfo=BERLIN), datetime(2027, 10, 31, 1, 45, tzinfo=BERLIN))


def assert_reads_back(schedule):
    for text in (describe(schedule), as_text(schedule, BERLIN)):
        again = read_schedule(text, BERLIN, NOW)
        assert again.warnings == (), text
        for start in STARTS:
            assert first_slots(again, BERLIN, start, 25) == first_slots(
                Reading(schedule), BERLIN, start, 25
            ), text


def some(values, most=3):
    return (
        st.lists(st.sampled_from(list(values)), min_size=1, max_size=most, unique=True).map(sorted).map(tuple)
    )


def cron_field(low, high, *others):
    number = st.integers(low, high)
    return st.one_of(
        st.just("*"),
        some(range(low, high + 1)).map(lambda numbers: ",".join(map(str, numbers))),
        st.sampled_from(["*/2", "*/5", "*/6", "*/15", *others]),
        st.tuples(number, number).map(lambda ends: f"{min(ends)}-{max(ends)}"),
    )


@settings(max_examples=150)
@given(
    cron_field(0, 59),
    cron_field(0, 23, "1-4", "9-17/2"),
    st.just("*") | cron_field(1, 31, "L", "1,L"),
    st.just("*") | cron_field(1, 12),
    st.just("*") | cron_field(0, 7, "1#2", "5#1,5#3"),
)
def test_cron(minute, hour, day, month, weekday):
    try:
        schedule = read_schedule(f"{minute} {hour} {day} {month} {weekday}", BERLIN, NOW).schedule
    except BadInput:
        assume(False)
    assert_reads_back(schedule)


DAYS = st.dates(date(2026, 6, 1), date(2027, 9, 1))
WINDOWS = st.builds(
    range, st.integers(0, 700), st.integers(800, 1440), st.sampled_from([30, 45, 60, 90])
).map(tuple)
WAYS_TO_CHOOSE_DAYS = st.one_of(
    st.fixed_dictionaries({"unit": st.just("day")}, optional={"weekdays": some(range(7), 5)}),
    st.fixed_dictionaries({"unit": st.just("week"), "weekdays": some(range(7))}),
    st.fixed_dictionaries({"unit": st.just("month"), "dates": some([-1, *range(1, 32)])}),
    st.fixed_dictionaries({"unit": st.just("month"), "nth_workday": st.sampled_from([1, 2, -1])}),
    st.fixed_dictionaries(
        {"unit": st.sampled_from(["month", "year"]), "nth_weekdays": some([(2, 2), (5, -1), (0, 1), (3, -2)])}
    ),
    st.fixed_dictionaries({"unit": st.sampled_from(["day", "year"]), "dates": some(range(1, 29))}),
)
LIMITS = st.fixed_dictionaries(
    {},
    optional={
        "every": st.integers(2, 4),
        "months": some(range(1, 13)),
        "first_day": DAYS,
        "last_day": DAYS.map(lambda day: day + timedelta(days=500)),
        "except_days": some(["12-25", "01-06", "2027-03-29"]),
        "workdays": st.sampled_from(["CN", "DE-BY"]),
        "except_holidays": st.just("US"),
    },
)


@settings(max_examples=75, phases=[Phase.generate])
@given(some(range(0, 1440, 15), 5) | WINDOWS, WAYS_TO_CHOOSE_DAYS, LIMITS)
def test_recurrence(times, days, limits):
    try:
        schedule = checked_recurrence(recurrence_of(Calendar(times, **days, **limits)), BERLIN, NOW)
    except BadInput:
        assume(False)
    assert_reads_back(schedule)


@given(st.datetimes(datetime(2027, 2, 1), datetime(2999, 1, 1)), st.integers(1, 10**8))  # noqa: DTZ001
def test_once_and_interval(moment, seconds):
    assert_reads_back(read_schedule(moment.isoformat(timespec="seconds"), BERLIN, NOW).schedule)
    assert_reads_back(read_schedule(f"{seconds}s", BERLIN, NOW).schedule)
