"""Times of day, such as "half past seven in the evening", and the clauses that have them: lists and windows."""

import re
from dataclasses import replace

from parsy import Parser, alt, peek, seq

from wakeline.schedules.phrases.grammar.terms import (
    AND,
    TO,
    clause,
    listed,
    maybe,
    not_before,
    number,
    spanned,
    token,
    unit,
    value,
)
from wakeline.schedules.phrases.phrase import Clock, Span
from wakeline.schedules.phrases.tokens import Token


def _from_digits(found: Token) -> Clock:
    """Reads 9, 9:30, 9.30, 9:30:15 and 0930."""
    numbers = re.split("[:.]", found.text)
    if len(numbers[0]) > 2:
        numbers = [found.text[:-2], found.text[-2:]]
    hour, minute, second = [*map(int, numbers), 0, 0][:3]
    return Clock(hour, minute, second, style="exact" if found.text.startswith("0") else "digits")


def _spoken(hour: int, minute: int = 0, second: int = 0, early_by: int = 0) -> Clock:
    return Clock(hour, minute, second, early_by, style="spoken")


def _is_digits(found: Token, *lengths: int) -> bool:
    return found.text.isascii() and found.text.isdigit() and len(found.text) in lengths


def _is_english_word(found: Token) -> bool:
    return found.text.isascii() and not found.text.isdigit()


def _is_not_english(found: Token) -> bool:
    return not found.text.isascii()


def _with_half_of_day(before: dict[str, str], clock: Clock, meridiem: str, part: str) -> Clock:
    said = {"meridiem": meridiem, "part": part} | before
    return replace(clock, meridiem=said["meridiem"], part=said["part"])


def _placed(clock: Clock, span: Span) -> Clock:
    return replace(clock, span=span)


_MERIDIEM = value("meridiem") | token("a", where=lambda found: found.joined).result("am")
# After these, a number counts something else than hours.
_COUNTS_SOMETHING = token(
    "unit", "second", "counter", "measure", "nth_after", "month_mark", "date_mark", "day_or_date", "times"
)
MAKES_A_CLOCK = _MERIDIEM | token("oclock") | token("unit", where=lambda found: found.text == "h")

_HOUR = number(0, 99)
_MINUTES_IN_WORDS = token("oh") >> number(1, 9) | value(
    "number", where=lambda found: _is_english_word(found) and int(found.value) >= 10
)
_HOUR_IN_WORDS = value("number", where=_is_english_word)
_NOON = (number(12, 12).optional() >> token("noon")).result(Clock(12, style="exact"))
_MIDNIGHT = (number(12, 12).optional() >> token("midnight")).result(Clock(0, style="midnight"))
_IN_DIGITS = token("clock") | token("decimal", where=lambda found: bool(re.fullmatch(r"..?\...", found.text)))
_COMPACT = token("number", where=lambda found: _is_digits(found, 3, 4))
_SHORT = token("number", where=lambda found: _is_digits(found, 1, 2))
_TWO_DIGITS = token("number", where=lambda found: _is_digits(found, 2))

# "Quarter past five" and "ten to five".
_QUARTER = (maybe("a") >> token("quarter")).result(15)
_SOME_MINUTES = number(1, 59) << unit("minute")
_NAMED_HOUR = (
    _NOON
    | token("midnight").result(Clock(24, style="exact"))
    | _HOUR.map(_spoken) << not_before(_COUNTS_SOMETHING) << maybe("oclock")
)
_PAST = seq(
    (_QUARTER | token("half").result(30) | _SOME_MINUTES | number(1, 59)) << token("past"), _NAMED_HOUR
).combine(lambda minutes, clock: replace(clock, minute=minutes))
_TO = seq((_QUARTER | _SOME_MINUTES) << token("to"), _NAMED_HOUR)
# Without "at", "10 to 5" is a window.
_TO_AFTER_AT = seq(
    token("number", where=lambda found: found.value in (5, 10, 20, 25)) << token("to"), _NAMED_HOUR
)

# Chinese and Korean put the minutes after the word for "o'clock", as in 9点半 and 9시 30분.
_QUARTERS = (number(1, 3) << token("quarter")).map(lambda count: count * 15)
_MINUTE_MARK = token("unit", where=lambda found: found.text in ("分", "분"))  # 分钟 is only a length
_EAST_ASIAN_MINUTES = number(0, 0).optional() >> number(0, 99) << _MINUTE_MARK | _QUARTERS
_MINUTES_AFTER_OCLOCK = alt(
    token("half").result(30) << not_before(token("unit", "counter")),
    maybe("after") >> _EAST_ASIAN_MINUTES,
    number(0, 0) >> number(1, 9),
    # A lone 一 or 三 after the hour is the start of another word.
    (_TWO_DIGITS.map(lambda found: found.value) | number(10, 59))
    << not_before(_COUNTS_SOMETHING | token("oclock", "month")),
)
_FULL_HOUR = _HOUR << token("oclock")
_WITH_OCLOCK = alt(
    seq(hour=_FULL_HOUR, early_by=token("short_of") >> _EAST_ASIAN_MINUTES).combine_dict(_spoken),
    seq(early_by=token("short_of") >> _EAST_ASIAN_MINUTES, hour=_FULL_HOUR).combine_dict(_spoken),
    seq(hour=_FULL_HOUR, early_by=_SOME_MINUTES << token("short_of_after")).combine_dict(_spoken),
    seq(_FULL_HOUR, _MINUTES_AFTER_OCLOCK.optional(0), (number(0, 59) << unit("second")).optional(0)).combine(
        _spoken
    ),
)
_WITH_H = seq(
    _SHORT << token("unit", where=lambda found: found.text.lower() == "h"),
    (token("number", where=lambda found: found.joined and _is_digits(found, 2)) << maybe("unit")).optional(),
).combine(lambda hour, minute: Clock(hour.value, minute.value if minute else 0, style="with_h"))

_CLEAR = alt(
    _PAST,
    _TO.combine(lambda minutes, clock: replace(clock, early_by=minutes)),
    _WITH_OCLOCK,
    _WITH_H,
    _NOON,
    _MIDNIGHT,
    token("clock").map(_from_digits) << (unit("hour") | token("oclock")).optional(),
    _IN_DIGITS.map(_from_digits) << not_before(_COUNTS_SOMETHING),
    seq(_SHORT, _TWO_DIGITS << peek(_MERIDIEM)).combine(lambda hour, minute: Clock(hour.value, minute.value)),
    (_SHORT | _COMPACT).map(_from_digits) << peek(_MERIDIEM),
    token("number", where=lambda found: _is_digits(found, 4) and found.text[0] == "0").map(_from_digits),
    seq(_HOUR_IN_WORDS, _MINUTES_IN_WORDS).combine(_spoken),
)
_BARE = (_SHORT.map(_from_digits) | _HOUR_IN_WORDS.map(_spoken)) << not_before(
    _COUNTS_SOMETHING | token("past")
)
_ONLY_AFTER_AT = alt(
    _TO_AFTER_AT.combine(lambda minutes, clock: replace(clock, early_by=minutes.value)),
    _COMPACT.map(_from_digits) << unit("hour").optional(),
)

_PART_BEFORE = alt(
    clause("part", value("part")),
    # 中午 alone is noon, and before an hour it is the time around noon. 午夜 is likewise midnight or night.
    clause("part", token("noon", where=_is_not_english).result("midday")) << peek(token("number", "clock")),
    clause("part", token("midnight", where=_is_not_english).result("night"))
    << peek(token("number", "clock")),
    clause("meridiem", value("meridiem_before")),
)
_FIRST_OF_A_CLOCK = (
    *("number", "decimal", "clock", "noon", "midnight"),
    *("part", "meridiem_before", "half", "quarter", "a", "short_of"),
)
_PART_AFTER = (token("in") >> maybe("the") | token("at")) >> value("part")


def _clock(core: Parser) -> Parser:
    """A time of day around one of the forms above, with the words that say which half of the day it is in."""
    whole = seq(_PART_BEFORE.optional({}), core, _MERIDIEM.optional(""), _PART_AFTER.optional(""))
    clock = spanned(whole.combine(_with_half_of_day)).combine(_placed) << maybe("sharp", "on_the_hour")
    return peek(token(*_FIRST_OF_A_CLOCK)) >> clock


_CLEAR_CLOCK = _clock(_CLEAR)
_CLOCK = _clock(_CLEAR | _BARE << not_before(maybe("of") >> token("month")))
_CLOCK_AFTER_AT = token("at") >> _clock(_ONLY_AFTER_AT | _CLEAR | _BARE)
_NEXT_CLOCK = AND >> (_CLOCK_AFTER_AT | _CLOCK) | _CLEAR_CLOCK
CLOCKS = clause(
    "clocks", seq(_CLOCK_AFTER_AT | _CLOCK, _NEXT_CLOCK.many()).combine(lambda first, more: (first, *more))
)

_WINDOW = alt(
    seq(token("between") >> _CLOCK, (token("and") | TO) >> _CLOCK),
    seq(maybe("from", "starting") >> _CLOCK, TO >> _CLOCK << token("to_after").many()),
)
WINDOWS = clause("windows", listed(_WINDOW.map(lambda ends: [tuple(ends)]), AND))

_MINUTE = number(0, 59)
_PAST_THE_HOUR = alt(
    token("on_the_hour").result([0]) << not_before(_CLOCK),
    unit("minute") >> _MINUTE.sep_by(AND, min=1),
    (token("colon") >> _MINUTE).sep_by(AND, min=1),
    (_QUARTER | token("half").result(30) | _MINUTE << unit("minute").optional()).sep_by(AND, min=1)
    << token("past")
    << not_before(_NAMED_HOUR)
    << (token("the") >> unit("hour")).optional(),
    # As in 매시 30분 and 每小时的第15分钟. In English, "30 minutes" is a length.
    (
        maybe("nth_before")
        >> _MINUTE
        << token("unit", where=lambda found: found.value == "minute" and not found.text.isascii())
    ).sep_by(AND, min=1),
)
MINUTES = clause("minutes", _PAST_THE_HOUR.map(tuple))
PART_OF_DAY = clause("part", value("part") | value("meridiem_before"))
