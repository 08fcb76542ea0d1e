"""Times of day on chosen days, as far as words can say them."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Calendar:
    """A day is chosen if it passes all the fields that are not empty."""

    times: tuple[int, ...]  # minutes after midnight, in order
    # Whether the times were said as steps, such as "every 2 hours", and not as a list. In cron that decides what
    # happens when the clocks change.
    in_steps: bool = False

    weekdays: tuple[int, ...] = ()  # Sunday is 0
    nth_weekdays: tuple[tuple[int, int], ...] = ()  # (weekday, which one of the month); the last is -1
    nth_workday: int = 0  # which of the month's days from Monday to Friday
    dates: tuple[int, ...] = ()  # days of the month; the last is -1
    months: tuple[int, ...] = ()

    every: int = 1  # only every Nth `unit` counts
    unit: str = "day"
    first_day: date | None = None
    last_day: date | None = None

    except_days: tuple[str, ...] = ()  # "12-25" for every year, or "2027-12-25"
    workdays: str | None = None  # a region
    except_holidays: str | None = None  # a region
