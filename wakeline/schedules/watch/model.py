"""A watcher: a trigger that fires when something changes, and has no slots on the clock."""

from typing import Literal

from pydantic import ConfigDict

from wakeline.common.variables import VARIABLE
from wakeline.schedules.base import BaseSchedule

WatchKind = Literal["file", "process", "url", "command", "feed", "mail", "calendar", "event", "silence"]
# The kinds that a worker checks. Events and silences need no checks.
CHECKED_KINDS = ("file", "process", "url", "command", "feed", "mail", "calendar")


class Watch(BaseSchedule):
    # If a newer version has stored an option, ignoring it would mean watching the wrong thing.
    model_config = ConfigDict(extra="forbid")

    kind: WatchKind
    subject: str = ""  # a path, a pid or name, a URL, feeds' URLs with spaces between, a command, or an event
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
    checked: str | None = None  # the schedule of its checks, in place of `every`. See check_times.py.
    items: str | None = None  # the JSON path of the key that tells a list's elements apart
    before: float | None = None  # seconds before the start of a calendar's event
    user: str | None = None
    password: str | None = None  # always a variable's name, as ${NAME}
    sender: str | None = None  # a pattern for a mail's From
    mail_subject: str | None = None  # a pattern for its Subject

    @property
    def has_items(self) -> bool:
        """Whether it fires for items, each once, and not for a difference between two checks."""
        return self.kind in ("feed", "mail", "calendar") or self.items is not None

    @property
    def sources(self) -> list[str]:
        """What it reads. Only a feed watcher has several."""
        if self.kind == "feed":
            return self.subject.split()
        return [self.subject]

    @property
    def reads_file(self) -> bool:
        if self.kind == "calendar":
            return "://" not in self.subject and not VARIABLE.match(self.subject)
        return self.kind == "file"
