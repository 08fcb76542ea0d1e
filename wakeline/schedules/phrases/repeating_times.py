"""Works out the times of day of a phrase that repeats: from a list, or from steps and windows."""

from dataclasses import replace

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.phrases.phrase import SECONDS_IN, Phrase
from wakeline.schedules.phrases.times_of_day import no_time_of_day, times_of_day, window_ends
from wakeline.schedules.readings import Unclear
from wakeline.schedules.spelling import MINUTES_A_DAY

_WHOLE_DAY = (0, MINUTES_A_DAY - 1)


def with_times(phrase: Phrase, calendar: Calendar, warnings: list[str]) -> Calendar:
    in_steps = phrase.has("step", "minutes")
    times = _steps(phrase, warnings) if in_steps else _listed_times(phrase, calendar, warnings)
    if max(times) >= MINUTES_A_DAY and calendar != Calendar(times=()):
        raise BadInput(
            f"{quoted(phrase.text)} goes past midnight, so it is not clear which days are meant",
            "Keep within one day, as in 'Saturdays at 01:00' or 'from 18:00 to 23:59'.",
        )
    times = {time % MINUTES_A_DAY for time in times}
    for exception in phrase.exceptions:
        times -= _excepted_times(exception, warnings)
    if not times:
        raise BadInput(f"{quoted(phrase.text)} leaves no time of day", "Remove an exception.")
    return replace(calendar, times=tuple(sorted(times)), in_steps=in_steps)


def _listed_times(phrase: Phrase, calendar: Calendar, warnings: list[str]) -> set[int]:
    if phrase.windows:
        raise Unclear(
            f"{quoted(phrase.text)} does not say how often in that time", f"every hour {phrase.text}"
        )
    if not phrase.clocks:
        raise no_time_of_day(phrase)
    if any(clock.second for clock in phrase.clocks):
        raise BadInput("A recurring time of day cannot have seconds", "Give hours and minutes, as in 08:30.")
    times = times_of_day(phrase, warnings)
    if len(calendar.weekdays) == 1 and any(
        time.clock.style == "midnight" and not time.minutes for time in times
    ):
        warnings.append("Midnight is the start of that day. For its end, name the day after it, at 00:00.")
    return {time.minutes for time in times}


def _steps(phrase: Phrase, warnings: list[str]) -> set[int]:
    """Steps count from the start of each window, which includes its end. With no window they count from midnight."""
    step = _step_minutes(phrase)
    if phrase.clocks or (phrase.part and not phrase.windows):
        raise BadInput(
            f"{quoted(phrase.text)} mixes an interval with a time of day",
            "Give the interval a window, as in 'every 2 hours from 9am to 5pm', or list the times.",
        )
    windows = [window_ends(phrase, window, warnings) for window in phrase.windows]
    if not windows and MINUTES_A_DAY % step:
        raise BadInput(
            f"The steps of {quoted(phrase.text)} do not fit into a day evenly",
            "Say where they start and end, as in 'from 08:00 to 20:00'.",
        )
    if phrase.minutes and step % 60:
        raise BadInput(
            f"{quoted(phrase.text)} has minutes past the hour, but no whole hours", "Keep one of them."
        )
    times: set[int] = set()
    for start, end in windows or [_WHOLE_DAY]:
        if phrase.minutes:
            hours = range(start - start % 60, end + 1, step)
            times |= {
                hour + minute for hour in hours for minute in phrase.minutes if start <= hour + minute <= end
            }
        else:
            times |= set(range(start, end + 1, step))
    if not times:
        raise BadInput(f"{quoted(phrase.text)} leaves no time of day", "Make the window longer.")
    return times


def _step_minutes(phrase: Phrase) -> int:
    if not phrase.step:
        raise Unclear(f"{quoted(phrase.text)} does not say in which hours", f"every hour {phrase.text}")
    minutes = phrase.step.count * SECONDS_IN[phrase.step.unit] / 60
    if minutes.denominator != 1 or not 1 <= minutes <= MINUTES_A_DAY:
        raise BadInput(
            f"In {quoted(phrase.text)}, the steps must be whole minutes, and at most a day",
            "For another interval, give it alone, and limit the job with `active_hours`.",
        )
    return int(minutes)


def _excepted_times(exception: Phrase, warnings: list[str]) -> set[int]:
    times: set[int] = set()
    if exception.clocks:
        times = {time.minutes for time in times_of_day(exception, warnings)}
    for window in exception.windows:
        start, end = window_ends(exception, window, warnings)
        times |= set(range(start, end + 1))
    return {time % MINUTES_A_DAY for time in times}
