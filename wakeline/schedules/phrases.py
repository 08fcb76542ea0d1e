"""Turns a recurring time in words, such as `weekdays at 08:30`, into a cron expression."""

import re

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.schedules.spelling import CLOCK, WEEKDAY_NUMBERS, WEEKDAYS, read_clock

_AND = r"(?:,? and | ?[,&] ?)"
_CLOCKS = rf"(?P<clocks>{CLOCK}(?:{_AND}{CLOCK})*)"
_FORMS = (
    re.compile(rf"(?P<days>[a-z].*?),? (?:at )?{_CLOCKS}"),
    re.compile(rf"(?:at )?{_CLOCKS},? (?P<days>[a-z].*)"),
)
_MONTHLY = re.compile(
    r"(?:monthly|(?:every|each) month) on (?:the )?(?:(?P<date>[0-9]{1,2})(?:st|nd|rd|th)?|last day)"
)
_LEADING_WORDS = re.compile(r"^(?:(?:weekly|(?:every|each) week) on|every|each|on) ")
_DAY_GROUPS = {
    **dict.fromkeys(("day", "daily", "everyday"), "*"),
    **dict.fromkeys(("weekday", "weekdays", "workday", "workdays"), "1-5"),
    **dict.fromkeys(("weekend", "weekends"), "0,6"),
}
_DAY_NUMBERS = WEEKDAY_NUMBERS | {f"{name}s": number for number, name in enumerate(WEEKDAYS)}


def read_phrase(text: str) -> str | None:
    """The cron expression for a phrase that is tidied and in lower case. None if the text is not such a phrase."""
    for form in _FORMS:
        match = form.fullmatch(text)
        if not match:
            continue
        days, clocks = match["days"], match["clocks"]
        if days in WEEKDAY_NUMBERS:
            raise BadInput(
                f"{quoted(text)} could mean once or every week",
                f"Write 'next {days} at {clocks}' or 'every {days} at {clocks}'.",
            )
        if day_fields := _day_fields(days):
            return f"{_time_fields(clocks)} {day_fields}"
    if _day_fields(text):
        raise BadInput(f"{quoted(text)} has no time of day", f"Add one, as in {quoted(text + ' at 9am')}.")
    return None


def misspelt_word(text: str) -> str:
    """A suggestion for the first word that is close to, but not, a word of a schedule."""
    known = {
        *_DAY_NUMBERS,
        *_DAY_GROUPS,
        "every",
        "each",
        "hourly",
        "weekly",
        "monthly",
        "yearly",
        "today",
        "tomorrow",
    }
    known |= {"noon", "midnight", "next", "once", "month", "week", "hour", "minute", "second"}
    for word in re.findall("[a-z]{4,}", text):
        if word in known or word.removesuffix("s") in known:
            continue
        if hint := suggestion(word, sorted(known)):
            return hint
    return ""


def _day_fields(text: str) -> str | None:
    """Cron's last three fields for words such as `weekdays` or `mon to fri`. None if the words name no days."""
    if monthly := _MONTHLY.fullmatch(text):
        return f"{monthly['date'] or 'L'} * *"
    text = re.sub(r" ?- ?| to | through ", "-", _LEADING_WORDS.sub("", text))
    if text in _DAY_GROUPS:
        return f"* * {_DAY_GROUPS[text]}"
    weekdays: set[int] = set()
    for item in re.split(f"{_AND}|/| ", text):
        ends = item.split("-")
        if len(ends) > 2 or not all(end in _DAY_NUMBERS for end in ends):
            return None
        first, last = _DAY_NUMBERS[ends[0]], _DAY_NUMBERS[ends[-1]]
        weekdays.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return f"* * {','.join(map(str, sorted(weekdays)))}"


def _time_fields(text: str) -> str:
    """Cron's minute and hour fields for times of day such as `9am and 5pm`."""
    clocks = re.split(_AND, text)
    times = {read_clock(clock) for clock in clocks}
    if clocks[-1].rstrip(".").endswith(("pm", "p.m")) and any(re.fullmatch("[0-9:.]+", c) for c in clocks):
        raise BadInput(f"{quoted(text)} leaves am or pm open", "Give each time its own, as in '9am and 5pm'.")
    if any(time.second for time in times):
        raise BadInput("A recurring time of day cannot have seconds", "Give hours and minutes, as in 08:30.")
    minutes, hours = sorted({time.minute for time in times}), sorted({time.hour for time in times})
    if len(minutes) * len(hours) != len(times):
        raise BadInput(
            f"The times {quoted(text)} do not fit in one cron expression",
            "Use the same minutes in each hour, or make one job for each time.",
        )
    return f"{','.join(map(str, minutes))} {','.join(map(str, hours))}"
