"""Reads one field of a cron expression, as Debian's cron does.

croniter is not used for this, because it takes `9-9` for every hour, and accepts forms that Debian refuses.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.schedules.spelling import MONTH_NUMBERS, WEEKDAY_NUMBERS

_TERM = re.compile(r"(?:\*|(?P<first>[0-9a-z]+)(?:-(?P<last>[0-9a-z]+))?)(?:/(?P<step>[0-9]+))?")


@dataclass(frozen=True)
class CronField:
    name: str
    low: int
    high: int
    names: Mapping[str, int] = field(default_factory=dict)
    extra_help: str = ""  # for errors: what it takes beside the numbers from `low` to `high`

    def values(self, term: str) -> range:
        """The numbers that one item of the field's list stands for."""
        match = _TERM.fullmatch(term)
        if term == "?":
            raise self.refusal(term, "Write * in place of ?.")
        if not match:
            raise self.refusal(term)
        step = int(match["step"] or 1)
        if step == 0:
            raise self.refusal(term, "A step is 1 or more.")
        if not match["first"]:
            return range(self.low, self.high + 1, step)
        first = self.number(match["first"])
        if not match["last"]:
            if match["step"]:
                raise self.refusal(term, f"A step needs a range: write {first}-{self.high}/{step}.")
            return range(first, first + 1)
        last = self.number(match["last"])
        # Sunday is both 0 and 7, so FRI-SUN runs forwards.
        if self is WEEKDAY and last == 0 and first > 0:
            last = 7
        if first > last:
            raise self.refusal(term, f"A range runs upwards: write {first}-{self.high},{self.low}-{last}.")
        return range(first, last + 1, step)

    def number(self, word: str) -> int:
        number = self.names.get(word)
        if re.fullmatch("[0-9]+", word):
            number = int(word)
        if number is None or not self.low <= number <= self.high:
            raise self.refusal(word, suggestion(word, self.names))
        return number

    def refusal(self, term: str, fix: str = "") -> BadInput:
        what = quoted(term) if term else "an empty item"
        return BadInput(
            f"The {self.name} field cannot take {what}",
            fix or f"It takes {self.low} to {self.high}{self.extra_help}, with *, lists, ranges and steps.",
        )


MINUTE = CronField("minute", 0, 59)
HOUR = CronField("hour", 0, 23)
DATE = CronField("day-of-month", 1, 31, extra_help=" or L for the last day")
MONTH = CronField("month", 1, 12, MONTH_NUMBERS, " or JAN to DEC")
WEEKDAY = CronField("day-of-week", 0, 7, WEEKDAY_NUMBERS, ", SUN to SAT, or 1#2 for the second Monday")
