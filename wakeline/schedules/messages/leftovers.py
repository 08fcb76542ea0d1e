"""Looks for pieces of a time in the text that a cut leaves. If there are any, the cut may be in the wrong place."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from wakeline.common.errors import suggestion
from wakeline.schedules.messages.cuts import Cut, tokens_of
from wakeline.schedules.messages.edges import is_start_of_a_word, says_half_of_day
from wakeline.schedules.phrases.tokens import Token
from wakeline.schedules.spelling import MONTHS, WEEKDAYS
from wakeline.schedules.zones import cities

# Kinds of token that choose a day, even alone.
_DAYS = {"day", "weekday", "weekdays", "workdays", "weekend", "date", "short_date", "month_end"}
# Kinds of token that are a piece of a time, even alone.
_TIMES = _DAYS | {
    "every",
    "every_gap",
    "every_after",
    "bi",
    "holidays",
    "vague",
    "later",
    "except_after",
    "to_after",
}
_TIMES |= {"clock", "meridiem", "meridiem_before", "oclock", "noon", "midnight", "part", "on_the_hour"}
_TIMES |= {"zone", "either_zone", "offset"}
# Two of these in a row are a piece of a time, as in "next week" or "3 July".
_COUNTS = {
    "number",
    "decimal",
    "ordinal",
    "second",
    "half",
    "quarter",
    "a",
    "next",
    "this",
    "shift",
    "month",
    "once",
}
_COUNTED = {
    "unit",
    "second",
    "month",
    "month_mark",
    "date_mark",
    "day_or_date",
    "nth_after",
    "times",
    "past",
    "half",
}
_LINKS = {
    "at",
    "on",
    "in",
    "of",
    "the",
    "and",
    "or",
    "from",
    "to",
    "for",
    "after",
    "between",
    "past",
    "comma",
    "dash",
}
_LINKS |= {"except", "until", "starting", "slash", "from_after", "short_of", "nth_before", "colon"}
_OTHER_LINKS = {"by", "before", "only", "also", "then", "again", "since", "within", "over"}
# A text that ends with one of these is cut off: "book a table for" tomorrow.
_NEEDS_MORE = {"for", "by", "before", "after", "since", "until", "till", "from", "to", "of", "or"}
_NEEDS_MORE |= {
    "except",
    "not",
    "and",
    "next",
    "this",
    "last",
    "other",
    "past",
    "half",
    "at",
    "starting",
    "within",
    "the",
    "*",
}
_OFTEN_MISSPELT = (
    *WEEKDAYS,
    *(name for name in MONTHS if len(name) > 5),
    "tomorrow",
    "tonight",
    "weekdays",
    "everyday",
)
_OFTEN_MISSPELT += ("morning", "afternoon", "evening", "except")
_LIMITS = ("except", "excluding", "until", "till", "til", "during", "starting", "除了")
_ZONE_NAME = re.compile(r"[A-Z]{1,3}[SDZ]T\b|[A-Z][a-z]+ (?:time\b|/)")
_IN_A_DATE = {"month", "month_mark", "date_mark", "day_or_date", "nth_after", "next", "shift"}
_MAX_SHOWN = 4  # tokens


def time_left_over(cut: Cut) -> str:
    """The piece of the text that looks like a time. Empty if there is none, or if quotes mark where the time ends."""
    if re.fullmatch(r'[,:]? ?(?:to )?["“].*["”]', cut.text, re.DOTALL) or cut.when.startswith(("'", '"')):
        return ""
    time, text = tokens_of(cut.when), tokens_of(cut.text)
    if not text or not time:
        return ""
    found = _at_the_start(time, text, cut) or _at_the_end(time, text, cut) or _day_in_the_middle(time, text)
    if not found:
        return ""
    return cut.text[found[0].start : found[-1].end]


def _at_the_start(time: Sequence[Token], text: Sequence[Token], cut: Cut) -> Sequence[Token]:
    if cut.time_is_first and cut.text.startswith(": "):
        return ()  # "at 9am: daily standup"
    if cut.time_is_first and _continues(time, text):
        return text[:2]
    rest = list(dropwhile(_is_link, text))
    links = text[: len(text) - len(rest)]
    if any(link.text.lower() in _LIMITS for link in links):
        return text[:_MAX_SHOWN]
    if cut.time_is_first and links and _needs_what_follows(time, links[0]):
        return text[:_MAX_SHOWN]
    if cut.time_is_first and _is_like_a_zone(text):
        return text[:1]
    if not rest:
        return ()
    first, *following = rest
    if first.kind == "part" and not links and _kind(following) == "unknown":
        # In "at 9am morning walk" the word changes nothing. In 7点晚饭, "dinner at 7", it does.
        is_harmless = says_half_of_day(time) or (first.value == "morning" and not first.text.isascii())
        return () if is_harmless else [first]
    if _is_pair(first, following):
        return text[: len(links) + 2]
    if _is_a_time(first, following) or _is_linked_time(links, first):
        return text[: len(links) + 1]
    return ()


def _needs_what_follows(time: Sequence[Token], link: Token) -> bool:
    """Whether the link ties the time to a day that is not known, as in "at 5pm on my birthday" or "2 days before"."""
    if link.kind == "on":
        return not _names_a_day(time)
    is_bare_length = time[-1].kind == "unit" and time[0].kind not in ("in", "every")
    return is_bare_length and link.text.lower() in ("before", "after")


def _is_like_a_zone(text: Sequence[Token]) -> bool:
    """Whether the text starts like the name of a zone that is not known: "NZST", "Spanish time" or "Tokyo"."""
    words = " ".join(token.text for token in text[:2])
    return bool(_ZONE_NAME.match(words)) or text[0].text.lower() in cities()


def _names_a_day(time: Sequence[Token]) -> bool:
    """Whether the time says more than an hour. A word that is not known stands in a cron expression or a rule."""
    return any(token.kind in {*_DAYS, *_COUNTED, "every", "unknown"} - {"half", "past"} for token in time)


def _continues(time: Sequence[Token], text: Sequence[Token]) -> bool:
    """Whether the text's first word may go with the time's last, as in "at 9" and "30", or "0 0 9 * *" and "*"."""
    last, first = time[-1], text[0]
    if any(token.text == "*" for token in time):
        return first.text in ("*", "?") or (first.kind == "number" and _kind(text[1:]) != "unknown")
    if first.kind == "number" and last.kind == "oclock" and int(first.value) >= 10:
        return True
    if first.kind in ("number", "decimal") and first.text.isascii():
        if not first.text[0].isdigit() and int(first.value) < 10:
            return False  # "at 4 one apple"
        return last.kind in ("number", "oclock") or last.value in ("hour", "day", "week")
    if last.kind == "half":
        return first.kind in ("unit", "counter")
    if last.kind == "number" and first.text.isascii():
        return first.kind in _COUNTED or first.text.lower() in (
            "m",
            "a",
            "p",
            "o",
            "ma",
            "mp",
            "om",
            "pn",
            "an",
        )
    return (
        last.kind == "number"
        and not first.text.isascii()
        and not last.text.isascii()
        and first.kind != "unknown"
    )


def _at_the_end(time: Sequence[Token], text: Sequence[Token], cut: Cut) -> Sequence[Token]:
    words = list(text)
    while words and words[-1].text in ".,!?。":
        words.pop()
    if words and not cut.time_is_first and _is_cut_off(words[-1], time[0]):
        return words[-2:]
    while words and words[-1].kind in ("at", "on", "in", "sharp", "from_after"):
        words.pop()
    if not words:
        return ()
    last, before = words[-1], words[-2:-1]
    if before and _is_pair(before[0], [last]):
        return words[-2:]
    is_end_of_a_word = len(last.text) == 1 and not last.text.isascii() and last.joined
    if not is_end_of_a_word and _is_a_time(last, []):
        return [last]
    # "A table for 4" and "page 2 of 3" end with no time.
    links = [token for token in before if _is_link(token) and token.kind not in ("for", "of", "and")]
    return words[-2:] if _is_linked_time(links, last) else ()


def _is_cut_off(last: Token, first_of_time: Token) -> bool:
    """Whether the text's last word may go with the first word of the time that follows it."""
    if last.text.lower() in _NEEDS_MORE:
        return True
    if last.kind in ("ordinal", "second", "nth_after", "shift") or (
        last.kind == "number" and not last.text.isascii()
    ):
        return first_of_time.kind in ("number", "month", "weekday", "shift", "unit")
    return last.kind == "number" and first_of_time.kind in ("number", "month", "unit")


def _day_in_the_middle(time: Sequence[Token], text: Sequence[Token]) -> Sequence[Token]:
    """If the time names no day, a day anywhere in the text is likely to be its day."""
    if _names_a_day(time):
        return ()
    for number, token in enumerate(text):
        pair = text[number : number + 2]
        is_a_day = (
            token.kind in (*_DAYS, "every")
            and len(token.text) > 1
            and token.text.lower() not in ("sun", "sat")
        )
        if is_a_day or (token.kind == "vague" and not token.text.isascii()) or _is_misspelt(token):
            return [token]
        if _is_pair(token, pair[1:]) and any(each.kind in _IN_A_DATE for each in pair):
            return pair
    return ()


def _kind(tokens: Sequence[Token]) -> str:
    return tokens[0].kind if tokens else ""


def _is_link(token: Token) -> bool:
    return token.kind in _LINKS or token.text.lower() in _OTHER_LINKS


def _is_a_time(token: Token, following: Sequence[Token]) -> bool:
    if is_start_of_a_word(token, following) and _kind(following) == "unknown":
        return False
    return token.kind in _TIMES or _is_misspelt(token)


def _is_misspelt(token: Token) -> bool:
    is_long_word = token.kind == "unknown" and len(token.text) > 3
    return is_long_word and bool(suggestion(token.text, _OFTEN_MISSPELT, cutoff=0.8))


def _is_pair(token: Token, following: Sequence[Token]) -> bool:
    """Whether the token and the next one are a piece of a time together."""
    if not following:
        return False
    second = following[0]
    if token.kind == "month" or _is_misspelt(token):
        return second.kind in ("number", "ordinal")
    if token.kind not in {*_COUNTS, "clock"}:
        return False
    if second.kind == "counter":
        return _is_pair(token, following[1:])
    if token.kind in ("a", "once") and second.kind in ("second", "month", "half"):
        return False
    return second.kind in _COUNTED or second.kind in _TIMES or (token.kind == "once" and second.kind == "a")


def _is_linked_time(links: Sequence[Token], token: Token) -> bool:
    """Whether it is a word that is a time only after a word such as "at" or "in": "at 5", "in May" or "in Tokyo"."""
    linking = [link for link in links if link.kind not in ("comma", "dash", "colon") and link.text.isascii()]
    if not linking:
        return False
    if token.kind in ("number", "decimal"):
        return token.text.isascii()
    if token.kind == "month":
        return linking[-1].kind != "to" and linking[-1].kind != "the"
    is_place = token.text.lower() in cities() or (len(token.text) == 2 and token.text.isupper())
    return linking[-1].kind == "in" and is_place
