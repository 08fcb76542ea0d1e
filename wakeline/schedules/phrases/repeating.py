"""Makes the schedule of a phrase that repeats: an interval, or a calendar that is stored as cron or as rules."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.calendars.as_cron import cron_of
from wakeline.schedules.calendars.as_rules import recurrence_of
from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.cron.text import checked_expr
from wakeline.schedules.models import Cron, Interval, Recurrence
from wakeline.schedules.moments import in_zone, whole_seconds
from wakeline.schedules.phrases.phrase import SECONDS_IN, Length, Phrase
from wakeline.schedules.phrases.repeating_days import chosen_days
from wakeline.schedules.phrases.repeating_times import with_times
from wakeline.schedules.phrases.single_day import moved, with_short_date_read
from wakeline.schedules.readings import Unclear, pasteable
from wakeline.schedules.recurrence.checking import checked_recurrence
from wakeline.schedules.slots import next_slot
from wakeline.schedules.spelling import WEEKDAYS

_ONE_TIME_CLAUSES = {"delay", "ahead", "day", "period", "which", "year", "holidays"}
_NTH_NAMES = {2: "second", 3: "third", 4: "fourth", 5: "fifth"}


def repeats(phrase: Phrase) -> bool:
    if phrase.has("repeats", "every", "step", "gap", "bi", "quarterly", "workdays", "windows"):
        return True
    if phrase.has("period", "which", "day"):
        return False
    if len(phrase.weekdays) > 1 or phrase.has("of_the_month"):
        return True
    # "On Friday at 9am and 5pm" is more than one time.
    return (
        len(phrase.clocks) > 1
        and phrase.is_english
        and phrase.spans.keys() - {"zone"} == {"clocks", "weekdays"}
    )


def repeating_schedule(
    phrase: Phrase, zone: ZoneInfo, now: datetime, warnings: list[str]
) -> Interval | Cron | Recurrence:
    phrase = with_short_date_read(phrase)
    phrase.refuse_all_but(
        phrase.spans.keys() - _ONE_TIME_CLAUSES,
        "A schedule that repeats can have a first and a last day, as in 'starting tomorrow until July 3'.",
    )
    phrase = _with_gap_read(phrase)
    _refuse_two_readings(phrase)
    if seconds := _plain_interval(phrase):
        if phrase.every and phrase.every.count > 1:
            with_time = pasteable(f"{phrase.text} at 09:00")
            warnings.append(
                f"It names no time of day, so it counts from now. For one, write it like {with_time}."
            )
        return Interval(seconds=seconds, anchor=now)
    calendar = with_times(phrase, chosen_days(phrase, now.date()), warnings)
    _check_count(phrase, calendar)
    if phrase.lasting:
        calendar = _with_last_day(phrase, phrase.lasting, calendar, zone, now)
    if expr := cron_of(calendar):
        try:
            return Cron(expr=checked_expr(expr))
        except BadInput:
            raise BadInput(
                f"{quoted(phrase.text)} names a date that never comes", "Check the day against the month."
            ) from None
    return _recurrence(calendar, zone, now)


def _plain_interval(phrase: Phrase) -> int | None:
    """The seconds of a phrase that has nothing but "every" and a length, and so counts from now."""
    length = phrase.step or phrase.every
    if not length or length.unit not in SECONDS_IN or phrase.count > 1:
        return None
    if phrase.spans.keys() - {"step", "every", "count", "zone"} or (phrase.step and phrase.every):
        return None
    if phrase.every and not (phrase.is_english and phrase.words & {"every", "once"}):
        return None  # 每天 alone lacks its time of day, but "every day" means 24 hours
    return whole_seconds(parse_duration(float(length.count * SECONDS_IN[length.unit])))


def _with_gap_read(phrase: Phrase) -> Phrase:
    """每隔2小时 is every 2 hours, and 每隔一天 is every other day. With more days, people count in both ways."""
    gap = phrase.gap
    if gap is None:
        return phrase
    spans = dict(phrase.spans)
    span = spans.pop("gap")
    if not gap.is_whole_days and not phrase.has("step"):
        return replace(phrase, spans=spans | {"step": span}, step=gap)
    if gap.count == 1 and gap.unit in SECONDS_IN and not phrase.has("step", "every"):
        return replace(phrase, spans=spans | {"every": span}, every=replace(gap, count=gap.count + 1))
    raise Unclear(
        f"{quoted(phrase.text)} can be counted in two ways",
        *(phrase.instead(span, f"every {count} {gap.unit}s") for count in (gap.count, gap.count + 1)),
    )


def _refuse_two_readings(phrase: Phrase) -> None:
    some_time = "" if phrase.has("clocks", "step") else " at 09:00"
    if phrase.bi:
        twice = {"week": "every Monday and Thursday", "month": "every month on the 1st and 15th"}[phrase.bi]
        every_other = phrase.instead(phrase.spans["bi"], f"every 2 {phrase.bi}s")
        raise Unclear(
            f"{quoted(phrase.text)} could mean every other {phrase.bi}, or twice a {phrase.bi}",
            every_other + some_time,
            f"{twice} at 09:00",
        )
    if len(phrase.nth_weekdays) == 1 and not phrase.has("every", "of_the_month", "months"):
        ((weekday, nth),) = phrase.nth_weekdays
        if nth in _NTH_NAMES and phrase.has("repeats"):
            name = WEEKDAYS[weekday].title()
            starts, ends = zip(phrase.spans["repeats"], phrase.spans["nth_weekdays"], strict=True)
            span = (min(starts), max(ends))
            raise Unclear(
                f"{quoted(phrase.text)} could mean every {nth} weeks, or once a month",
                phrase.instead(span, f"every {nth} weeks on {name}") + some_time,
                phrase.instead(span, f"the {_NTH_NAMES[nth]} {name} of the month") + some_time,
            )
    if (
        "weekend" in phrase.words
        and not phrase.is_english
        and not phrase.has("repeats", "every", "step", "exceptions")
    ):
        span = phrase.spans["weekdays"]
        raise Unclear(
            f"{quoted(phrase.text)} could mean this weekend or every one",
            *(phrase.instead(span, words) for words in ("this Saturday", "this Sunday", "every weekend")),
        )


def _check_count(phrase: Phrase, calendar: Calendar) -> None:
    """Checks "twice a day" or "3 times a week" against the times and days that are named."""
    if not phrase.count:
        return
    length = phrase.step or phrase.every
    days = {
        "day": 1,
        "week": len(calendar.weekdays),
        "month": len(calendar.dates + calendar.nth_weekdays) or 1,
    }
    named = len(calendar.times) * days.get(length.unit if length else "", 1)
    if phrase.step:
        named = len(phrase.minutes) or 1
    if named != phrase.count:
        raise BadInput(
            f"{quoted(phrase.text)} says {phrase.count} times, but names {named}",
            "Name each time, as in 'twice a day at 9am and 9pm', or the gap, as in 'every 30m'. "
            "To stop after some runs, set `repeat`.",
        )


def _with_last_day(
    phrase: Phrase, lasting: Length, calendar: Calendar, zone: ZoneInfo, now: datetime
) -> Calendar:
    """ "For 5 days" counts from the first day on which it runs."""
    if not lasting.is_whole_days or phrase.until:
        raise BadInput(
            f"{quoted(phrase.text)} does not say which day is its last",
            "End it with whole days, as in 'for 5 days', or with a date. For another end, set `until`.",
        )
    return replace(
        calendar, last_day=moved(phrase, _first_day(calendar, zone, now), lasting) - timedelta(days=1)
    )


def _recurrence(calendar: Calendar, zone: ZoneInfo, now: datetime) -> Recurrence:
    if calendar.every > 1:
        calendar = replace(calendar, first_day=_first_day(calendar, zone, now))
    return checked_recurrence(recurrence_of(calendar), zone, now)


def _first_day(calendar: Calendar, zone: ZoneInfo, now: datetime) -> date:
    """The first day that fits if none is passed over. Every Nth day, week, month or year counts from it."""
    unthinned = checked_recurrence(recurrence_of(replace(calendar, every=1, last_day=None)), zone, now)
    since = now
    if calendar.first_day:
        since = in_zone(datetime.combine(calendar.first_day, time()), zone) - timedelta(seconds=1)
    return (next_slot(unthinned, zone, since) or since).date()
