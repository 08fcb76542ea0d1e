"""When a job is due: reading a schedule, finding its slots, and saying it in words."""

from wakeline.schedules.description import describe
from wakeline.schedules.inbound.models import Hook, Inbound, Ping
from wakeline.schedules.models import (
    After,
    Cron,
    Interval,
    Manual,
    Once,
    Reboot,
    Recurrence,
    Schedule,
    Untimed,
)
from wakeline.schedules.parsing import parse_schedule, read_schedule
from wakeline.schedules.retyping import as_text
from wakeline.schedules.slots import Due, next_slot, slots_due
from wakeline.schedules.text import parse_moment
from wakeline.schedules.watch.model import Watch
from wakeline.schedules.watch.parts import EVENT_NAME
from wakeline.schedules.zones import machine_zone, parse_zone

__all__ = [
    "EVENT_NAME",
    "After",
    "Cron",
    "Due",
    "Hook",
    "Inbound",
    "Interval",
    "Manual",
    "Once",
    "Ping",
    "Reboot",
    "Recurrence",
    "Schedule",
    "Untimed",
    "Watch",
    "as_text",
    "describe",
    "machine_zone",
    "next_slot",
    "parse_moment",
    "parse_schedule",
    "parse_zone",
    "read_schedule",
    "slots_due",
]
