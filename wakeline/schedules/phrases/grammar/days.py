"""The clauses that choose days: dates, months, weekdays, and days such as "tomorrow" or "the last Friday"."""

import re
from typing import Any

from parsy import alt, peek, seq

from wakeline.schedules.phrases.grammar.clocks import MAKES_A_CLOCK
from wakeline.schedules.phrases.grammar.terms import (
    AND,
    ORDINAL,
    TO,
    clause,
    listed,
    maybe,
    not_before,
    number,
    one_or_range,
    only_if,
    together,
    token,
    unit,
    value,
)
from wakeline.schedules.phrases.tokens import Token

MONDAY_TO_FRIDAY = (1, 2, 3, 4, 5)
_ALL_DATES = (*range(1, 100), -2, -1)  # wider than a month, so that "the 32nd" gets an error of its own


def _written_date(text: str) -> dict[str, Any]:
    year, month, day = map(int, re.findall("[0-9]+", text))
    return {"year": year, "months": (month,), "dates": (day,)}


def _is_chinese_numeral(found: Token) -> bool:
    return not found.text.isascii() and 1 <= int(found.value) <= 6


def _typed(tokens: list[Token]) -> str:
    """A region as it was typed, such as "DE-BY" or "South Korea"."""
    return "".join(found.text if found.joined else f" {found.text}" for found in tokens).strip()


# Dates and months

_DAY_NAME = token("weekday", "weekdays", "workdays")
_MONTH = value("month") | number(1, 12) << token("month_mark")
_YEAR = clause(
    "year", token("comma", "of", "dash").optional() >> number(1000, 9999) << unit("year").optional()
)
_BARE_DATE = number(1, 99) << not_before(MAKES_A_CLOCK | token("unit", "month_mark", "times", "past"))
_MARKED_DATE = alt(
    only_if(ORDINAL, lambda nth: nth in _ALL_DATES) << not_before(_DAY_NAME) << unit("day").optional(),
    number(1, 99) << token("date_mark", "day_or_date") << unit("day").optional(),
    token("month_end").result(-1),
)
_ANY_DATE = maybe("the") >> (_MARKED_DATE | _BARE_DATE)
_ANY_DATES = listed(one_or_range(_ANY_DATE, _ANY_DATE, _ALL_DATES), AND)
# A bare number is a date only where something else shows that, as in "1 and 15th" or "day 1 to 5".
_DATES = listed(
    alt(
        unit("day") >> one_or_range(_BARE_DATE, _BARE_DATE, _ALL_DATES) << peek(AND | token("of")),
        one_or_range(maybe("the") >> _MARKED_DATE, _ANY_DATE, _ALL_DATES),
        one_or_range(
            _BARE_DATE << peek((AND | TO) >> (_BARE_DATE << AND).many() >> _MARKED_DATE),
            _ANY_DATE,
            _ALL_DATES,
        ),
    ),
    AND,
)
_DATE_AFTER_MONTH = _ANY_DATE << not_before(maybe("of") >> token("month") >> not_before(_ANY_DATE))
_THE_MONTH = clause("months", _MONTH.map(lambda month: (month,)))

CALENDAR_DATE = alt(
    value("date").map(_written_date),
    clause("short_date", value("short_date")),
    together(
        _YEAR.optional({}),
        _THE_MONTH << maybe("comma"),
        clause("dates", listed(one_or_range(_DATE_AFTER_MONTH, _DATE_AFTER_MONTH, _ALL_DATES), AND)),
        _YEAR.optional({}),
    ),
    together(
        clause("dates", _ANY_DATES << maybe("of", "dash")),
        clause("months", value("month").map(lambda month: (month,)))
        << not_before((AND | TO) >> token("month")),
        _YEAR.optional({}),
    ),
)
_ONE_BARE_DATE = (
    token("the", "on") >> _BARE_DATE << not_before(token("month", "nth_after") | AND >> _MARKED_DATE)
)
_DATE_OF_A_MONTH = _BARE_DATE << peek(token("of") >> maybe("the", "every") >> unit("month"))
DATES = clause("dates", _DATES | (_ONE_BARE_DATE | _DATE_OF_A_MONTH).map(lambda date: (date,)))
MONTHS = together(
    clause("months", maybe("from") >> listed(one_or_range(_MONTH, _MONTH, range(1, 13)), AND)),
    _YEAR.optional({}),
)
OF_THE_MONTH = clause("of_the_month", (token("of", "in") >> maybe("the", "a") >> unit("month")).result(True))

# Weekdays

_WEEKDAY = value("weekday")
# Chinese names the week once: 周一三五 is Monday, Wednesday and Friday.
_SHORT_WEEKDAY = (
    value("number", where=_is_chinese_numeral)
    << not_before(token("oclock", "unit", "counter", "times", "month_mark", "date_mark"))
) | token("date_mark", where=lambda found: found.text == "日").result(0)
_WEEKDAY_GROUP = token("weekdays", "workdays").result(MONDAY_TO_FRIDAY) | token("weekend").result((6, 0))
_FIRST_WEEKDAYS = _WEEKDAY_GROUP | one_or_range(
    _WEEKDAY << (token("every_after") << peek(TO)).optional(), _WEEKDAY | _SHORT_WEEKDAY, range(7)
)
_MORE_WEEKDAYS = (
    maybe("every_after")
    >> (AND >> maybe("on", "every")).optional()
    >> (_FIRST_WEEKDAYS | _SHORT_WEEKDAY.map(lambda day: [day]))
)
WEEKDAYS = clause(
    "weekdays",
    seq(_FIRST_WEEKDAYS, _MORE_WEEKDAYS.many()).combine(
        lambda first, more: (*first, *(day for days in more for day in days))
    ),
)

_NTH_WEEKDAY = seq((maybe("the") >> ORDINAL).sep_by(AND.optional(), min=1), _WEEKDAY).combine(
    lambda nths, weekday: [(weekday, nth) for nth in nths]
)
NTH_DAYS = alt(
    clause("nth_weekdays", listed(_NTH_WEEKDAY, AND)),
    clause("nth_workday", ORDINAL << token("weekdays", "workdays")),
)

# A region's code may look like any word: AT is Austria, and IN is India.
_CODE = token("unknown", "at", "in", "to", "on", "or", "zone", "meridiem", "number", "oh", "unit")
_REGION_NAME = token("unknown").at_least(1) | _CODE.times(1)
REGION = value("region") | token("in") >> maybe("the") >> (
    _REGION_NAME + (token("dash").times(1) + _CODE.times(1)).optional([])
).map(_typed)
WORKDAYS = clause("workdays", token("workdays") >> REGION)

# Days that are counted from today

_SHIFT = (value("shift") << maybe("counter")) | token("this").result(0) | token("next").result(1)
_ONE_WEEKDAY = clause("weekdays", _WEEKDAY.map(lambda day: (day,)))
RELATIVE_DAY = alt(
    clause("day", value("day")),
    clause("day", token("this").result(0) << peek(token("part"))),
    clause(
        "period", seq(_SHIFT, unit("week", "month", "year")).combine(lambda shift, name: (name.value, shift))
    ),
    clause("period", _SHIFT.map(lambda shift: ("month", shift)) << peek(token("month_end"))),
    # 下周一 is the Monday of next week, which "next Monday" need not be.
    clause(
        "period",
        value("shift").map(lambda shift: ("week", shift))
        << maybe("counter")
        << peek(token("weekday", "weekend")),
    ),
    clause("which", token("this", "next").map(lambda found: found.kind) << peek(token("weekday", "weekend"))),
)
# One day, as it stands after "starting" or "until".
ONE_DAY = maybe("the", "of", "comma") >> (
    RELATIVE_DAY | CALENDAR_DATE | _ONE_WEEKDAY << not_before(token("every_after")) | DATES | OF_THE_MONTH
)
