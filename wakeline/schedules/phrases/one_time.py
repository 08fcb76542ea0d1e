"""Makes the one moment of a phrase that does not repeat."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.moments import after, in_zone
from wakeline.schedules.phrases.phrase import SECONDS_IN, Length, Phrase
from wakeline.schedules.phrases.single_day import DAY_CLAUSES, day_text, moved, named_day
from wakeline.schedules.phrases.times_of_day import (
    HALF_A_DAY,
    TimeOfDay,
    doubt_half_of_day,
    no_time_of_day,
    times_of_day,
)
from wakeline.schedules.readings import OnceOrRepeating, Unclear, pasteable
from wakeline.schedules.spelling import MINUTES_A_DAY, clock_text

_DAY = timedelta(days=1)
# Before this hour, many people have not gone to bed yet, and so still count the day before as today.
_END_OF_THE_NIGHT = 4


def one_moment(phrase: Phrase, zone: ZoneInfo, now: datetime, warnings: list[str]) -> datetime:
    """The moment, which may be in the past if the phrase says so. `now` is in `zone`."""
    if phrase.length:
        raise OnceOrRepeating(
            f"{quoted(phrase.text)} could mean once or again and again",
            f"in {phrase.text}",
            f"every {phrase.text}",
        )
    if phrase.delay and not phrase.has("clocks", "part"):
        phrase.refuse_all_but(["delay", "zone"], "Give either a wait or a day.")
        return _after_wait(phrase, phrase.delay, zone, now)
    day_clauses = ["delay"] if phrase.delay else ["ahead", *DAY_CLAUSES]
    phrase.refuse_all_but(
        [*day_clauses, "clocks", "part", "zone"], "Remove it, or say how the schedule repeats."
    )
    if not phrase.clocks:
        return _day_alone(phrase, zone, now, warnings)
    if len(phrase.clocks) > 1:
        raise BadInput(
            f"{quoted(phrase.text)} has several times, and does not say that it repeats",
            "Give one time, or add 'every day'.",
        )
    (time_of_day,) = times_of_day(phrase, warnings)
    if not phrase.has(*day_clauses):
        return _next_time(phrase, time_of_day, zone, now, warnings)
    return _on_named_day(phrase, time_of_day, zone, now, warnings)


def _at(day: date, time_of_day: TimeOfDay, zone: ZoneInfo, later_by: int = 0) -> datetime:
    since_midnight = timedelta(minutes=time_of_day.minutes + later_by, seconds=time_of_day.clock.second)
    return in_zone(datetime.combine(day, time()) + since_midnight, zone)


def _is_ahead(moment: datetime, now: datetime) -> bool:
    return moment.timestamp() > now.timestamp()


def _after_wait(phrase: Phrase, wait: Length, zone: ZoneInfo, now: datetime) -> datetime:
    """Months and years keep the time on the clock. Shorter units are elapsed time."""
    if wait.unit in SECONDS_IN:
        return after(now, parse_duration(float(wait.count * SECONDS_IN[wait.unit])), zone)
    return in_zone(datetime.combine(moved(phrase, now.date(), wait), now.time()), zone)


def _day_alone(phrase: Phrase, zone: ZoneInfo, now: datetime, warnings: list[str]) -> datetime:
    """A date in the form 2027-07-03 is its midnight. Any other day needs a time."""
    if phrase.has(*DAY_CLAUSES):
        day = named_day(phrase, now.date(), now.date())
        if phrase.words <= {"date", "at", "on", "once"}:
            with_time = pasteable(f"{phrase.text} 09:00")
            warnings.append(f"A date alone means 00:00. For another time, write it like {with_time}.")
            return in_zone(datetime.combine(day, time()), zone)
    raise no_time_of_day(phrase)


def _next_time(
    phrase: Phrase, time_of_day: TimeOfDay, zone: ZoneInfo, now: datetime, warnings: list[str]
) -> datetime:
    """With no day, it is the next time that the clock shows it."""
    clock = time_of_day.clock
    if phrase.is_english and not phrase.words & {"at", "once"}:
        if clock.style == "with_h":
            raise Unclear(
                f"{quoted(phrase.text)} could be a wait or a time", f"in {phrase.text}", f"at {phrase.text}"
            )
        raise OnceOrRepeating(
            f"{quoted(phrase.text)} could mean once or every day",
            f"at {phrase.text}",
            f"every day at {phrase.text}",
        )

    def next_one(later_by: int) -> datetime:
        moments = (_at(now.date() + days * _DAY, time_of_day, zone, later_by) for days in (-1, 0, 1, 2))
        return next(moment for moment in moments if _is_ahead(moment, now))

    moment = next_one(0)
    if time_of_day.is_open and not warnings and _is_ahead(moment, next_one(HALF_A_DAY)):
        doubt_half_of_day(phrase, time_of_day, warnings)
    return moment


def _on_named_day(
    phrase: Phrase, time_of_day: TimeOfDay, zone: ZoneInfo, now: datetime, warnings: list[str]
) -> datetime:
    today = now.date()
    _refuse_bare_weekday(phrase)
    if phrase.delay:
        day = moved(phrase, today, phrase.delay)
    else:
        earliest = today if _is_ahead(_at(today, time_of_day, zone), now) else today + _DAY
        day = named_day(phrase, today, earliest)
    if phrase.ahead:
        day = moved(phrase, day, phrase.ahead)
    if phrase.day == 0 and not phrase.ahead:
        return _today(phrase, time_of_day, zone, now)

    def spelt_out(other: date, minutes: int = time_of_day.minutes) -> str:
        return f"{day_text(other)} at {clock_text(minutes)} {phrase.zone}".strip()

    is_midnight = time_of_day.clock.style == "midnight" and time_of_day.minutes == 0
    if time_of_day.minutes >= MINUTES_A_DAY + 60 or (is_midnight and not phrase.is_english):
        raise Unclear(
            f"{quoted(phrase.text)} could be on either of two days", spelt_out(day), spelt_out(day + _DAY)
        )
    if is_midnight:
        warnings.append(
            f"Midnight is the start of that day. For its end, write {pasteable(spelt_out(day + _DAY))}."
        )
    elif other := _other_likely_day(phrase, day, now):
        warnings.append(
            f"That is {day:%A}, {day_text(day)}. If you meant {day_text(other)}, write {pasteable(spelt_out(other))}."
        )
    return _at(day, time_of_day, zone)


def _today(phrase: Phrase, time_of_day: TimeOfDay, zone: ZoneInfo, now: datetime) -> datetime:
    today = now.date()
    if time_of_day.minutes == 0 and (time_of_day.clock.style == "midnight"):
        return _at(today + _DAY, time_of_day, zone)
    last_night = _at(today - _DAY, time_of_day, zone)
    if _is_ahead(last_night, now):
        return last_night  # "tonight at 2", said after midnight
    moment = _at(today, time_of_day, zone)
    if time_of_day.is_open and not _is_ahead(moment, now):
        later = phrase.instead(time_of_day.clock.span, clock_text(time_of_day.minutes + HALF_A_DAY))
        if _is_ahead(_at(today, time_of_day, zone, HALF_A_DAY), now):
            raise Unclear(f"{clock_text(time_of_day.minutes)} has passed today", later)
    return moment


def _refuse_bare_weekday(phrase: Phrase) -> None:
    """Other schedulers read "monday 9am" as every Monday."""
    other_clauses = [clause for clause in DAY_CLAUSES if clause != "weekdays"]
    if (
        phrase.is_english
        and not phrase.has("delay", "ahead", *other_clauses)
        and not phrase.words & {"on", "once"}
    ):
        start, _ = phrase.spans["weekdays"]
        raise OnceOrRepeating(
            f"{quoted(phrase.text)} could mean once or every week",
            *(phrase.instead((start, start), word) for word in ("on", "every")),
        )


def _other_likely_day(phrase: Phrase, day: date, now: datetime) -> date | None:
    """Another day that people often mean by these words."""
    today = now.date()
    if phrase.ahead:
        return None
    if phrase.which == "next" and day.isocalendar()[:2] == today.isocalendar()[:2]:
        return day + 7 * _DAY
    if phrase.day == 1 and not phrase.zone and now.hour < _END_OF_THE_NIGHT:
        return today
    return None
