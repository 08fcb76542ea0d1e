"""Lengths of time, such as "an hour and a half", and the clauses that have one: "in …" and "every …"."""

from fractions import Fraction

from parsy import alt, peek, seq

from wakeline.schedules.phrases.grammar.terms import (
    ORDINAL,
    clause,
    maybe,
    not_before,
    number,
    only_if,
    together,
    token,
    unit,
    value,
)
from wakeline.schedules.phrases.phrase import MONTHS_IN, SECONDS_IN, Length

_HALF = Fraction(1, 2)


def _length(count: Fraction | int, name: str) -> Length:
    if name == "fortnight":
        return Length(2 * Fraction(count), "week")
    return Length(Fraction(count), name)


def _fit_together(lengths: list[Length]) -> bool:
    """Whether the units get smaller, and do not mix months with lengths that are fixed."""
    units = [length.unit for length in lengths]
    return any(
        units == [name for name in reversed(sizes) if name in units] for sizes in (SECONDS_IN, MONTHS_IN)
    )


def _total(lengths: list[Length]) -> Length:
    smallest = lengths[-1].unit
    sizes = SECONDS_IN | MONTHS_IN
    return Length(Fraction(sum(part.count * sizes[part.unit] for part in lengths), sizes[smallest]), smallest)


def _every(length: Length) -> dict[str, Length]:
    if length.is_whole_days or length.unit in MONTHS_IN:
        return {"every": length}
    return {"step": length}


_UNIT = value("unit") | token("second").result("second") | token("day_or_date").result("day")
_AND_A_HALF = (maybe("and") >> maybe("a") >> token("half")).result(_HALF).optional(0)
_WHOLE = (value("number", "decimal") | token("a").result(1)).map(Fraction) << maybe("counter")
_AMOUNT = alt(
    maybe("a") >> token("half").result(_HALF) << maybe("a", "counter"),
    (_WHOLE.optional(1) << token("quarter") << maybe("of") << maybe("a")).map(
        lambda count: Fraction(count, 4)
    ),
    seq(_WHOLE, _AND_A_HALF).map(sum),
)
_ONE_UNIT = seq(_AMOUNT, _UNIT, _AND_A_HALF << not_before(maybe("a") >> _UNIT)).combine(
    lambda count, name, half: _length(count + half, name)
)
# The minutes in "1h30" have no unit.
_HOURS_AND_MINUTES = seq(
    value("number") << unit("hour"),
    token("number", where=lambda found: found.joined and len(found.text) == 2) << not_before(_UNIT),
).combine(lambda hours, minutes: _length(hours * 60 + minutes.value, "minute"))

SOME_UNITS = _ONE_UNIT.sep_by(maybe("comma") >> maybe("and"), min=1)
LENGTH = only_if(SOME_UNITS, _fit_together).map(_total)
_LONGER = _HOURS_AND_MINUTES | LENGTH

DELAY = alt(
    clause("delay", token("in", "after") >> _LONGER << maybe("later")),
    clause("delay", _LONGER << token("later")),
    clause("ahead", LENGTH << token("from", "after")),
)

_DAY_NAME = token("weekday", "weekdays", "workdays", "weekend")
# "Every second day of the month" is not taken here, since it may be a date.
_EVERY_NTH = seq(
    token("other").result(2) | only_if(ORDINAL, lambda nth: nth > 1), _UNIT << not_before(token("of"))
)
_AFTER_EVERY = alt(
    _EVERY_NTH.combine(_length),
    token("other").result(_length(2, "week")) << peek(token("weekday", "weekend")),
    number(2, 52).map(lambda count: _length(count, "week")) << peek(token("weekday")),
    token("other").result(_length(2, "day")) << peek(token("part")),
    _LONGER,
    # In "every second Tuesday" and "every second and fourth Tuesday", the word is no unit.
    token("second").result(_length(1, "second")) << not_before(_DAY_NAME | token("and", "comma", "unit")),
    maybe("counter") >> value("unit").map(lambda name: _length(1, name)),
)
# The number in "every 15 on weekdays" lacks its unit, and is no hour.
_NUMBER_WITHOUT_UNIT = token("number") << not_before(
    token("nth_after", "meridiem", "oclock", "month", "month_mark", "date_mark", "of")
)
_COUNT = clause("count", token("once").result(1) | number(1, 1440) << token("times"))

REPEATS = alt(
    (token("every") >> _AFTER_EVERY << maybe("every_after")).map(_every),
    (_LONGER << token("every_after")).map(_every),
    clause("quarterly", (token("every") >> maybe("counter") >> token("quarter")).result(True)),
    clause("gap", token("every_gap") >> _LONGER),
    clause("bi", value("bi")),
    together(_COUNT, (token("a") >> _UNIT).map(lambda name: _every(_length(1, name)))),
    together(LENGTH.map(_every), _COUNT),  # as in 하루 두 번, "a day, twice"
    clause("count", number(1, 1440) << token("times")),
    clause("on_the_clock", token("on_the_clock").result(True)),
    clause("repeats", token("every").result(True) << maybe("counter") << not_before(_NUMBER_WITHOUT_UNIT)),
    clause("repeats", token("every_after").result(True)),
)
# "Day at 9am" means every day, as "weekday at 9am" means every weekday.
BARE_DAY = token("unit", where=lambda found: found.text.lower() == "day").result(_every(_length(1, "day")))
