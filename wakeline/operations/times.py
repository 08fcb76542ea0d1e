"""When a schedule would fire. It needs no Redis."""

from datetime import UTC, datetime

from wakeline.common.errors import BadInput
from wakeline.operations.context import Context
from wakeline.schedules import next_slot, parse_moment, parse_schedule, parse_zone

MAX_TIMES = 10_000


def times_of(context: Context, schedule: str, tz: str | None, after: str | None, count: int) -> list[str]:
    zone = parse_zone(tz) if tz is not None else context.profile.settings.zone
    moment = datetime.now(UTC).replace(microsecond=0)
    try:
        moment = parse_moment(after, zone, moment) if after is not None else moment
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field="--after") from None
    parsed, times = parse_schedule(schedule, zone, moment), list[str]()
    while len(times) < count and (slot := next_slot(parsed, zone, moment)):
        times.append(slot.isoformat())
        moment = slot
    if not times and parsed.kind == "once":
        raise BadInput(f"{parsed.run_at.isoformat()} is in the past", "Give a later time.", field="schedule")
    return times
