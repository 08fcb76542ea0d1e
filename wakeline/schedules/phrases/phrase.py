"""What a phrase says, clause by clause. The grammar fills these classes in, and makes no sense of them yet."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from wakeline.common.errors import BadInput, quoted

Span = tuple[int, int]  # where a part of the text starts and ends

SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
MONTHS_IN = {"month": 1, "year": 12}
_CHINESE_OR_KOREAN = re.compile("[一-鿿가-힣]")


@dataclass(frozen=True)
class Length:
    """So many of a unit. A length of several units, such as 1h30m, is counted in the smallest."""

    count: Fraction
    unit: str

    @property
    def is_whole_days(self) -> bool:
        return self.unit in ("day", "week", "month", "year") and self.count.denominator == 1


@dataclass(frozen=True)
class Clock:
    """A time of day as it was said. `times_of_day.py` works out which half of the day is meant."""

    hour: int
    minute: int = 0
    second: int = 0
    early_by: int = 0  # the minutes in "ten to five"
    meridiem: str = ""
    part: str = ""  # of the day, such as "evening"
    # `digits` is "5" or "5:30", and `spoken` is "five" or "5 o'clock". The others can only mean one half of the day:
    # `exact` is "05:00" or "noon", and `with_h` is "5h30", which looks like a length too.
    style: Literal["digits", "spoken", "exact", "with_h", "midnight"] = "digits"
    span: Span = (0, 0)


Window = tuple[Clock, Clock]


@dataclass(frozen=True)
class Phrase:
    """Each field but the first three is a clause."""

    text: str
    spans: dict[str, Span]  # has an entry for each clause that the text has
    words: frozenset[str] = frozenset()  # the kinds of its tokens

    zone: str = ""
    either_zone: str = ""  # an abbreviation's zones, with | between them

    repeats: bool = False  # "every" stands before a day, or the day is a plural
    every: Length | None = None  # days, weeks, months or years
    step: Length | None = None  # "every" with a shorter length
    gap: Length | None = None  # 每隔, whose days may or may not include the day of the run
    bi: str = ""  # the unit of "biweekly"
    quarterly: bool = False
    count: int = 0  # the 2 in "twice a day"
    on_the_clock: bool = False
    minutes: tuple[int, ...] = ()  # past each hour

    length: Length | None = None  # alone, with no "in" or "every"
    delay: Length | None = None  # "in 2 days"
    ahead: Length | None = None  # the week in "a week from Friday"

    day: int | None = None  # days after today
    period: tuple[str, int] | None = None  # a unit, and how many of them after this one
    which: str = ""  # "next" or "this", before a weekday
    weekdays: tuple[int, ...] = ()  # Sunday is 0
    weekend: bool = False
    workdays: str = ""  # a region, as it was typed
    nth_weekdays: tuple[tuple[int, int], ...] = ()  # (weekday, which one of the month); the last is -1
    nth_workday: int = 0
    dates: tuple[int, ...] = ()  # days of the month; the last is -1
    of_the_month: bool = False
    months: tuple[int, ...] = ()
    year: int = 0
    short_date: str = ""  # such as 03/07/2027, where the day and the month may stand either way round

    clocks: tuple[Clock, ...] = ()
    part: str = ""  # of the day
    windows: tuple[Window, ...] = ()

    holidays: str = ""  # in an exception: a region as it was typed, if it names one
    exceptions: tuple["Phrase", ...] = ()
    starting: "Phrase | None" = None
    until: "Phrase | None" = None
    lasting: Length | None = None  # "for 5 days"

    @property
    def is_english(self) -> bool:
        return _CHINESE_OR_KOREAN.search(self.text) is None

    def has(self, *clauses: str) -> bool:
        """Whether it has any of these clauses."""
        return any(clause in self.spans for clause in clauses)

    def instead(self, span: Span, words: str) -> str:
        """The text with other words in one place. It is what an error or a warning offers to paste."""
        start, end = span
        return " ".join(f"{self.text[:start]} {words} {self.text[end:]}".split()).replace(" ,", ",")

    def refuse_all_but(self, used: Collection[str], fix: str) -> None:
        """Raises BadInput for the first clause that is not among the used ones, so that none is ignored."""
        for clause, (start, end) in self.spans.items():
            if clause not in used:
                raise BadInput(
                    f"{quoted(self.text[start:end])} does not fit with the rest of {quoted(self.text)}", fix
                )
