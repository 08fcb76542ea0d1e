import json
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.paths import TESTS
from wakeline.schedules import Cron, Due, Interval, Once, Reboot, next_slot, parse_schedule, slots_due

seeded = settings(max_examples=150)
CASES = TESTS / "cases" / "cron-times.jsonl"
BERLIN = ZoneInfo("Europe/Berlin")
MINUTE = timedelta(minutes=1)
at = datetime.fromisoformat

CHANGES = [
    (ZoneInfo(zone), at(f"{moment}Z"))
    for zone, moments in {
        "Europe/Berlin": ("2026-03-29T01:00", "2026-10-25T01:00"),
        "America/New_York": ("2026-03-08T07:00", "2026-11-01T06:00"),
        "Australia/Lord_Howe": ("2026-04-04T15:00", "2026-10-03T15:30"),  # half an hour
        "Antarctica/Troll": ("2026-03-29T01:00", "2026-10-25T01:00"),  # two hours
        "America/Sao_Paulo": ("2017-10-15T03:00", "2018-02-18T02:00"),  # a day with no midnight
        "America/Havana": ("2026-03-08T05:00", "2026-11-01T05:00"),  # a day with two
        "America/Nuuk": ("2026-03-29T01:00", "2026-10-25T01:00"),  # a gap that ends at midnight
        "America/St_Johns": ("2010-03-14T03:31", "2010-11-07T02:31"),  # back into the day before
        "Pacific/Apia": ("2011-12-30T10:00",),  # a whole day left out
    }.items()
    for moment in moments
]


class Field(NamedTuple):
    """A field's text with its meaning, drawn together so that the oracle shares no parser with the code."""

    text: str
    values: frozenset[object]


def field(
    low: int, high: int, likely: list[int], *extra: st.SearchStrategy[Field]
) -> st.SearchStrategy[Field]:
    def span(a: int, b: int, step: int) -> Field:
        a, b = sorted((a, b))
        return Field(f"{a}-{b}/{step}".removesuffix("/1"), frozenset(range(a, b + 1, step)))

    def joined(items: list[Field]) -> Field:
        return Field(",".join(item.text for item in items), frozenset().union(*(i.values for i in items)))

    number = st.sampled_from(likely) | st.integers(low, high)
    single = number.map(lambda n: Field(str(n), frozenset({n})))
    lists = st.lists(
        st.one_of(single, st.builds(span, number, number, st.integers(1, 3)), *extra), min_size=1, max_size=3
    )
    stars = st.sampled_from([1, 1, 2, 7, 15]).map(
        lambda step: Field(f"*/{step}".removesuffix("/1"), frozenset(range(low, high + 1, step)))
    )
    return lists.map(joined) | stars


minutes = field(0, 59, [0, 1, 15, 30, 59])
hours = field(0, 23, [0, 1, 2, 3, 23])
dates = field(1, 31, [1, 29, 30, 31], st.just(Field("L", frozenset({"last"}))))
months = field(1, 12, [2])
weekdays = field(
    0,
    7,
    [0, 6, 7],
    st.builds(lambda d, n: Field(f"{d}#{n}", frozenset({(d % 7, n)})), st.integers(0, 7), st.integers(1, 5)),
)
ANY_DATE, ANY_MONTH = Field("*", frozenset(range(1, 32))), Field("*", frozenset(range(1, 13)))


def day_matches(day: date, dom: Field, month: Field, dow: Field) -> bool:
    by_date = day.day in dom.values or (
        "last" in dom.values and day.day == monthrange(day.year, day.month)[1]
    )
    iso = day.isoweekday()
    by_weekday = bool({iso, iso % 7, (iso % 7, (day.day + 6) // 7)} & dow.values)
    starred = dom.text.startswith("*") or dow.text.startswith("*")
    return day.month in month.values and ((by_date and by_weekday) if starred else (by_date or by_weekday))


def daemon(
    minute: Field, hour: Field, dow: Field, zone: ZoneInfo, start: datetime, end: datetime
) -> list[datetime]:
    """When a cron daemon fires that wakes each minute and remembers the latest wall time that it has seen."""

    def matches(wall: datetime) -> bool:
        on_time = wall.minute in minute.values and wall.hour in hour.values
        return on_time and day_matches(wall, ANY_DATE, ANY_MONTH, dow)

    follows_clock = "*" in (minute.text[0], hour.text[0])
    fired, now, seen = [], start, start.astimezone(zone).replace(tzinfo=None)
    while (now := now + MINUTE) <= end:
        wall = now.astimezone(zone).replace(tzinfo=None)
        jump = (wall - seen) // MINUTE
        if follows_clock or jump > 180:
            due = matches(wall)
        else:
            due = any(matches(seen + n * MINUTE) for n in range(1, jump + 1))
        seen = max(seen, wall)
        if due:
            fired.append(now)
    return fired


def walk(schedule: Cron | Interval, zone: ZoneInfo, after: datetime, end: datetime) -> list[datetime]:
    slots = []
    while (slot := next_slot(schedule, zone, after)) and slot.timestamp() <= end.timestamp():
        assert slot.tzinfo is zone
        assert slot.timestamp() > after.timestamp()
        slots.append((after := slot).astimezone(UTC))
    return slots


def in_utc(due: Due) -> tuple[int, list[datetime]]:
    return due.count, [slot.astimezone(UTC) for slot in due.latest]


@pytest.mark.parametrize(
    "case",
    [json.loads(line) for line in CASES.read_text().splitlines()],
    ids=lambda case: f"{case['schedule']} {case['tz']} {case['after'][:10]}",
)
def test_fires_when_debian_does(case: dict[str, Any]) -> None:
    zone, after = ZoneInfo(case["tz"]), at(case["after"])
    schedule = parse_schedule(case["schedule"], zone, after)
    for expected in case["next"]:
        slot = next_slot(schedule, zone, after)
        assert slot is not None
        assert slot.isoformat() == expected
        after = slot


@pytest.mark.parametrize(("zone", "change"), CHANGES, ids=str)
@settings(seeded, max_examples=15)
@given(minutes, hours, weekdays, st.booleans(), st.floats(-7200, 7200), st.integers(0, 70))
def test_agrees_with_a_daemon_across_a_clock_change(
    zone: ZoneInfo,
    change: datetime,
    minute: Field,
    hour: Field,
    dow: Field,
    daily: bool,
    offset: float,
    keep: int,
) -> None:
    assert (change - MINUTE).astimezone(zone).utcoffset() != change.astimezone(zone).utcoffset()
    dow = Field("*", frozenset(range(7))) if daily else dow
    schedule = Cron(expr=f"{minute.text} {hour.text} * * {dow.text}")
    start, end = change - timedelta(hours=5), change + timedelta(hours=25)
    expected = daemon(minute, hour, dow, zone, start, end)
    assert walk(schedule, zone, start, end) == expected

    now = change + timedelta(seconds=offset)
    if later := [slot for slot in expected if slot > now]:
        assert walk(schedule, zone, now.astimezone(zone), later[0]) == later[:1]
    for until in (now, end):
        if owed := [slot for slot in expected if slot <= until]:
            due = slots_due(schedule, zone, owed[0].astimezone(zone), until.astimezone(zone), keep)
            assert in_utc(due) == (len(owed), owed[-keep:] if keep else [])


@seeded
@given(dates, months, weekdays, st.dates(date(2024, 1, 1), date(2104, 1, 1)))
def test_picks_the_days_that_a_calendar_does(dom: Field, month: Field, dow: Field, start: date) -> None:
    schedule = Cron(expr=f"0 12 {dom.text} {month.text} {dow.text}")
    after = at(f"{start}T00:00Z")
    days = (start + timedelta(days=n) for n in range(400))
    slots = walk(schedule, ZoneInfo("UTC"), after, after + timedelta(days=400))
    assert [slot.date() for slot in slots] == [day for day in days if day_matches(day, dom, month, dow)]


def test_a_slot_moved_to_midnight_and_the_midnight_slot_are_one() -> None:
    zone, schedule = ZoneInfo("America/Nuuk"), Cron(expr="0 0,23 * * *")
    due = slots_due(schedule, zone, at("2026-03-28T00:00-02:00"), at("2026-03-29T12:00-01:00"), 9)
    assert in_utc(due) == (2, [at("2026-03-28T00:00-02:00"), at("2026-03-29T00:00-01:00")])


def test_finds_a_day_forty_years_off() -> None:
    slot = next_slot(Cron(expr="0 0 29 2 */7"), ZoneInfo("UTC"), at("2088-03-01T00:00Z"))
    assert slot == at("2128-02-29T00:00Z")


@seeded
@given(st.sampled_from(CHANGES), st.integers(1, 10**5), st.integers(0, 10**10), st.integers(0, 40))
def test_an_interval_never_drifts(
    change: tuple[ZoneInfo, datetime], seconds: int, micros: int, keep: int
) -> None:
    zone, moment = change
    created = moment - timedelta(microseconds=micros)
    schedule = parse_schedule(f"every {seconds}s", zone, created.astimezone(zone))
    assert isinstance(schedule, Interval)
    anchor = created - timedelta(microseconds=created.microsecond % 1000)
    expected = [anchor + timedelta(seconds=seconds * n) for n in range(1, 31)]
    assert walk(schedule, zone, created - timedelta(days=9), expected[-1]) == expected
    late = expected[6] + timedelta(seconds=seconds * 0.9)
    assert walk(schedule, zone, late.astimezone(zone), expected[7]) == [expected[7]]
    due = slots_due(schedule, zone, expected[2].astimezone(zone), late.astimezone(zone), keep)
    assert in_utc(due) == (5, expected[2:7][-keep:] if keep else [])


def test_a_one_shot_in_the_repeated_hour_fires_once() -> None:
    run_at = at("2026-10-25T02:15+01:00").astimezone(BERLIN)
    schedule = Once(run_at=run_at)
    slot = next_slot(schedule, BERLIN, at("2026-10-25T02:45+02:00").astimezone(BERLIN))
    assert slot is not None
    assert slot.isoformat() == "2026-10-25T02:15:00+01:00"
    assert next_slot(schedule, BERLIN, slot) is None
    assert slots_due(schedule, BERLIN, slot, at("2027-01-01T00:00Z"), 5) == Due(1, (slot,))


def test_reboot_has_no_slot() -> None:
    assert next_slot(Reboot(), BERLIN, at("2026-01-01T00:00Z")) is None


@pytest.mark.parametrize(("text", "count"), [("* * * * *", 525_601), ("every 1s", 31_536_001)])
def test_counts_a_year_of_downtime(text: str, count: int) -> None:
    first, now = at("2031-01-01T00:00Z"), at("2032-01-01T00:00Z")
    schedule = parse_schedule(text, BERLIN, first - timedelta(seconds=1))
    due = slots_due(schedule, BERLIN, first, now, 100)
    assert (due.count, len(due.latest), due.latest[-1]) == (count, 100, now)
