"""Turns a calendar into recurrence rules, and back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, time

from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.models import Recurrence

_DAY_CODES = ("SU", "MO", "TU", "WE", "TH", "FR", "SA")
_FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
_UNITS = {frequency: unit for unit, frequency in _FREQUENCIES.items()}


def recurrence_of(calendar: Calendar) -> Recurrence:
    """The recurrence with the same slots. It has not been checked yet."""
    start = None
    if calendar.first_day:
        start = datetime.combine(calendar.first_day, time())
    return Recurrence(
        rules=tuple(_rule(calendar, hours, minutes) for hours, minutes in _grouped_times(calendar)),
        start=start,
        except_days=calendar.except_days,
        workdays=calendar.workdays,
        except_holidays=calendar.except_holidays,
    )


def calendar_of_rules(recurrence: Recurrence) -> Calendar | None:
    """The calendar that `recurrence_of` turns into these same rules. None if there is none."""
    try:
        calendar = _likely_calendar(recurrence)
    except (KeyError, ValueError):
        return None
    made = recurrence_of(calendar)
    if made.start != recurrence.start or list(map(_parts, made.rules)) != list(map(_parts, recurrence.rules)):
        return None
    by_weekday_or_date = calendar.weekdays or calendar.dates
    ways = [way for way in (by_weekday_or_date, calendar.nth_weekdays, calendar.nth_workday) if way]
    if len(ways) > 1 or (calendar.workdays and ways and not by_weekday_or_date):
        return None
    if calendar.nth_workday and calendar.unit == "year" and len(calendar.months) > 1:
        return None  # BYSETPOS picks one day from all these months
    in_month = calendar.dates or calendar.nth_weekdays or calendar.nth_workday
    # Without these, a rule takes its day from its start, or counts its days through the whole year.
    has_its_day = {
        "day": True,
        "week": calendar.weekdays,
        "month": in_month,
        "year": in_month and calendar.months,
    }
    return calendar if has_its_day[calendar.unit] else None


def _grouped_times(calendar: Calendar) -> Iterator[tuple[list[int], tuple[int, ...]]]:
    """The hours and the minutes of each rule. A rule fires at each of its minutes in each of its hours."""
    if calendar.nth_workday:
        # BYSETPOS counts times and not days, so each time needs a rule of its own.
        yield from (([minutes // 60], (minutes % 60,)) for minutes in calendar.times)
        return
    minutes_by_hour: dict[int, list[int]] = defaultdict(list)
    for minutes in calendar.times:
        minutes_by_hour[minutes // 60].append(minutes % 60)
    hours_by_minutes: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for hour, minutes_of_hour in minutes_by_hour.items():
        hours_by_minutes[tuple(minutes_of_hour)].append(hour)
    yield from ((hours, minutes) for minutes, hours in hours_by_minutes.items())


def _rule(calendar: Calendar, hours: list[int], minutes: tuple[int, ...]) -> str:
    weekdays = (1, 2, 3, 4, 5) if calendar.nth_workday else calendar.weekdays
    days = [_DAY_CODES[weekday] for weekday in weekdays]
    days += [f"{nth}{_DAY_CODES[weekday]}" for weekday, nth in calendar.nth_weekdays]
    parts = {
        "FREQ": _FREQUENCIES[_unit(calendar)],
        "INTERVAL": calendar.every if calendar.every > 1 else "",
        "BYMONTH": _commas(calendar.months),
        "BYMONTHDAY": _commas(calendar.dates),
        "BYDAY": _commas(days),
        "BYSETPOS": calendar.nth_workday or "",
        "BYHOUR": _commas(hours),
        "BYMINUTE": _commas(minutes),
        "UNTIL": f"{calendar.last_day:%Y%m%d}T235900" if calendar.last_day else "",
    }
    return ";".join(f"{name}={value}" for name, value in parts.items() if value)


def _unit(calendar: Calendar) -> str:
    if calendar.every > 1:
        return calendar.unit
    if calendar.dates or calendar.nth_weekdays or calendar.nth_workday:
        return "month"
    return "week" if calendar.weekdays else "day"


def _commas(items: Iterable[object]) -> str:
    return ",".join(map(str, items))


def _parts(rule: str) -> dict[str, str]:
    return {name: value for name, _, value in (part.partition("=") for part in rule.split(";"))}


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(sorted({int(number) for number in text.split(",") if number}))


def _likely_calendar(recurrence: Recurrence) -> Calendar:
    """The times of all rules, on the days of the first. The caller checks that nothing else was in them."""
    rules = [_parts(rule) for rule in recurrence.rules]
    times = {
        hour * 60 + minute
        for rule in rules
        for hour in _numbers(rule["BYHOUR"])
        for minute in _numbers(rule["BYMINUTE"])
    }
    first = rules[0]
    days = [(_DAY_CODES.index(day[-2:]), day[:-2]) for day in first.get("BYDAY", "").split(",") if day]
    calendar = Calendar(
        times=tuple(sorted(times)),
        weekdays=tuple(sorted(weekday for weekday, nth in days if not nth)),
        nth_weekdays=tuple(sorted((weekday, int(nth)) for weekday, nth in days if nth)),
        dates=_numbers(first.get("BYMONTHDAY", "")),
        months=_numbers(first.get("BYMONTH", "")),
        every=int(first.get("INTERVAL", 1)),
        unit=_UNITS[first["FREQ"]],
        first_day=recurrence.start.date() if recurrence.start else None,
        last_day=datetime.fromisoformat(first["UNTIL"]).date() if "UNTIL" in first else None,
        except_days=recurrence.except_days,
        workdays=recurrence.workdays,
        except_holidays=recurrence.except_holidays,
    )
    if "BYSETPOS" in first:
        return replace(calendar, weekdays=(), nth_workday=int(first["BYSETPOS"]))
    return calendar
