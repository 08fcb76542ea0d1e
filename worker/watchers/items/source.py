"""What a source of items is: a feed, a mail folder, a calendar or a JSON list."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

MAX_ITEMS = 10_000  # in one reading of a source
_MAX_TITLE = 200


@dataclass(frozen=True)
class Item:
    ids: Sequence[str]  # the item is new only if none of them has been seen
    line: str  # for people to read
    data: object  # what the payload holds for it
    is_wanted: bool = True  # false if a filter of the source leaves it out. It still counts as seen.


@dataclass(frozen=True)
class Batch:
    """What a source holds now."""

    items: Sequence[Item]  # the oldest first
    cursor: str = ""  # the source's own note of how far it has read
    problem: str | None = None  # what it could not read, if it could read the rest
    again_at: datetime | None = None  # when it will have more, if it knows
    coming: Sequence[Item] = ()  # what a calendar will fire for later
    note: str | None = None  # for a check by hand


class Source(Protocol):
    # Tells it from other sources. If an edit of the job changes this, the source starts with a new baseline.
    identity: tuple[object, ...]

    def read(self, cursor: str | None) -> Batch | None:
        """Returns None if nothing has changed since the last call. `cursor` is None at the first check.

        Raises WakelineError if the source cannot be read.
        """


def list_line(title: str, *details: str) -> str:
    """One line of a list of items. A long title is cut, so that the link after it stays whole."""
    title = " ".join(title.split()) or "(no title)"
    if len(title) > _MAX_TITLE:
        title = f"{title[:_MAX_TITLE]}…"
    return " ".join(filter(None, ["-", title, *details]))
