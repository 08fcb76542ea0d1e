"""Works out the times of day in a phrase, and above all which half of the day each is in.

A time is a number of minutes after midnight. It is 1,440 or more if it falls after the named day's end, as "1 at night"
does.
"""

from dataclasses import dataclass, replace

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.phrases.phrase import Clock, Phrase, Window
from wakeline.schedules.readings import Unclear, pasteable
from wakeline.schedules.spelling import MINUTES_A_DAY, clock_text, joined

HALF_A_DAY = 720
# The hours that each part of the day may have.
_HOURS_OF = {
    "dawn": range(7),
    "morning": range(1, 12),
    "midday": range(11, 15),
    "daytime": range(7, 19),
    "afternoon": range(12, 19),
    "evening": range(16, 25),
    "night": range(17, 28),
    "am": range(12),
    "pm": range(12, 24),
}
# A time to offer when a phrase has only a part of the day.
_USUAL_TIME = {"midday": "12:00", "daytime": "14:00", "afternoon": "15:00", "pm": "15:00", "evening": "19:00"}
_USUAL_TIME |= {"night": "21:00", "dawn": "05:00"}
# People who say an hour up to this one, with no am or pm, mostly mean the afternoon.
_LAST_DOUBTFUL_HOUR = 6


@dataclass(frozen=True)
class TimeOfDay:
    minutes: int
    clock: Clock
    is_open: bool  # nothing said which half of the day it is in, so it was read on the 24-hour clock


def times_of_day(phrase: Phrase, warnings: list[str]) -> list[TimeOfDay]:
    """The phrase's list of times."""
    clocks = phrase.clocks
    times = [_time(phrase, clock) for clock in clocks]
    for number in range(1, len(times)):
        times[number] = _with_earlier_half(phrase, times[number - 1], times[number])
    says_pm_last = clocks[-1].meridiem == "pm" or clocks[-1].part in ("afternoon", "evening", "night")
    for time in times[:-1]:
        if time.is_open and says_pm_last and (phrase.is_english or time.clock.hour <= _LAST_DOUBTFUL_HOUR):
            raise _either_half(phrase, time)
    for time in times:
        if time.is_open and time.clock.hour <= _LAST_DOUBTFUL_HOUR:
            doubt_half_of_day(phrase, time, warnings)
    return times


def doubt_half_of_day(phrase: Phrase, time: TimeOfDay, warnings: list[str]) -> None:
    """For a time that may well be meant twelve hours later.

    Digits are on the 24-hour clock, so they get a warning. "Five" and "5 o'clock" are not, so they are refused.
    """
    if time.clock.style != "digits" or not phrase.is_english:
        raise _either_half(phrase, time)
    later = clock_text(time.minutes + HALF_A_DAY)
    warnings.append(
        f"{quoted(_typed(phrase, time.clock))} is read as {clock_text(time.minutes)}. "
        f"For {later}, write {pasteable(phrase.instead(time.clock.span, later))}."
    )


def window_ends(phrase: Phrase, window: Window, warnings: list[str]) -> tuple[int, int]:
    """A window's first and last minute. The last is 1,440 or more if the window goes past midnight."""
    first, last = (_time(phrase, clock) for clock in window)
    start, end = first.minutes % MINUTES_A_DAY, last.minutes % MINUTES_A_DAY
    if first.is_open and not last.is_open and start + HALF_A_DAY < end and last.clock.hour <= 12:
        start += HALF_A_DAY  # "1 to 5pm"
    elif first.is_open and last.is_open and first.clock.hour <= _LAST_DOUBTFUL_HOUR and end < start + 6 * 60:
        span = (first.clock.span[0], last.clock.span[1])
        raise Unclear(
            f"{quoted(phrase.text)} leaves am or pm open",
            *(phrase.instead(span, _span_text(start + shift, end + shift)) for shift in (0, HALF_A_DAY)),
        )
    if last.is_open and end <= start < end + HALF_A_DAY:
        end += HALF_A_DAY  # "9 to 5"
        if first.is_open:
            overnight = phrase.instead(
                (first.clock.span[0], last.clock.span[1]), _span_text(start + HALF_A_DAY, end + HALF_A_DAY)
            )
            warnings.append(
                f"The window is read as {_span_text(start, end)}. For the night, write {pasteable(overnight)}."
            )
    if end == start:
        raise BadInput(
            f"The window in {quoted(phrase.text)} ends when it starts", "Write it like 'from 9am to 5pm'."
        )
    return start, end if end > start else end + MINUTES_A_DAY


def no_time_of_day(phrase: Phrase) -> Unclear:
    """The error for a phrase that names days, but no time on them."""
    usual = _USUAL_TIME.get(phrase.part, "09:00")
    if phrase.every and phrase.every.unit == "day" and 2 <= phrase.count <= 12:
        step = HALF_A_DAY // (phrase.count - 1) // 15 * 15
        usual = joined([clock_text(8 * 60 + number * step) for number in range(phrase.count)])
    return Unclear(f"{quoted(phrase.text)} has no time of day", f"{phrase.text} at {usual}")


def _span_text(start: int, end: int) -> str:
    return f"{clock_text(start)} to {clock_text(end)}"


def _typed(phrase: Phrase, clock: Clock) -> str:
    start, end = clock.span
    return phrase.text[start:end]


def _either_half(phrase: Phrase, time: TimeOfDay) -> Unclear:
    halves = (clock_text(time.minutes), clock_text(time.minutes + HALF_A_DAY))
    is_alone = phrase.spans.keys() <= {"clocks", "zone"} and "at" not in phrase.words
    at = "at " if is_alone else ""
    return Unclear(
        f"{quoted(phrase.text)} leaves am or pm open",
        *(phrase.instead(time.clock.span, at + half) for half in halves),
    )


def _with_earlier_half(phrase: Phrase, earlier: TimeOfDay, time: TimeOfDay) -> TimeOfDay:
    """In Chinese and Korean, the part of the day before one time also holds for the next, as in 下午2点和4点."""
    if phrase.is_english or not time.is_open or earlier.is_open:
        return time
    later = [minutes for minutes in (time.minutes, time.minutes + HALF_A_DAY) if minutes > earlier.minutes]
    if not later:
        return time
    return replace(time, minutes=later[0], is_open=False)


def _time(phrase: Phrase, clock: Clock) -> TimeOfDay:
    hours = _possible_hours(phrase, clock)
    parts = [part for part in (clock.part, phrase.part) if part]
    for part in parts:
        fitting = [hour for hour in hours if hour in _HOURS_OF[part]]
        if not fitting:
            raise BadInput(
                f"{quoted(_typed(phrase, clock))} does not fit the part of the day in {quoted(phrase.text)}",
                "Give the time on the 24-hour clock, as in 17:00, and leave out the part of the day.",
            )
        hours = [fitting[0], fitting[0] + 24]
    is_open = (
        not parts and not clock.meridiem and clock.style in ("digits", "spoken") and 1 <= clock.hour <= 11
    )
    minutes = hours[0] * 60 + clock.minute - clock.early_by
    if minutes < 0:  # "ten to 12am"
        minutes += MINUTES_A_DAY
    return TimeOfDay(minutes, clock, is_open)


def _possible_hours(phrase: Phrase, clock: Clock) -> list[int]:
    """The hours that the clock could mean. The first is its meaning if no part of the day is given."""
    hour = clock.hour
    highest = 12 if clock.meridiem else 24
    # 오후 15시 and 오전 0시 say the half of the day twice, which is usual in Korean.
    if not phrase.is_english and clock.meridiem and hour in _HOURS_OF[clock.meridiem] and hour != 12:
        hour, highest = hour % 12 or 12, 12
    too_low = clock.meridiem and hour == 0
    if hour > highest or too_low or max(clock.minute, clock.second) > 59 or (hour == 24 and clock.minute):
        raise BadInput(
            f"{quoted(_typed(phrase, clock))} is not a time of day", "Write it like 08:30, 17:00 or 9:30pm."
        )
    if clock.meridiem:
        hour = hour % 12 + (12 if clock.meridiem == "pm" else 0)
    elif hour == 12 and clock.style != "exact":
        return [12, 0, 24]
    elif 1 <= hour <= 11:
        return [hour, hour + 12, hour + 24]
    return [hour, hour + 24]
