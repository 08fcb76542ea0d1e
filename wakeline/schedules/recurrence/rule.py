"""Reads one RFC 5545 recurrence rule into its parts, and refuses a part that is wrong or not supported.

dateutil has a reader too, but it lets through values that never match, and ignores parts that do not suit the FREQ.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from wakeline.common.errors import BadInput, quoted, suggestion

FREQUENCIES = ("YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY")
WEEKDAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
EXAMPLE = "Write a rule like FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9;BYMINUTE=0."
YEARS = range(1900, 9000)

# The lowest and highest value of each part that holds numbers. If the lowest is negative, 0 is not allowed.
_LIMITS = {
    "INTERVAL": (1, 100_000),
    "COUNT": (1, 10_000),
    "BYMONTH": (1, 12),
    "BYWEEKNO": (-53, 53),
    "BYYEARDAY": (-366, 366),
    "BYMONTHDAY": (-31, 31),
    "BYHOUR": (0, 23),
    "BYMINUTE": (0, 59),
    "BYSETPOS": (-366, 366),
}
_PARTS = ("FREQ", "UNTIL", "BYDAY", "BYSECOND", "WKST", *_LIMITS)
_ONLY_WITH = {
    "BYWEEKNO": ("YEARLY",),
    "BYYEARDAY": ("YEARLY", "HOURLY", "MINUTELY"),
    "BYMONTHDAY": ("YEARLY", "MONTHLY", "DAILY", "HOURLY", "MINUTELY"),
    "BYSETPOS": ("YEARLY", "MONTHLY", "WEEKLY", "DAILY"),
}


@dataclass(frozen=True)
class Rule:
    """The parts of a rule. One that is not given is empty."""

    frequency: str
    interval: int
    count: int | None
    until: datetime | None
    months: tuple[int, ...]
    week_numbers: tuple[int, ...]
    year_days: tuple[int, ...]
    month_days: tuple[int, ...]
    weekdays: tuple[int, ...]  # Monday is 0
    nth_weekdays: tuple[tuple[int, int], ...]  # (weekday, which one of the month or the year)
    hours: tuple[int, ...]
    minutes: tuple[int, ...]
    positions: tuple[int, ...]
    week_start: int

    @property
    def follows_clock(self) -> bool:
        """Whether it steps by less than a day. It then follows a clock change, like a cron with a star."""
        return self.frequency in ("HOURLY", "MINUTELY")

    @property
    def lacks_day(self) -> bool:
        """Whether it takes its weekday or its date from the start."""
        if self.follows_clock or self.frequency == "DAILY":
            return False
        return not (
            self.weekdays or self.nth_weekdays or self.month_days or self.year_days or self.week_numbers
        )

    @property
    def lacks_hour(self) -> bool:
        """Whether it takes its time of day from the start."""
        return not self.hours and not self.follows_clock

    @property
    def needs_start(self) -> bool:
        return self.interval > 1 or self.count is not None or self.lacks_day or self.lacks_hour


@lru_cache(maxsize=1024)
def read_rule(text: str) -> Rule:
    parts = rule_parts(text)
    frequency = _frequency(parts)
    if "COUNT" in parts and "UNTIL" in parts:
        raise BadInput("A rule cannot have both COUNT and UNTIL", "Keep one of them.")
    if parts.get("BYSECOND", "0") not in ("0", "00"):
        raise BadInput("BYSECOND is not supported, since a rule fires on whole minutes", "Remove it.")
    until = None
    if "UNTIL" in parts:
        until = read_stamp("UNTIL", parts["UNTIL"], time_of_a_date="235959")
    days = _weekdays(parts, frequency)
    return Rule(
        frequency=frequency,
        interval=_number(parts, "INTERVAL") or 1,
        count=_number(parts, "COUNT"),
        until=until,
        months=_numbers(parts, "BYMONTH"),
        week_numbers=_numbers(parts, "BYWEEKNO"),
        year_days=_numbers(parts, "BYYEARDAY"),
        month_days=_numbers(parts, "BYMONTHDAY"),
        weekdays=tuple(weekday for weekday, nth in days if not nth),
        nth_weekdays=tuple((weekday, nth) for weekday, nth in days if nth),
        hours=_numbers(parts, "BYHOUR"),
        minutes=_numbers(parts, "BYMINUTE"),
        positions=_numbers(parts, "BYSETPOS"),
        week_start=_week_start(parts.get("WKST", "MO")),
    )


def rule_parts(text: str) -> dict[str, str]:
    """The rule's values by the names of their parts, in the order in which they are written."""
    parts: dict[str, str] = {}
    for part in text.split(";"):
        name, _, value = part.partition("=")
        if not value:
            raise BadInput(f"{quoted(part)} is not a part of a recurrence rule", EXAMPLE)
        if name not in _PARTS:
            fix = suggestion(name, map(str.lower, _PARTS), cutoff=0.8) or f"A rule takes {', '.join(_PARTS)}."
            raise BadInput(f"The rule part {quoted(name)} is not supported", fix)
        if name in parts:
            raise BadInput(f"{name} is given twice in one rule", "Keep one, and list its values with commas.")
        parts[name] = value
    return parts


def rule_text(parts: dict[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in parts.items())


def read_stamp(name: str, text: str, time_of_a_date: str = "000000") -> datetime:
    """The wall time in `20270303T090000` or `20270303`."""
    if re.fullmatch("[0-9]{8}", text):
        text = f"{text}T{time_of_a_date}"
    if re.fullmatch("[0-9]{8}T[0-9]{6}", text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if moment.year in YEARS:
                return moment
    cause = f"{name} has {quoted(text)}, which is no date in the years {YEARS[0]} to {YEARS[-1]}"
    raise BadInput(cause, "Write it like 20270303T090000.")


def stamp(moment: datetime) -> str:
    return f"{moment:%Y%m%dT%H%M%S}"


def _frequency(parts: dict[str, str]) -> str:
    frequency = parts.get("FREQ")
    if frequency is None:
        raise BadInput("The rule has no FREQ", EXAMPLE)
    if frequency == "SECONDLY":
        cause = "FREQ=SECONDLY is not supported, since a rule fires once a minute at most"
        raise BadInput(cause, "Use an interval, such as `every 30s`.")
    if frequency not in FREQUENCIES:
        raise BadInput(f"FREQ cannot be {quoted(frequency)}", f"Use one of {', '.join(FREQUENCIES)}.")
    for name, allowed in _ONLY_WITH.items():
        if name in parts and frequency not in allowed:
            raise BadInput(
                f"{name} does not go with FREQ={frequency}", f"Use it with {' or '.join(allowed)}."
            )
    return frequency


def _numbers(parts: dict[str, str], name: str) -> tuple[int, ...]:
    if name not in parts:
        return ()
    lowest, highest = _LIMITS[name]
    fix = f"Use whole numbers from {lowest} to {highest}."
    if lowest < 0:
        fix = f"Use 1 to {highest}, or -1 to {lowest} to count from the end."
    numbers = set()
    for item in parts[name].split(","):
        is_in_range = re.fullmatch("[+-]?[0-9]{1,6}", item) and lowest <= int(item) <= highest
        if not is_in_range or (lowest < 0 and int(item) == 0):
            raise BadInput(f"{name} cannot be {quoted(item)}", fix)
        numbers.add(int(item))
    return tuple(sorted(numbers))


def _number(parts: dict[str, str], name: str) -> int | None:
    numbers = _numbers(parts, name)
    if len(numbers) > 1:
        raise BadInput(f"{name} is one number, not {quoted(parts[name])}", "Keep one.")
    return min(numbers, default=None)


def _weekdays(parts: dict[str, str], frequency: str) -> list[tuple[int, int]]:
    """Each item of BYDAY, as its weekday and the number in front of it, or 0."""
    if "BYDAY" not in parts:
        return []
    highest = 5
    if frequency == "YEARLY" and "BYMONTH" not in parts:
        highest = 53
    days = set()
    for item in parts["BYDAY"].split(","):
        number, code = item[:-2], item[-2:]
        if code not in WEEKDAY_CODES or not re.fullmatch("([+-]?[0-9]{1,2})?", number):
            fix = (
                f"Use {', '.join(WEEKDAY_CODES)}, or 2TU for the second Tuesday and -1FR for the last Friday."
            )
            raise BadInput(f"BYDAY cannot be {quoted(item)}", fix)
        if number and (frequency not in ("YEARLY", "MONTHLY") or "BYWEEKNO" in parts):
            fix = (
                "Use FREQ=MONTHLY or FREQ=YEARLY, without BYWEEKNO. For every second week, write INTERVAL=2."
            )
            raise BadInput(
                f"BYDAY={item} counts weekdays in a month or a year, which this rule does not", fix
            )
        if number and not 1 <= abs(int(number)) <= highest:
            raise BadInput(
                f"BYDAY cannot be {quoted(item)}", f"Count from 1 to {highest}, or from -1 to -{highest}."
            )
        days.add((WEEKDAY_CODES.index(code), int(number or 0)))
    return sorted(days)


def _week_start(code: str) -> int:
    if code not in WEEKDAY_CODES:
        raise BadInput(f"WKST cannot be {quoted(code)}", f"Use one of {', '.join(WEEKDAY_CODES)}.")
    return WEEKDAY_CODES.index(code)
