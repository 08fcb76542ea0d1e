"""Lists the times at which a schedule would fire, without making a job. It needs no Redis."""

from dataclasses import dataclass
from datetime import UTC, datetime

from wakeline.common.errors import BadInput, quoted
from wakeline.operations.context import Context
from wakeline.schedules import (
    After,
    Inbound,
    Manual,
    Ping,
    next_slot,
    parse_moment,
    parse_zone,
    read_schedule,
)
from wakeline.schedules.readings import EXAMPLES
from wakeline.schedules.warnings import schedule_warnings

MAX_TIMES = 10_000


@dataclass(frozen=True)
class NextTimes:
    times: list[str]  # in ISO 8601
    warnings: list[str]


def times_of(context: Context, schedule: str, tz: str | None, after: str | None, count: int) -> NextTimes:
    """Up to `count` slots of the schedule. They start after `after`, or after now.

    They are shown on the clock of `tz`, or of the profile, even if the text names another zone.
    """
    shown_zone = context.profile.settings.zone if tz is None else parse_zone(tz)
    moment = datetime.now(UTC).replace(microsecond=0)
    if after is not None:
        try:
            moment = parse_moment(after, shown_zone, moment)
        except BadInput as error:
            raise BadInput(error.cause, error.fix, field="--after") from None
    reading = read_schedule(schedule, shown_zone, moment)
    parsed, zone = reading.schedule, reading.zone or shown_zone
    if isinstance(parsed, Ping) and parsed.expr:
        return times_of(context, parsed.expr, tz, after, count)
    if isinstance(parsed, Inbound):
        cause = f"a {parsed.kind} has no times, since it waits for requests"
        raise BadInput(cause, "Give a schedule with times, such as `0 9 * * *`.", field="schedule")
    if isinstance(parsed, After | Manual):
        cause = f"{quoted(schedule)} is no time, but a schedule that waits for other jobs, or for you"
        raise BadInput(cause, EXAMPLES, field="schedule")
    warnings = schedule_warnings(parsed, zone, moment)
    times: list[str] = []
    while len(times) < count:
        slot = next_slot(parsed, zone, moment)
        if slot is None:
            break
        times.append(slot.astimezone(shown_zone).isoformat())
        moment = slot
    if not times and parsed.kind == "once":
        raise BadInput(f"{parsed.run_at.isoformat()} is in the past", "Give a later time.", field="schedule")
    if not times and parsed.repeats_by_clock:
        raise BadInput("the schedule has no time left", "Give it a later end.", field="schedule")
    return NextTimes(times, warnings)
