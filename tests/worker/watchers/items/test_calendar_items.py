from datetime import datetime, timedelta
from importlib.resources import files

import pytest

from tests.support.items import ics
from worker.watchers.items import calendar_source

EXPORTS = files("recurring_ical_events") / "test" / "calendars"
STANDUP = "UID:1|SUMMARY:Standup|DTSTART;TZID=Europe/Berlin:20270326T090000|DURATION:PT15M|RRULE:FREQ=DAILY"


@pytest.fixture
def at(watching, monkeypatch):
    """Sets the calendar's clock, in UTC."""

    def set_clock(moment):
        monkeypatch.setattr(calendar_source, "_now", lambda: datetime.fromisoformat(f"{moment}Z"))
        return watching

    return set_clock


def start(watching, body, options="15m before", **fields):
    watching.site.body = body
    watching.start(f"calendar {watching.site.url} {options}", **fields)


@pytest.mark.parametrize(
    ("path", "first", "days", "starts"),
    [
        # Google Calendar: the last Friday of December was moved to the 17th.
        (EXPORTS / "issue_62_moved_event.ics", "2021-12-05", 30, ["12-17T20:30"]),
        # SabreDAV: one week is deleted, and the clocks change.
        (
            EXPORTS / "each_week_but_one_deleted.ics",
            "2019-03-03",
            30,
            ["03-03T23:30", "03-17T23:30", "03-24T23:30", "03-31T22:30"],
        ),
        # Thunderbird: the second of three is cancelled.
        (EXPORTS / "issue_18_cancel_status.ics", "2020-01-27", 7, ["01-28T21:00", "01-30T21:00"]),
        # DAVx5: a list of exceptions in UTC.
        (EXPORTS / "issue_20_exdate_ignored.ics", "2019-10-14", 30, ["10-29T15:15", "11-12T15:15"]),
        # Exchange: a zone with a name from Windows.
        (files("icalendar") / "tests/calendars/timezone_same_start.ics", "2017-02-23", 3, ["02-24T20:00"]),
    ],
    ids=["google", "sabredav", "thunderbird", "davx5", "exchange"],
)
def test_the_calendars_of_real_producers(at, path, first, days, starts):
    start(at(f"{first}T00:00"), path.read_text(), "")
    last = datetime.fromisoformat(first) + timedelta(days=days)
    assert [moment[5:16] for moment in at(last.isoformat()).new("start")] == starts


def test_an_occurrence_fires_once_at_its_time_across_a_clock_change(at):
    start(at("2027-03-27T07:50"), ics(STANDUP), tz="Europe/Berlin")  # today's time to fire has passed
    assert at("2027-03-27T07:55").check() == at("2027-03-28T06:44").check() == []
    assert at("2027-03-28T06:45").check() == ["- Standup (Sun 2027-03-28 09:00)"]
    assert at("2027-03-28T06:46").check() == []


def test_the_next_check_is_at_the_next_time_to_fire(at, watching):
    start(at("2027-03-27T07:40"), ics(STANDUP))
    observation = watching.active_watcher._check.look(watching.watched().baseline)
    assert (observation.again_at.isoformat(), watching.parsed) == ("2027-03-27T07:45:00+00:00", 1)


def test_a_moved_occurrence_fires_only_for_its_new_time(at, watching):
    start(at("2027-03-27T06:00"), ics(STANDUP))
    moved = "UID:1|SUMMARY:Standup|RECURRENCE-ID;TZID=Europe/Berlin:20270327T090000|DTSTART:20270327T120000Z"
    watching.site.body = ics(STANDUP, moved)
    assert at("2027-03-27T07:45").new() == []
    assert at("2027-03-27T11:45").new("start") == ["2027-03-27T12:00:00+00:00"]


def test_an_event_that_is_added_late_fires_unless_it_was_over(at, watching):
    start(at("2027-03-27T10:00"), ics())
    watching.site.body = ics(
        "UID:1|SUMMARY:Soon|DTSTART:20270327T101000Z", "UID:2|SUMMARY:Over|DTSTART:20270327T090000Z"
    )
    assert at("2027-03-27T10:05").new("title") == ["Soon"]


def test_a_whole_day_and_a_time_without_a_zone_are_in_the_jobs_zone(at):
    events = ics(
        "UID:1|SUMMARY:Day|DTSTART;VALUE=DATE:20270328", "UID:2|SUMMARY:Lunch|DTSTART:20270328T120000"
    )
    start(at("2027-03-27T00:00"), events, "", tz="Asia/Tokyo")
    assert at("2027-03-27T14:59").new() == []
    assert at("2027-03-28T03:00").new("start") == ["2027-03-28T00:00:00+09:00", "2027-03-28T12:00:00+09:00"]


def test_a_reminder_comes_although_the_server_is_down(at, watching):
    start(at("2027-03-27T07:00"), ics(STANDUP))
    watching.site.status = 500
    assert at("2027-03-27T07:45").new("title") == ["Standup"]
    assert "HTTP 500" in watching.trouble()


@pytest.mark.parametrize(
    "broken",
    [
        "DTSTART:20270327T080000Z|RRULE:FREQ=SOMETIMES",
        "DTSTART;TZID=Atlantis:20270327T080000",
        "DTSTART:soon",
        "LOCATION:x",
    ],
)
def test_a_broken_event_is_reported_and_spoils_no_other(at, watching, broken):
    start(at("2027-03-27T07:00"), ics(f"UID:2|SUMMARY:Odd|{broken}", STANDUP))
    assert at("2027-03-27T08:00").new("title") == ["Standup"]
    assert "do not fire: 'Odd'" in watching.trouble()


@pytest.mark.parametrize(
    ("body", "cause"), [("<html>", "not an ICS calendar"), (ics(STANDUP)[:-30], "breaks off")]
)
def test_a_broken_calendar_is_a_failed_check(watching, body, cause):
    start(watching, body)
    assert cause in watching.trouble()


def test_a_file_is_read_in_a_real_subprocess(with_subprocesses, monkeypatch):
    monkeypatch.setattr(calendar_source, "_now", lambda: datetime.fromisoformat("2027-03-27T07:00Z"))
    with_subprocesses.append(ics(STANDUP), "my.ics")
    with_subprocesses.start("calendar my.ics 15m before")
    monkeypatch.setattr(calendar_source, "_now", lambda: datetime.fromisoformat("2027-03-27T07:45Z"))
    assert with_subprocesses.new("title") == ["Standup"]


@pytest.mark.slow
@pytest.mark.timeout(200)
def test_an_endless_rule_is_a_failed_check(with_subprocesses):
    start(with_subprocesses, ics("UID:1|SUMMARY:Tick|DTSTART:19700101T000000Z|RRULE:FREQ=SECONDLY"))
    with_subprocesses.active_watcher._failures = 2
    with_subprocesses.check()
    assert with_subprocesses.rig.job().trouble.endswith(("1 GB of memory.", "within 60 s."))


def test_a_check_by_hand_shows_the_coming_events(at, watching):
    start(at("2027-03-27T09:00"), ics(STANDUP))
    assert watching.sight().lines == ["- Standup (Sun 2027-03-28 07:00)", "- Standup (Mon 2027-03-29 07:00)"]
