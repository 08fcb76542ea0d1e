"""Decides about the word at the edge of a time, which may as well belong to the text.

In "at 5pm second coat of paint", "at 5pm second" is a time too: 17:00 on the 2nd. These rules keep such a word out of
the time. `leftovers.py` then looks at it as a part of the text, and has the user asked if it is still in doubt.
"""

import math
from collections.abc import Sequence

from wakeline.schedules.phrases.phrase import SECONDS_IN
from wakeline.schedules.phrases.tokens import Token

_HALF_OF_DAY = {"meridiem", "meridiem_before", "part", "noon", "later"}
_ENDS_OF_A_CLOCK = {"meridiem", "clock", "oclock", "noon"}
_DATE_MARKS = {"date_mark", "day_or_date", "month_mark"}
# Words of a time that are everyday words too. They end a time only after one of `_BEFORE_A_DAY`.
_EVERYDAY_WORDS = ("sun", "day", "ct", "mt")
_BEFORE_A_DAY = {
    "on",
    "every",
    "other",
    "and",
    "to",
    "dash",
    "slash",
    "except",
    "next",
    "this",
    "a",
    "weekday",
}
_BEFORE_A_DAY |= {"number", "ordinal", "second", "nth_after"}
# A time at the end of a message starts with one of these words only if it needs it. In "log in tomorrow" it does not.
_MAY_FOLLOW = {
    "in": {"number", "decimal", "a", "half", "quarter", "the", "month"},
    "on": {"the", "number", "date", "short_date", "month", "weekday", "weekdays", "workdays", "weekend"},
    "month": {"number", "ordinal", "the"},
    "the": {"number", "ordinal", "second", "unit", "day", "month_end", "weekend"},
    "of": set(),
    "comma": set(),
    "zone": set(),
}


def may_end_a_time(time: Sequence[Token], rest: Sequence[Token]) -> bool:
    """Whether a message may be cut after these tokens."""
    *before, last = time
    if not rest:
        return last.text.isascii() or last.kind != "part" or not _has_an_hour(before)
    if _splits_a_word(last, rest):
        return False
    if not before:
        return True
    if last.text.isascii() and before[-1].text.isascii():
        return _may_end_in_english(before, last)
    return _may_end_in_chinese_or_korean(before, last, rest)


def may_start_a_time(text: Sequence[Token], time: Sequence[Token]) -> bool:
    """Whether a message may be cut before these tokens."""
    first, *rest = time
    following = rest[0].kind if rest else ""
    if _splits_a_word(text[-1], time):
        return False
    if not first.text.isascii():
        return not (_is_hangul(first.text) and first.joined)
    if first.kind in _MAY_FOLLOW:
        return following in _MAY_FOLLOW[first.kind]
    if first.kind == "number":
        # In "call room 12 tomorrow", the number is no hour.
        return following not in (
            "",
            "at",
            "on",
            "comma",
            "day",
            "weekday",
            "weekdays",
            "every",
            "next",
            "this",
        )
    return first.text.lower() not in _EVERYDAY_WORDS or following == "after"


def is_start_of_a_word(token: Token, following: Sequence[Token]) -> bool:
    """Whether it is one Chinese or Korean sign that may start another word, as 晚 (night) does in 晚饭 (dinner)."""
    is_one_sign = len(token.text) == 1 and not token.text.isascii()
    return is_one_sign and bool(following) and following[0].joined and following[0].start == token.end


def says_half_of_day(time: Sequence[Token]) -> bool:
    """Whether a word such as "morning" would add nothing to this time, and so is the text's."""
    is_a_wait = time[0].kind == "in" and time[-1].kind == "unit"
    return is_a_wait or any(token.kind in _HALF_OF_DAY for token in time)


def _splits_a_word(last: Token, rest: Sequence[Token]) -> bool:
    first = rest[0]
    if last.end > first.start:
        return True  # they are two tokens of one word
    if not (first.joined and last.text.isascii() and first.text.isascii()):
        return False
    if first.kind in ("comma", "colon"):
        # A sign ends the time, unless a digit follows it at once, as in 9:5.
        return len(rest) > 1 and rest[1].joined and rest[1].text[0].isdigit()
    return last.kind != "comma"


def _may_end_in_english(before: Sequence[Token], last: Token) -> bool:
    kinds = [token.kind for token in before]
    if before[-1].end > last.start:
        # It is one word of several tokens, such as "tonight". In "every Friday at 5pm weekly review", it is the text's.
        return not (kinds[-1] == "every" and "every" in kinds[:-1] and last.value != "hour")
    if last.text.lower() in _EVERYDAY_WORDS:
        return kinds[-1] in _BEFORE_A_DAY
    match last.kind:
        case "part":  # not in "at 9am morning walk"
            return kinds[-1] in ("the", "at", "every", "this", "day", "weekday") or not says_half_of_day(
                before
            )
        case "second":  # in "every second", and not in "at 5pm second coat"
            return kinds[-1] in ("every", "number", "a")
        case "ordinal":  # in "on March first", and not in "at 5pm first aid"
            return "month" in kinds[-2:]
        case "nth_after":  # in "on the 3rd", and not in "at 5pm 3rd floor"
            return not {"month", "on", "every", "and", "except"}.isdisjoint(kinds[-3:])
        case "month":  # in "3 May" and "in May", and not in "at 5 may be late"
            return kinds[-1] not in {*_ENDS_OF_A_CLOCK, "unit", "weekday"} and kinds[-2:] != ["at", "number"]
        case "unit":  # in "in 1 hour 10 min", and not in "in 7 minutes 24 hour fitness"
            return before[-1].joined or not _follows_smaller_unit(before, last)
        case "number":  # in "in 1h30", and not in "in 2 days 3 pills"
            return last.joined or kinds[-2:] != ["number", "unit"]
    return True


def _follows_smaller_unit(before: Sequence[Token], unit: Token) -> bool:
    if [token.kind for token in before[-2:]] != ["unit", "number"]:
        return False
    return SECONDS_IN.get(str(before[-2].value), math.inf) < SECONDS_IN.get(str(unit.value), math.inf)


def _may_end_in_chinese_or_korean(before: Sequence[Token], last: Token, rest: Sequence[Token]) -> bool:
    """In these languages the day and the part of the day stand before the hour, so after it they are the text's."""
    if _has_an_hour(before) and last.kind in {"part", "weekday", *_DATE_MARKS}:
        return False
    if last.kind == "number" and rest[0].joined:
        # Minutes without 分 are common only in Chinese, and for round numbers. 11点十一假期 is not at 11:11.
        is_round = int(last.value) % 5 == 0 or before[-1].value == 0
        return is_round and rest[0].kind == "unknown" and not _is_hangul(rest[0].text[0])
    return not (is_start_of_a_word(last, rest) and not last.joined)


def _has_an_hour(tokens: Sequence[Token]) -> bool:
    return any(token.kind in _ENDS_OF_A_CLOCK for token in tokens)


def _is_hangul(text: str) -> bool:
    """Whether it is one Korean syllable."""
    return len(text) == 1 and "가" <= text <= "힣"
