import json
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from wakeline.common.errors import BadInput
from wakeline.schedules import (
    Cron,
    Interval,
    Once,
    Reboot,
    Schedule,
    describe,
    next_slot,
    parse_moment,
    parse_schedule,
)

seeded = settings(max_examples=400)
BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 1, 6, 12, 0, 0, 123456, UTC)  # a Wednesday, 13:00 in Berlin
STORED: TypeAdapter[Schedule] = TypeAdapter(Schedule)


def parse(value: object) -> Schedule:
    """The schedule, checked to survive each way of storing it."""
    schedule = parse_schedule(value, BERLIN, NOW)
    for lean in (False, True):
        text = schedule.model_dump_json(exclude_defaults=lean)
        assert STORED.validate_json(text) == schedule
        for dump in (json.loads(text), schedule.model_dump(exclude_defaults=lean)):
            assert STORED.validate_python(dump) == schedule
            assert parse_schedule(dump, ZoneInfo("Asia/Tokyo"), datetime(2030, 1, 1, tzinfo=UTC)).model_dump(
                exclude={"display"}
            ) == schedule.model_dump(exclude={"display"})
    assert parse_schedule(schedule.model_dump(mode="json"), BERLIN, NOW) == schedule
    return schedule


@pytest.mark.parametrize(
    ("value", "expr"),
    [
        ("  5  9 * *\t1-5 ", "5 9 * * 1-5"),
        ("５　９　＊　＊　１–５", "5 9 * * 1-5"),
        ("'0 9 * * MON'", "0 9 * * MON"),
        ("0 0 30 2 1", "0 0 30 2 1"),
        ("@Daily", "0 0 * * *"),
        ("hourly", "0 * * * *"),
        ("every day at 9am", "0 9 * * *"),
        ("every day at 12am", "0 0 * * *"),
        ("Daily at 9:30 P.M.", "30 21 * * *"),
        ("at 9am every day", "0 9 * * *"),
        ("every day at 9am and 5pm", "0 9,17 * * *"),
        ("weekdays at 08:30", "30 8 * * 1-5"),
        ("every weekday at 11am", "0 11 * * 1-5"),
        ("weekends at noon", "0 12 * * 0,6"),
        ("every monday 9am", "0 9 * * 1"),
        ("fridays at 12pm", "0 12 * * 5"),
        ("every mon,wed 9am", "0 9 * * 1,3"),
        ("every Mon, Tues and Fri at 7", "0 7 * * 1,2,5"),
        ("fri to mon at midnight", "0 0 * * 0,1,5,6"),
        ("every month on the 1st at 9am", "0 9 1 * *"),
        ("monthly on the last day at 18:00", "0 18 L * *"),
        ({"kind": "cron", "expr": "5 9 * * 1-5", "tz": "Asia/Tokyo"}, "5 9 * * 1-5"),
        ({"Kind": "CRON", "expr": "@weekly", "minutes": None}, "0 0 * * 0"),
        ({"expr": "0 9 * * *"}, "0 9 * * *"),
    ],
)
def test_reads_cron(value: object, expr: str) -> None:
    schedule = parse(value)
    assert isinstance(schedule, Cron)
    assert schedule.expr == expr


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("30m", 1800),
        ("every 1s", 1),
        ("EVERY 1h30m", 5400),
        ("every 2 hours", 7200),
        ("every 1 hour 30 minutes", 5400),
        ("every minute", 60),
        ("every day", 86400),
        ("@every 90s", 90),
        ("ｅｖｅｒｙ　２ｈ", 7200),
        ({"kind": "interval", "minutes": 10}, 600),
        ({"kind": "interval", "minutes": "0.5"}, 30),
        ({"kind": "interval", "seconds": "7"}, 7),
    ],
)
def test_reads_intervals(value: object, seconds: int) -> None:
    schedule = parse(value)
    assert isinstance(schedule, Interval)
    assert (schedule.seconds, schedule.anchor) == (seconds, NOW.replace(microsecond=123000))


@pytest.mark.parametrize(
    ("value", "run_at"),
    [
        ("in 2h", "2027-01-06T15:00:00.123000+01:00"),
        ("in 180d", "2027-07-05T14:00:00.123000+02:00"),
        ("2027-07-01T09:00:00", "2027-07-01T09:00:00+02:00"),
        ("2027-11-15T20:00", "2027-11-15T20:00:00+01:00"),
        ("2027-11-15 20:00", "2027-11-15T20:00:00+01:00"),
        ("2027-11-15 20:00 UTC", "2027-11-15T21:00:00+01:00"),
        ("2027-11-15T20:00:00-05:00", "2027-11-16T02:00:00+01:00"),
        ("2027-11-15", "2027-11-15T00:00:00+01:00"),
        ("once at 2020-09-30 09:00", "2020-09-30T09:00:00+02:00"),
        ("2027-03-28 02:30", "2027-03-28T03:00:00+02:00"),
        ("2027-10-31 02:30", "2027-10-31T02:30:00+02:00"),
        ("2027-10-31T02:30+01:00", "2027-10-31T02:30:00+01:00"),
        ("tomorrow at 9am", "2027-01-07T09:00:00+01:00"),
        ("at 17:00", "2027-01-06T17:00:00+01:00"),
        ("at 13:00", "2027-01-07T13:00:00+01:00"),
        ("on wednesday at 5pm", "2027-01-06T17:00:00+01:00"),
        ("next wednesday at 5pm", "2027-01-13T17:00:00+01:00"),
        ({"kind": "once", "run_at": "2026-12-25T11:04:43.622003+00:00"}, "2026-12-25T12:04:43.622000+01:00"),
    ],
)
def test_reads_one_shots(value: object, run_at: str) -> None:
    schedule = parse(value)
    assert isinstance(schedule, Once)
    assert schedule.run_at.isoformat() == run_at


@pytest.mark.parametrize(
    "value", ["@reboot", "At boot", {"kind": "reboot"}, {"kind": "cron", "expr": "@reboot"}]
)
def test_reads_reboot(value: object) -> None:
    assert isinstance(parse(value), Reboot)


@pytest.mark.parametrize(
    ("value", "display"),
    [
        (" Every  ２h ", "Every 2h"),
        ({"kind": "cron", "expr": "0 9 * * *", "display": "every day at 9am"}, "every day at 9am"),
        ({"kind": "cron", "expr": "0 9 * * *", "display": "before work"}, "before work"),
        ({"kind": "cron", "expr": "0 8 * * *", "display": "every day at 9am"}, "0 8 * * *"),
        ({"kind": "once", "run_at": "2027-07-01T09:00", "display": "30m"}, "once at 2027-07-01 09:00+02:00"),
    ],
)
def test_keeps_a_display_unless_it_says_something_else(value: object, display: str) -> None:
    assert parse(value).display == display


def test_an_interval_dumps_minutes_when_they_are_whole() -> None:
    given = {"kind": "interval", "anchor": "2026-01-01T00:00:00+01:00", "display": "x"}
    assert parse(given | {"seconds": 120}).model_dump(mode="json") == given | {"minutes": 2}
    assert parse(given | {"minutes": 1.5}).model_dump(mode="json") == given | {"seconds": 90}


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("", "empty"),
        (None, "No schedule"),
        (30, "not a number"),
        ("30", "no unit"),
        ("in 30", "no unit"),
        ("every 500ms", "1 second at least"),
        ("every 1.5s", "whole number"),
        ("every -5m", "negative"),
        ("every mondy 9am", "Did you mean 'monday'"),
        ("every monday", "no time of day"),
        ("weekly at 9am", "which day"),
        ("every 2 hours at 9am", "mixes an interval"),
        ("monday 9am", "once or every week"),
        ("17:00", "once or every day"),
        ("daily at 25:00", "not a time of day"),
        ("daily at 13pm", "not a time of day"),
        ("daily at 3 and 5pm", "am or pm"),
        ("2027-02-30 10:00", "not a real date"),
        ("2027-07-01+02:00", "not a schedule"),
        ("9999-12-31T23:59-12:00", "schedule: The year 9999 is out of range"),
        ("@dayly", "Did you mean '@daily'"),
        ("0 9 * *", "has 4"),
        ("0 0 9 * * * 2027", "has 7"),
        ("0 9 * * * /bin/true", "more text"),
        ("* */15 * * * *", "first it is '*/15 * * * *' (every 15 minutes on the clock)"),
        (
            "* */15 * * * *",
            "last it is '* */15 * * *' (every minute from 00:00 to 00:59 and from 15:00 to 15:59)",
        ),
        ("0 0 30 2 *", "never comes"),
        ("0 0 31 4,6 *", "never comes"),
        ("0 0 */31 * 1#2", "never comes"),
        *[(f"{term} * * * *", "minute field") for term in ("60", "H", "R", "H(0-5)", "*/0", "1,,2", "٣")],
        ("5/15 * * * *", "write 5-59/15"),
        ("0 24 * * *", "hour field"),
        ("0 22-2 * * *", "write 22-23,0-2"),
        *[(f"0 0 {term} * *", "day-of-month field") for term in ("0", "32", "15W", "?", "L-1")],
        ("0 0 * 13 *", "month field"),
        *[(f"0 0 * * {term}", "day-of-week field") for term in ("8", "L5", "5L", "1#6", "jan")],
        ({}, "no kind"),
        ({"kind": "corn"}, "Did you mean 'cron'"),
        ({"kind": "cron"}, "no expr"),
        ({"kind": "cron", "expr": "0 9 * * *", "minutes": 5}, "has no key 'minutes'"),
        ({"kind": "interval", "minuets": 5}, "Did you mean 'minutes'"),
        ({"kind": "interval", "minutes": True}, "is a number"),
        ({"kind": "interval", "minutes": 0}, "from 1 second"),
        ({"kind": "interval", "minutes": 1e-9}, "from 1 second"),
        ({"kind": "interval", "seconds": 1.5}, "whole number"),
        ({"kind": "interval", "minutes": 1, "seconds": 1}, "both"),
        ({"kind": "once", "run_at": "soon"}, "run_at: 'soon' is not a time"),
        pytest.param("1" * 5000, "characters long", id="too-long"),
    ],
)
def test_refuses_with_cause_and_fix(value: object, words: str) -> None:
    with pytest.raises(BadInput) as refusal:
        parse_schedule(value, BERLIN, NOW)
    assert words in str(refusal.value)
    assert refusal.value.field == "schedule"
    assert refusal.value.fix


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("120m", "every 2h"),
        ("@reboot", "at boot"),
        ("* * * * *", "every minute on the clock"),
        ("*/15 * * * *", "every 15 minutes on the clock"),
        ("*/90 * * * *", "every hour on the clock"),
        ("0 */2 * * *", "every 2 hours on the clock"),
        ("0 */5 * * *", "every 5 hours from 00:00 to 20:00"),
        ("*/45 * * * *", "at minutes 0 and 45 of every hour"),
        ("5 9 * * 1-5", "at 09:05 on Monday to Friday"),
        ("0 9 * * FRI-SUN", "at 09:00 on Friday to Sunday"),
        ("0 9 * * 1#2", "at 09:00 on the second Monday of the month"),
        ("0 0 L 2 *", "at 00:00 on the last day of February every year"),
        ("0 9 1-31 * 1", "at 09:00 every day"),
        *[(expr, expr) for expr in ("*/7 * * * *", "0 9 1,15 * 1", "0 9 */2 * 1", "0 9 */2 * *")],
    ],
)
def test_describes(value: str, words: str) -> None:
    assert describe(parse(value)) == words


def test_a_moment_is_in_the_zone_and_its_error_names_no_field() -> None:
    assert parse_moment("now", BERLIN, NOW).isoformat() == "2027-01-06T13:00:00.123456+01:00"
    assert parse_moment(NOW.date(), BERLIN, NOW).isoformat() == "2027-01-06T00:00:00+01:00"
    with pytest.raises(BadInput, match="not a time") as refusal:
        parse_moment("every 2h", BERLIN, NOW)
    assert refusal.value.field == ""


def test_loading_a_stored_schedule_does_not_import_croniter() -> None:
    code = (
        "import sys, pydantic, wakeline.schedules as s;"
        "pydantic.TypeAdapter(s.Schedule).validate_python({'kind': 'cron', 'expr': '0 9 L * 1#2'});"
        "sys.exit('croniter' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


WORDS = (
    "every in at on once next day daily mon fri-sun weekdays tomorrow month the 1st noon 9am "
    "12:30 99:99 and , "
    "* */5 0 1 31 2 1-5 L 1#5 ? @daily 2h 1.5s 36525d 1e9 2027-03-28 02:30 2027-10-31T02:30 1970-01-01 +23:59"
)
texts = st.one_of(
    st.text(st.characters(), max_size=30),
    st.text("0123456789*/-,#L :Tmhs.@", max_size=30),
    st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join),
    st.lists(st.sampled_from(["*", "*/7", "2", "1-5", "30", "L", "1#5"]), min_size=5, max_size=6).map(
        " ".join
    ),
    st.datetimes(timezones=st.none() | st.timezones()).map(datetime.isoformat),
)
values = st.one_of(
    texts, st.none(), st.booleans(), st.integers(), st.floats(), st.lists(st.none(), max_size=1)
)
mappings = st.one_of(
    st.fixed_dictionaries({"kind": st.just(kind), key: values}, optional={other: values})
    for kind, key, other in (
        ("cron", "expr", "display"),
        ("interval", "minutes", "anchor"),
        ("interval", "seconds", "display"),
        ("once", "run_at", "display"),
    )
)


@seeded
@given(values | mappings | st.dictionaries(st.sampled_from(["kind", "expr", 1, None]), values))
def test_any_input_is_a_working_schedule_or_refused(value: object) -> None:
    try:
        parse_schedule(value, BERLIN, NOW)
    except BadInput as refusal:
        assert refusal.field == "schedule"
        assert refusal.fix
        return
    schedule = parse(value)
    assert describe(schedule)
    if isinstance(schedule, Cron | Interval):
        slot = next_slot(schedule, BERLIN, NOW)
        assert slot is not None
        assert slot > NOW


def test_short_forms_load_no_grammar_and_no_calendar_library() -> None:
    code = (
        "import sys, datetime, zoneinfo, wakeline.schedules as s;"
        "zone = zoneinfo.ZoneInfo('UTC'); now = datetime.datetime.now(zone);"
        "[s.describe(s.parse_schedule(text, zone, now)) for text in "
        "('every 2h', 'in 5m', '0 9 * * 1', '2999-01-01T09:00')];"
        "sys.exit(' '.join({'parsy', 'holidays', 'dateutil.rrule'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
