"""Reads a recurrence from the keys of `{kind: rrule, ...}`."""

import re
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput
from wakeline.schedules.models import Recurrence
from wakeline.schedules.recurrence.checking import checked_recurrence, refuse_gaps, typed_rules
from wakeline.schedules.recurrence.rule import EXAMPLE, YEARS
from wakeline.schedules.spelling import shown

_DAYS_FIX = "Write it like except_days: ['12-25', '2027-04-01']."


def recurrence_from_fields(fields: dict[str, object], zone: ZoneInfo, now: datetime) -> Recurrence:
    if "rule" in fields and "rules" in fields:
        raise BadInput("The schedule has both rule and rules", "List them all under rules.")
    rules = typed_rules(_texts("rules", fields.get("rules", fields.get("rule", [])), EXAMPLE))
    start, has_time = None, False
    if "start" in fields:
        start, has_time = _start(fields["start"], zone)
    refuse_gaps(rules, has_day=start is not None, has_time=has_time)
    recurrence = Recurrence(
        rules=rules,
        start=start,
        except_days=tuple(_texts("except_days", fields.get("except_days", []), _DAYS_FIX)),
        workdays=_region("workdays", fields.get("workdays")),
        except_holidays=_region("except_holidays", fields.get("except_holidays")),
    )
    return checked_recurrence(recurrence, zone, now)


def _texts(key: str, given: object, fix: str) -> list[str]:
    """One text or a list of them. YAML reads 2027-12-25 as a date, so a date counts as text."""
    items = given if isinstance(given, list | tuple) else [given]
    for item in items:
        if not isinstance(item, str | date):
            raise BadInput(f"{key} holds text, not {shown(item)}", fix)
    return [str(item) for item in items]


def _region(key: str, given: object) -> str | None:
    if given is None or (isinstance(given, str) and given):
        return given
    fix = f"Write it like {key}: DE-BY."
    if given is False:
        fix = "Remove the key. If you mean Norway, put 'NO' in quotes, because YAML reads NO as false."
    raise BadInput(f"{key} is a region, not {shown(given)}", fix)


def _start(given: object, zone: ZoneInfo) -> tuple[datetime, bool]:
    """The start as a wall time in the job's zone, and whether it was given with a time of day."""
    if isinstance(given, str | date):
        text = str(given).strip()
        with suppress(ValueError):
            start = datetime.fromisoformat(text)
            if start.tzinfo and start.year in YEARS:
                start = start.astimezone(zone)
            return start.replace(tzinfo=None), re.search("[Tt ]", text) is not None
    raise BadInput(
        f"start is a date and a time, not {shown(given)}", "Write it like start: 2027-01-05T09:00."
    )
