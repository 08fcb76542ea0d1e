"""The settings for the backups that Wakeline makes by itself."""

from typing import Annotated

from pydantic import Field

from wakeline.common.fields import Fields, Flag, NotBool, Seconds, Text


class BackupSettings(Fields):
    every: Annotated[Seconds, Field(ge=60, le=366 * 86400)] | None = Field(
        default=None, description="The time between two backups, such as `1d`. Unset, none is made."
    )
    keep: Annotated[int, NotBool, Field(ge=1, le=10_000)] = Field(
        default=7, description="How many of these backups are kept. No other file is ever removed."
    )
    folder: Text | None = Field(
        default=None,
        description="Where they are written: a folder outside the home, which must exist. "
        "Unset, it is `state/backups/`.",
    )
    workspace: Flag = Field(default=True, description="Whether they include each profile's `workspace/`.")
