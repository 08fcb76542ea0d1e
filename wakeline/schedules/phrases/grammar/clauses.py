"""Puts the clauses together, and reads a whole text into a `Phrase`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from parsy import alt, eof, forward_declaration, peek, seq

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.phrases.grammar import clocks, days, lengths
from wakeline.schedules.phrases.grammar.terms import AND, TO, clause, maybe, not_before, spanned, token, value
from wakeline.schedules.phrases.phrase import Phrase, Span
from wakeline.schedules.phrases.tokens import Token, tokenize

Clauses = list[tuple[dict[str, Any], Span]]


def _offset_zone(text: str) -> str:
    """The IANA name for an offset such as UTC+8. Those names have the opposite sign, and exist for whole hours."""
    match = re.fullmatch(r"[a-z]+ ?([+-][0-9]{1,2})(?::?00)?", text)
    if not match:
        return text
    return f"Etc/GMT{-int(match[1]):+}"


_ZONE = alt(
    clause("zone", value("zone") | value("offset").map(_offset_zone)),
    clause("either_zone", value("either_zone")),
)

_HOLIDAYS = clause("holidays", token("holidays") >> days.REGION.optional(""))
_EXCEPTED_DAYS = spanned(
    token("on", "in", "of", "the").many()
    >> (_HOLIDAYS | days.WEEKDAYS | days.CALENDAR_DATE | days.DATES | days.MONTHS)
    << days.OF_THE_MONTH.optional()
    << maybe("every_after")
).times(1)
_EXCEPTED_TIMES = spanned(clocks.WINDOWS | clocks.CLOCKS).times(1)
_EXCEPTIONS = clause(
    "exceptions",
    alt(
        token("except") >> _EXCEPTED_DAYS.sep_by(AND | token("or"), min=1) << maybe("except_after"),
        token("except") >> _EXCEPTED_TIMES.times(1) << maybe("except_after"),
        _EXCEPTED_DAYS.sep_by(token("and"), min=1) << token("except_after"),
        spanned(clocks.WINDOWS).times(1).times(1) << token("except_after"),
    ),
)

_DAY = spanned(days.ONE_DAY).at_least(1)
_BOUNDS = alt(
    clause("starting", token("starting", "from") >> maybe("on") >> _DAY << maybe("from_after")),
    clause("starting", _DAY << token("from_after")),
    clause("until", token("until", "to") >> maybe("on") >> _DAY << maybe("to_after")),
    clause("until", _DAY << token("to_after")),
    clause("lasting", token("for") >> (maybe("the") >> token("next")).optional() >> lengths.LENGTH),
)

_CLOCKS_AFTER_AT = peek(token("at")) >> clocks.CLOCKS
_WEEKDAY_RANGE = maybe("from") >> peek(seq(token("weekday"), TO, token("weekday", "number"))) >> days.WEEKDAYS

# Each clause, and the kinds of token of which it needs one. Trying only the clauses that a text can have makes reading
# several times faster. The first that matches is taken, so one that starts like another must stand before it.
_CLAUSES = (
    (_ZONE, "zone offset either_zone"),
    (_EXCEPTIONS, "except except_after"),
    (lengths.DELAY, "in after later from"),
    (lengths.REPEATS, "every every_after every_gap bi times once on_the_clock"),
    (_CLOCKS_AFTER_AT, "at"),
    (days.WORKDAYS, "workdays"),
    (clocks.MINUTES, "on_the_hour colon past unit"),
    (days.NTH_DAYS, "ordinal second nth_after nth_before"),
    (_WEEKDAY_RANGE, "from from_after to until"),
    (_BOUNDS, "starting from from_after until to to_after for"),
    (days.WEEKDAYS, "weekday weekdays workdays weekend"),
    (days.RELATIVE_DAY, "day this next shift"),
    (days.CALENDAR_DATE, "date short_date month month_mark"),
    (days.OF_THE_MONTH, "of in"),
    (days.DATES, "ordinal second nth_after nth_before date_mark day_or_date month_end the on of"),
    (days.MONTHS, "month month_mark"),
    (clocks.WINDOWS, "between to until dash from_after"),
    (clocks.CLOCKS, "number decimal clock noon midnight past to"),
    (clocks.PART_OF_DAY, "part meridiem_before"),
    (lengths.BARE_DAY, "unit"),
)
# These words may stand before a clause. They mean something only where the clause itself takes them.
_JOINING_WORD = token("at", "on", "in", "of", "the", "comma", "once")
_LENGTH_ALONE = spanned(clause("length", lengths.LENGTH)).times(1) << eof


def parse_phrase(text: str, tokens: Sequence[Token]) -> tuple[Phrase, Sequence[Token]]:
    """The clauses that the text starts with, and the tokens that are left over."""
    kinds = frozenset(found.kind for found in tokens)
    one_clause = alt(*(parser for parser, needs in _CLAUSES if not kinds.isdisjoint(needs.split())))
    joined_clause = forward_declaration()
    joined_clause.become(not_before(eof) >> (spanned(one_clause) | _JOINING_WORD >> joined_clause))
    clauses, left_over = (_LENGTH_ALONE | joined_clause.many() << token("comma").many()).parse_partial(tokens)
    return replace(_phrase(text, clauses), words=kinds), left_over


def is_bare_length(text: str) -> bool:
    """Whether the text is only a length, such as "20m" or "half an hour"."""
    return bool((lengths.SOME_UNITS << eof)(tokenize(text), 0).status)


def _phrase(text: str, clauses: Clauses) -> Phrase:
    fields: dict[str, Any] = {}
    spans: dict[str, Span] = {}
    for found, span in clauses:
        for name, item in found.items():
            if name in spans and name != "repeats":
                first, second = (quoted(text[start:end]) for start, end in (spans[name], span))
                raise BadInput(
                    f"{quoted(text)} has both {first} and {second}",
                    "Keep one of them, or make a job for each.",
                )
            fields[name], spans[name] = item, span
    for name in ("starting", "until"):
        if name in fields:
            fields[name] = _phrase(text, fields[name])
    if "exceptions" in fields:
        fields["exceptions"] = tuple(_phrase(text, exception) for exception in fields["exceptions"])
    return Phrase(text, spans, **fields)
