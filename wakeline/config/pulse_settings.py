"""The `pulse` section of config.yaml: wakes, watchers and chats."""

from typing import Annotated

from pydantic import Field

from wakeline.common.fields import Fields, Seconds
from wakeline.model.quiet_hours import QuietHours


class PulseSettings(Fields):
    idle_gap: Annotated[Seconds, Field(le=86400)] = 15
    min_gap: Annotated[Seconds, Field(le=30 * 86400)] = 60
    tick: Annotated[Seconds, Field(ge=0.05, le=86400)] = 5
    max_lifetime_days: Annotated[float, Field(gt=0, le=36500)] = 14
    max_wakes_per_day: Annotated[int, Field(ge=1, le=100_000)] = 48
    quiet_hours: QuietHours | None = None
    history: Annotated[int, Field(ge=0, le=2_000_000)] = (
        40_000  # characters of a transcript that a model is told
    )
