"""A watcher: a trigger that fires when something changes, and has no slots on the clock."""

from typing import Literal

from pydantic import ConfigDict

from wakeline.schedules.base import BaseSchedule

WatchKind = Literal["file", "process", "url", "command", "event", "silence"]


class Watch(BaseSchedule):
    # If a newer version has stored an option, ignoring it would mean watching the wrong thing.
    model_config = ConfigDict(extra="forbid")

    kind: WatchKind
    subject: str = ""  # a path, a pid or name, a URL, a command, or an event's name
    seconds: int | None = None  # of a silence
    matching: str | None = None
    ignoring: str | None = None
    selector: str | None = None
    attribute: str | None = None  # of the elements that the selector finds, watched instead of their text
    headers: dict[str, str] | None = None  # as written, with any ${NAME} still in them
    charset: str | None = None
    unordered: Literal[True] | None = None
    json_path: str | None = None
    every: float | None = None  # seconds between checks
