"""What comes of reading a schedule's text: one reading with its warnings, or an error that offers several."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.models import Schedule
from wakeline.schedules.spelling import MAX_LENGTH, joined

EXAMPLES = "Write it like 'every 2h', 'in 30m', 'July 3 at 9am', 'weekdays at 08:30' or '5 9 * * 1-5'."


@dataclass(frozen=True)
class Reading:
    schedule: Schedule
    zone: ZoneInfo | None = None  # the zone that the text names
    warnings: tuple[str, ...] = ()  # about words that are legal, but may not be meant


class Unclear(BadInput):
    """The text does not settle the schedule. Each of `choices` is a text that does, and can be pasted."""

    def __init__(self, cause: str, *choices: str) -> None:
        super().__init__(cause, f"Write {joined([pasteable(choice) for choice in choices], 'or')}.")
        self.choices = choices


class OnceOrRepeating(Unclear):
    """The text could mean one time or many. The first choice is the one time, which is what a reminder takes."""


class NotUnderstood(BadInput):
    """The text is no schedule, or only a part of it is."""


def pasteable(text: str) -> str:
    """The text in quotes, and never shortened."""
    return quoted(text, limit=2 * MAX_LENGTH)
