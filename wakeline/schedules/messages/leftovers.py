"""Looks for pieces of a time in the text that a cut leaves. If there are any, the cut may be in the wrong place."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from wakeline.schedules.messages import clues
from wakeline.schedules.messages.clues import word_set
from wakeline.schedules.messages.cuts import Cut, tokens_of
from wakeline.schedules.messages.edges import says_half_of_day
from wakeline.schedules.phrases.tokens import Token

# A text that ends with one of these is cut off: "book a table for" tomorrow. The last four are typos.
_NEEDS_MORE = word_set(
    "for by before after since until till from to of or except not and next this last other past half at starting "
    "within the * ever evry very ech"
)
# A text that starts with one of these limits the time, whatever follows.
_LIMITS = word_set("except excluding skip skipping until till til during starting 除了")
_BROKEN_AM_OR_PM = re.compile(r"[ap]m.|[apom]|m[ap]|[apo]n|om", re.IGNORECASE)
_IN_A_DATE = word_set("month month_mark date_mark day_or_date nth_after next shift")
_EVENING = re.compile(r"\b(?:dinner|supper|bed|drinks|evening|night)\b|晚|睡|저녁|밤", re.IGNORECASE)
_MAX_SHOWN = 4  # tokens


def time_left_over(cut: Cut) -> str:
    """The piece of the text that may belong to the time. Empty if there is none, or if the text is in quotes."""
    if re.fullmatch(r'[,:]? ?(?:to )?["“].*["”]', cut.text, re.DOTALL) or cut.when.startswith(("'", '"')):
        return ""
    time, text = tokens_of(cut.when), tokens_of(cut.text)
    if not text or not time:
        return ""
    if cut.time_is_first:
        found = _after_the_time(time, text)
    else:
        found = _before_the_time(time, text)
    found = found or _at_the_start(time, text) or _at_the_end(text) or _in_the_middle(time, text)
    if found:
        return cut.text[found[0].start : found[-1].end]
    evening = _EVENING.search(cut.text)
    return evening[0] if evening and _may_be_in_the_evening(time) else ""


def _after_the_time(time: Sequence[Token], text: Sequence[Token]) -> Sequence[Token]:
    """The text's first words, if they may go on with the time."""
    first = text[0]
    if _continues(time, text) or clues.starts_like_a_zone(text):
        return text[:2]
    if first.kind == "on" and not _names_a_day(time):
        return text[:_MAX_SHOWN]  # "at 5pm on my birthday"
    is_bare_length = time[-1].kind == "unit" and time[0].kind not in ("in", "every")
    if is_bare_length and first.text.lower() in ("before", "after"):
        return text[:_MAX_SHOWN]  # "2 days before the trip"
    return ()


def _continues(time: Sequence[Token], text: Sequence[Token]) -> bool:
    """Whether the text's first word may go with the time's last, as in "at 9" and "30", or "0 0 9 * *" and "*"."""
    last, first, following = time[-1], text[0], _kind(text[1:])
    if any(token.text == "*" for token in time):
        return first.text in ("*", "?") or (first.kind == "number" and following != "unknown")
    if first.kind == "number":
        is_small_word = not first.text[0].isdigit() and int(first.value) < 10  # "at 4 one apple"
        takes_minutes = last.kind in ("number", "oclock") or last.value in ("hour", "day", "week")
        return takes_minutes and not is_small_word and following != "measure"
    if last.kind in ("number", "half"):
        return first.kind in {*clues.COUNTED, "counter", "decimal"} or bool(
            _BROKEN_AM_OR_PM.fullmatch(first.text)
        )
    return False


def _before_the_time(time: Sequence[Token], text: Sequence[Token]) -> Sequence[Token]:
    """The text's last word, if it may go with the time that follows it."""
    last, first = text[-1], time[0]
    if last.text.lower() in _NEEDS_MORE:
        return [last]
    if last.text in "天日일" and not _names_a_day(time):
        return text[-2:]  # it may be a misspelt day, such as 名天 for 明天
    if last.kind == "number" and last.text.isascii():
        return [last] if first.kind in ("number", "month", "unit") else ()
    if last.kind in ("number", "ordinal", "second", "nth_after", "shift"):
        return text[-2:] if first.kind in ("number", "month", "weekday", "shift", "unit") else ()
    return ()


def _at_the_start(time: Sequence[Token], text: Sequence[Token]) -> Sequence[Token]:
    if text[0].kind == "colon":
        return ()  # "at 9am: daily standup"
    rest = list(dropwhile(clues.is_a_link, text))
    links = text[: len(text) - len(rest)]
    if any(link.text.lower() in _LIMITS for link in links):
        return text[:_MAX_SHOWN]
    if not rest:
        return ()
    first, *following = rest
    if first.kind == "part" and not links and _kind(following) in ("unknown", "") and says_half_of_day(time):
        return ()  # in "at 9am morning walk", the word changes nothing
    if clues.is_a_pair(first, following):
        return text[: len(links) + 2]
    if clues.is_a_time(first, following) or clues.is_a_time_after(links, first):
        return text[: len(links) + 1]
    return ()


def _at_the_end(text: Sequence[Token]) -> Sequence[Token]:
    words = list(text)
    while words and (
        words[-1].text in ",?" or words[-1].kind in ("comma", "at", "on", "in", "sharp", "from_after")
    ):
        words.pop()
    if not words:
        return ()
    last, before = words[-1], words[-2:-1]
    if before and clues.is_a_pair(before[0], [last]):
        return words[-2:]
    is_end_of_a_word = len(last.text) == 1 and not last.text.isascii() and last.joined
    is_a_meal = last.kind == "part" and not last.text.isascii()  # 점심 is both midday and lunch
    if clues.is_a_time(last, []) and not is_end_of_a_word and not is_a_meal:
        return [last]
    # "A table for 4" and "page 2 of 3" end with no time.
    links = [token for token in before if clues.is_a_link(token) and token.kind not in ("for", "of", "and")]
    return words[-2:] if clues.is_a_time_after(links, last) else ()


def _in_the_middle(time: Sequence[Token], text: Sequence[Token]) -> Sequence[Token]:
    """A day anywhere in the text, if the time names none. If the time repeats, days that may be its exceptions."""
    if any(token.kind in ("every", "every_after") for token in time):
        return [token for token in text if token.kind in ("weekend", "holidays")][:1]
    if _names_a_day(time):
        return ()
    for number, token in enumerate(text):
        pair = text[number : number + 2]
        if _is_a_day(token):
            return [token]
        if clues.is_a_pair(token, pair[1:]) and any(each.kind in _IN_A_DATE for each in pair):
            return pair
    return ()


def _is_a_day(token: Token) -> bool:
    if len(token.text) == 1 or token.text.lower() in ("sun", "sat"):
        return False
    is_vague_day = token.kind == "vague" and not token.text.isascii()
    return token.kind in {*clues.DAYS, "every", "feast"} or is_vague_day or bool(clues.misspelt(token))


def _names_a_day(time: Sequence[Token]) -> bool:
    """Whether the time says more than an hour. A word that is not known stands in a cron expression or a rule."""
    kinds = {*clues.DAYS, *clues.COUNTED, "every", "unknown"} - {"half", "past"}
    return any(token.kind in kinds and not (token.value == "minute" and _has_oclock(time)) for token in time)


def _has_oclock(time: Sequence[Token]) -> bool:
    return any(token.kind == "oclock" for token in time)


def _may_be_in_the_evening(time: Sequence[Token]) -> bool:
    """Whether the time ends with an hour from 7 to 11 that has no am or pm. The reader warns only of earlier ones."""
    hours = [token for token in time[-3:] if token.kind in ("number", "clock")]
    if not hours or says_half_of_day(time) or not (time[-1].kind in ("number", "clock") or _has_oclock(time)):
        return False
    hour = hours[0] if _has_oclock(time) else hours[-1]
    return str(hour.value).partition(":")[0] in ("7", "8", "9", "10", "11") and not hour.text.startswith("0")


def _kind(tokens: Sequence[Token]) -> str:
    return tokens[0].kind if tokens else ""
