"""Tells whether a token, or two in a row, look like a piece of a time."""

import re
from collections.abc import Sequence

from wakeline.common.errors import suggestion
from wakeline.schedules.messages.edges import is_start_of_a_word
from wakeline.schedules.phrases.tokens import Token
from wakeline.schedules.spelling import MONTHS, WEEKDAYS
from wakeline.schedules.zones import cities


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Kinds of token that choose a day, even alone.
DAYS = word_set("day weekday weekdays workdays weekend date short_date month_end")
# Kinds of token that are a piece of a time, even alone.
_TIMES = DAYS | word_set(
    "every every_gap every_after bi holidays vague later except_after to_after clock meridiem meridiem_before oclock "
    "noon midnight part on_the_hour zone either_zone offset"
)
# One of `_COUNTS` and then one of `COUNTED` are a piece of a time, as in "next week" or "3 July".
_COUNTS = word_set("number decimal clock ordinal second half quarter a next this shift once")
COUNTED = word_set("unit second month month_mark date_mark day_or_date nth_after times past half")
# What joins the pieces of a time: kinds of token, and English words that the grammar does not know.
_LINKS = word_set(
    "at on in of the and or from to for after between past comma dash except until starting slash from_after short_of "
    "nth_before colon"
)
_LINKING_WORDS = word_set("by before only also then again since within over")

_LONG_MONTHS = [name for name in MONTHS if len(name) > 5]
_OFTEN_MISSPELT = (
    *WEEKDAYS,
    *_LONG_MONTHS,
    *word_set("tomorrow tonight weekdays everyday morning afternoon evening"),
)
# Many everyday words are close to these, so only their own letters in another order count as a typo.
_OFTEN_SCRAMBLED = word_set("every each daily weekly monthly today other next except")
_ZONE_NAME = re.compile(
    r"[A-Z]{1,3}[SDZ]T\b|[A-Z][a-z]+ (?:time\b|/)|(?i:(?:their|his|her|your) time|nyc|sf|uk)\b"
)


def is_a_time(token: Token, following: Sequence[Token]) -> bool:
    if is_start_of_a_word(token, following) and following[0].kind == "unknown":
        return False
    return token.kind in _TIMES or bool(misspelt(token))


def is_a_pair(token: Token, following: Sequence[Token]) -> bool:
    """Whether the token and the next one are a piece of a time together."""
    if not following:
        return False
    second = following[0]
    if token.kind == "month":
        return second.kind in ("number", "ordinal")
    if misspelt(token):
        return second.kind in ("number", "ordinal", "unit")
    if token.kind not in _COUNTS:
        return False
    if second.kind == "counter":
        return is_a_pair(token, following[1:])
    if token.kind in ("a", "once") and second.kind in ("second", "month", "half"):
        return False
    return second.kind in COUNTED or second.kind in _TIMES or (token.kind == "once" and second.kind == "a")


def is_a_link(token: Token) -> bool:
    return token.kind in _LINKS or token.text.lower() in _LINKING_WORDS


def is_a_time_after(links: Sequence[Token], token: Token) -> bool:
    """Whether it is a word that is a time only after a word such as "at" or "in": "at 5", "in May" or "in Tokyo"."""
    words = [link for link in links if link.kind not in ("comma", "dash", "colon") and link.text.isascii()]
    if not words:
        return False
    if token.kind in ("number", "decimal"):
        return token.text.isascii()
    if token.kind == "month":
        return words[-1].kind not in ("to", "the")
    is_a_place = token.text.lower() in cities() or (len(token.text) == 2 and token.text.isupper())
    return words[-1].kind == "in" and is_a_place


def starts_like_a_zone(text: Sequence[Token]) -> bool:
    """Whether the text starts like the name of a zone that is not known: "NZST", "Spanish time" or "Tokyo"."""
    words = " ".join(token.text for token in text[:2])
    return bool(_ZONE_NAME.match(words)) or text[0].text.lower() in cities()


def misspelt(token: Token) -> str:
    """A question that offers the word of a time which this one nearly is. Empty if there is none."""
    if token.kind != "unknown" or len(token.text) < 4:
        return ""
    same_letters = [word for word in _OFTEN_SCRAMBLED if sorted(word) == sorted(token.text.lower())]
    return suggestion(token.text, same_letters, cutoff=0) or suggestion(
        token.text, _OFTEN_MISSPELT, cutoff=0.8
    )
