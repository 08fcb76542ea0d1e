"""The kinds of schedule, as they are stored in a job: cron, rrule, interval, once, reboot, after and manual."""

from datetime import datetime, timedelta, timezone
from typing import Annotated, ClassVar, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    Field,
    NaiveDatetime,
    model_validator,
)

from wakeline.common.durations import MAX_SECONDS
from wakeline.schedules.base import BaseSchedule
from wakeline.schedules.inbound.models import Inbound
from wakeline.schedules.watch.model import Watch

MAX_RULES = 48
MAX_EARLIER_JOBS = 32


def _storable(moment: datetime) -> datetime:
    """The moment as it will be read back from JSON: with a fixed offset of whole minutes, in whole milliseconds.

    The store counts in milliseconds. A slot with a finer time would still seem to lie ahead after it had fired.
    """
    offset = moment.utcoffset() or timedelta()
    if offset % timedelta(minutes=1):
        offset = timedelta()
    return moment.astimezone(timezone(offset)).replace(microsecond=moment.microsecond // 1000 * 1000)


Instant = Annotated[AwareDatetime, AfterValidator(_storable)]


def seconds_in(minutes: object) -> int:
    """The whole number of seconds in so many minutes; ValueError if there is none."""
    if isinstance(minutes, bool) or not isinstance(minutes, int | float | str):
        raise ValueError("minutes must be a number")
    number = float(minutes) if isinstance(minutes, str) else minutes
    seconds = number * 60
    if not 0.5 < seconds <= MAX_SECONDS or abs(seconds - round(seconds)) > 1e-6:
        raise ValueError("minutes must come to a whole number of seconds, from 1 second to 100 years")
    return round(seconds)


class Cron(BaseSchedule):
    """Wall times that match five cron fields."""

    repeats_by_clock: ClassVar[bool] = True

    kind: Literal["cron"] = "cron"
    expr: str


class Recurrence(BaseSchedule):
    """Wall times that match any of some RFC 5545 recurrence rules, on the days that are not left out."""

    repeats_by_clock: ClassVar[bool] = True

    kind: Literal["rrule"] = "rrule"
    rules: tuple[str, ...] = Field(min_length=1, max_length=MAX_RULES)  # in upper case, without "RRULE:"
    start: NaiveDatetime | None = None  # DTSTART. None if no rule counts from it or takes a value from it.
    except_days: tuple[str, ...] = ()  # "12-25" for every year, or "2027-12-25"
    workdays: str | None = None  # a region, such as "DE-BY". Only its working days count.
    except_holidays: str | None = None  # a region, whose public holidays are left out


class Interval(BaseSchedule):
    """The anchor plus one interval, plus two, and so on, in elapsed time."""

    repeats_by_clock: ClassVar[bool] = True

    kind: Literal["interval"] = "interval"
    anchor: Instant
    seconds: int = Field(ge=1, le=MAX_SECONDS)

    @model_validator(mode="before")
    @classmethod
    def _from_minutes(cls, data: object) -> object:
        if not isinstance(data, dict) or data.get("minutes") is None:
            return data
        if data.get("seconds") is not None:
            raise ValueError("give minutes or seconds, not both")
        return {**data, "seconds": seconds_in(data["minutes"])}


class Once(BaseSchedule):
    """One slot."""

    kind: Literal["once"] = "once"
    run_at: Instant


class Reboot(BaseSchedule):
    """Once each time that the job's machine has booted; it has no slots on the clock."""

    kind: Literal["reboot"] = "reboot"
    display: str = "@reboot"


class After(BaseSchedule):
    """Once each of some other jobs has succeeded since the last firing."""

    kind: Literal["after"] = "after"
    # Their ids. Until `operations/chains.py` has looked them up, they may be names too.
    jobs: tuple[str, ...] = Field(min_length=1, max_length=MAX_EARLIER_JOBS)


class Manual(BaseSchedule):
    """Never by itself: the job runs only by hand."""

    kind: Literal["manual"] = "manual"
    display: str = "manual"


# The schedules that have no slots on the clock.
Untimed = Reboot | Watch | After | Manual | Inbound
Schedule = Annotated[Cron | Recurrence | Interval | Once | Untimed, Field(discriminator="kind")]
