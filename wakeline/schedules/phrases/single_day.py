"""Works out which day a phrase names, such as "tomorrow", "July 3" or "Friday next week"."""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.moments import check_year
from wakeline.schedules.phrases.phrase import Length, Phrase
from wakeline.schedules.readings import Unclear
from wakeline.schedules.spelling import MONTHS, WEEKDAYS

DAY_CLAUSES = (
    *("day", "period", "which", "weekdays", "nth_weekdays", "nth_workday"),
    *("dates", "of_the_month", "months", "year", "short_date"),
)
# 29 February may be eight years away.
_MONTHS_TO_SEARCH = 8 * 12 + 1


def named_day(phrase: Phrase, today: date, earliest: date) -> date:
    """The day. If the phrase fits many, as "Friday" does, it is the first of them from `earliest` on."""
    phrase = with_short_date_read(phrase)
    if max(len(phrase.weekdays), len(phrase.nth_weekdays), len(phrase.dates), len(phrase.months)) > 1:
        raise BadInput(
            f"{quoted(phrase.text)} names several days, and does not say that it repeats",
            "Name one day, or add 'every week', 'every month' or 'every year'.",
        )
    if phrase.day is not None:
        day = today + timedelta(days=phrase.day)
        _refuse_other_date(phrase, day)
    elif phrase.has("dates", "nth_weekdays", "nth_workday"):
        day = _day_in_a_month(phrase, today, earliest)
    elif phrase.weekdays and not phrase.has("months", "year", "of_the_month"):
        day = _weekday(phrase, today, earliest)
    else:
        raise BadInput(
            f"{quoted(phrase.text)} does not say on which day", "Name it, as in 'Friday' or 'July 3'."
        )
    if phrase.weekdays and phrase.weekdays != (weekday_of(day),):
        raise BadInput(
            f"{day_text(day)} is a {day:%A}, and not a {WEEKDAYS[phrase.weekdays[0]].title()}",
            "Give only the date, or only the weekday.",
        )
    return day


def with_short_date_read(phrase: Phrase) -> Phrase:
    """The phrase with a date such as 25/12/2027 turned into its day, month and year."""
    if not phrase.short_date:
        return phrase
    span = phrase.spans["short_date"]
    if phrase.has("dates", "months"):
        raise BadInput(f"{quoted(phrase.text)} has two dates", "Keep one of them.")
    first, second, *year = map(int, re.findall("[0-9]+", phrase.short_date))
    if year and year[0] < 1000:
        raise BadInput(
            f"{quoted(phrase.short_date)} could have its year at either end", "Write it like 2027-07-03."
        )
    readings = [
        (day, month) for day, month in dict.fromkeys([(first, second), (second, first)]) if 1 <= month <= 12
    ]
    if not readings:
        raise _no_such_date(phrase)
    if len(readings) > 1:
        words = (" ".join([str(day), MONTHS[month - 1].title(), *map(str, year)]) for day, month in readings)
        raise Unclear(
            f"{quoted(phrase.short_date)} could have the day or the month first",
            *(phrase.instead(span, text) for text in words),
        )
    day, month = readings[0]
    spans = {name: place for name, place in phrase.spans.items() if name != "short_date"}
    spans |= dict.fromkeys(("dates", "months", "year") if year else ("dates", "months"), span)
    return replace(
        phrase, spans=spans, short_date="", dates=(day,), months=(month,), year=[*year, phrase.year][0]
    )


def moved(phrase: Phrase, day: date, length: Length) -> date:
    """The day that is some whole days, weeks, months or years later."""
    if not length.is_whole_days:
        raise BadInput(
            f"{quoted(phrase.text)} gives both a day or a time, and a wait that is not whole days",
            "Keep one of them, as in 'in 2 hours' or 'in 2 days at 9am'.",
        )
    try:
        later = day + relativedelta(**{f"{length.unit}s": int(length.count)})  # type: ignore[arg-type]
    except (OverflowError, ValueError):
        raise BadInput(f"{quoted(phrase.text)} is too far away", "Give an earlier time.") from None
    if length.unit in ("month", "year") and later.day != day.day:
        raise BadInput(f"{later:%B %Y} has no day {day.day}", f"Give a date, such as '{day_text(later)}'.")
    return later


def weekday_of(day: date) -> int:
    return day.isoweekday() % 7


def day_text(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}"


def _refuse_other_date(phrase: Phrase, day: date) -> None:
    """Lets "tomorrow, July 3" pass if both are the same day."""
    said = {
        "dates": (phrase.dates, (day.day,)),
        "months": (phrase.months, (day.month,)),
        "year": (phrase.year, day.year),
    }
    agreeing = [clause for clause, (given, actual) in said.items() if given == actual]
    others = [clause for clause in phrase.spans if clause not in DAY_CLAUSES]
    phrase.refuse_all_but(["day", "weekdays", *agreeing, *others], "Name one day.")


def _weekday(phrase: Phrase, today: date, earliest: date) -> date:
    (weekday,) = phrase.weekdays
    if phrase.period:
        unit, shift = phrase.period
        if unit != "week":
            raise BadInput(f"{quoted(phrase.text)} does not say which week", "Give a date, such as 'July 3'.")
        monday = today - timedelta(days=today.weekday())
        return monday + timedelta(weeks=shift, days=(weekday - 1) % 7)
    start = {"next": today + timedelta(days=1), "this": today}.get(phrase.which, earliest)
    return start + timedelta(days=(weekday - weekday_of(start)) % 7)


def _day_in_a_month(phrase: Phrase, today: date, earliest: date) -> date:
    """The first fitting day from `earliest` on. If the phrase fixes the year or the month, it may be in the past."""
    ways = [clause for clause in ("dates", "nth_weekdays", "nth_workday") if phrase.has(clause)]
    if len(ways) > 1:
        raise BadInput(f"{quoted(phrase.text)} names two days", "Keep one of them.")
    is_fixed = phrase.has("year", "period")
    for year, month in _possible_months(phrase, today):
        day = _day_of(phrase, year, month)
        if day and (is_fixed or day >= earliest):
            return day
    raise _no_such_date(phrase)


def _possible_months(phrase: Phrase, today: date) -> Iterator[tuple[int, int]]:
    unit, shift = phrase.period or ("", 0)
    fixes_the_year = unit == "year" or phrase.has("year")
    has_no_month = not phrase.months and (fixes_the_year or (not unit and not phrase.dates))
    if has_no_month or unit == "week" or (unit and phrase.has("year")):
        raise BadInput(
            f"{quoted(phrase.text)} does not say in which month",
            "Name it, as in 'July 3' or 'the last Friday of next month', or add 'every month'.",
        )
    if fixes_the_year:
        year = phrase.year if phrase.has("year") else today.year + shift
        check_year(year)
        yield year, phrase.months[0]
        return
    offsets = [shift] if unit else range(_MONTHS_TO_SEARCH)
    for offset in offsets:
        year, month = divmod(today.year * 12 + today.month - 1 + offset, 12)
        if phrase.months in ((), (month + 1,)):
            yield year, month + 1


def _day_of(phrase: Phrase, year: int, month: int) -> date | None:
    """The phrase's day in this month, if it has one."""
    if not 1 <= month <= 12:
        return None
    days = [date(year, month, number) for number in range(1, monthrange(year, month)[1] + 1)]
    if phrase.nth_weekdays:
        ((weekday, nth),) = phrase.nth_weekdays
        days = [day for day in days if weekday_of(day) == weekday]
    elif phrase.nth_workday:
        nth = phrase.nth_workday
        days = [day for day in days if day.weekday() < 5]
    else:
        (nth,) = phrase.dates
    if nth == 0 or abs(nth) > len(days):
        return None
    return days[nth - 1 if nth > 0 else nth]


def _no_such_date(phrase: Phrase) -> BadInput:
    return BadInput(f"{quoted(phrase.text)} is not a real date", "Check the day against the month.")
