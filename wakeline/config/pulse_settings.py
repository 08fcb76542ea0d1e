"""The `pulse` section of config.yaml: wakes, watchers and chats."""

from typing import Annotated

from pydantic import Field

from wakeline.common.fields import Fields, Seconds
from wakeline.model.quiet_hours import QuietHours


class PulseSettings(Fields):
    idle_gap: Annotated[Seconds, Field(le=86400)] = Field(
        default=15,
        description="How long a chat counts as busy after its user wrote or typed. A wake waits until then.",
    )
    min_gap: Annotated[Seconds, Field(le=30 * 86400)] = Field(
        default=60, description="The least time between two firings of one watcher."
    )
    tick: Annotated[Seconds, Field(ge=0.05, le=86400)] = Field(
        default=5, description="The time between two checks of a watched file or process."
    )
    max_lifetime_days: Annotated[float, Field(gt=0, le=36500)] = Field(
        default=14,
        description="A repeating or watching wake ends after this many days, unless it has an `until`. "
        "Hermes's `plugins.entries.heartbeat2.settings.max_lifetime_days` is read too.",
    )
    max_wakes_per_day: Annotated[int, Field(ge=1, le=100_000)] = Field(
        default=48,
        description="How many wakes one chat gets in a day. Further ones are skipped until midnight.",
    )
    quiet_hours: QuietHours | None = Field(
        default=None,
        description="The part of the day in which a wake's message is held. "
        "The wake still runs, and replies are never held. Unset, it is `delivery.quiet_hours`.",
    )
    history: Annotated[int, Field(ge=0, le=2_000_000)] = Field(
        default=40_000, description="How many characters of a chat's transcript the model is shown."
    )
