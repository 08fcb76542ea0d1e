"""Lists the times at which a schedule would fire, without making a job. It needs no Redis."""

from datetime import UTC, datetime

from wakeline.common.errors import BadInput
from wakeline.operations.context import Context
from wakeline.schedules import next_slot, parse_moment, parse_schedule, parse_zone

MAX_TIMES = 10_000


def times_of(context: Context, schedule: str, tz: str | None, after: str | None, count: int) -> list[str]:
    """Up to `count` slots of the schedule, in ISO 8601. They start after `after`, or after now."""
    zone = context.profile.settings.zone if tz is None else parse_zone(tz)
    moment = datetime.now(UTC).replace(microsecond=0)
    if after is not None:
        try:
            moment = parse_moment(after, zone, moment)
        except BadInput as error:
            raise BadInput(error.cause, error.fix, field="--after") from None
    parsed = parse_schedule(schedule, zone, moment)
    times: list[str] = []
    while len(times) < count:
        slot = next_slot(parsed, zone, moment)
        if slot is None:
            break
        times.append(slot.isoformat())
        moment = slot
    if not times and parsed.kind == "once":
        raise BadInput(f"{parsed.run_at.isoformat()} is in the past", "Give a later time.", field="schedule")
    return times
