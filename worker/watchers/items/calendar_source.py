"""The occurrences of a calendar's events, as items. One becomes an item when its time to fire has come.

The cursor is the time of the last reading. An occurrence that was over by then is not news, however late it was added.
"""

import os
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from wakeline.access.watch_access import allowed_path, check_readable, written_path
from wakeline.common.errors import WakelineError
from worker.watchers.check import CheckContext
from worker.watchers.items.calendar_events import Occurrence, read_occurrences
from worker.watchers.items.download import Download
from worker.watchers.items.source import Batch, Item, list_line
from worker.watchers.safe_open import opened
from worker.web.charsets import page_text
from worker.web.fetch import MAX_BYTES

# Occurrences are worked out this far ahead, and again when half of it has passed.
_AHEAD = timedelta(days=2)
_MAX_DOWNTIME = timedelta(days=31)


def _now() -> datetime:
    return datetime.now(UTC)


class CalendarSource:
    def __init__(self, context: CheckContext) -> None:
        self.identity: tuple[object, ...] = (context.watch.subject,)
        self._context = context
        self._before = timedelta(seconds=context.watch.before or 0)
        self._download: Download[bool] = Download(context, context.watch.subject)
        self._text = self._name = ""
        self._expanded_at: datetime | None = None
        self._occurrences: list[Occurrence] = []
        self._broken_events: str | None = None

    def read(self, cursor: str | None) -> Batch:
        since = now = _now()
        if cursor:
            since = min(max(datetime.fromisoformat(cursor), now - _MAX_DOWNTIME), now)
        try:
            self._refresh(since, now)
        except WakelineError as error:
            # A reminder is not lost because the server is down at its minute. The events are those last read.
            if cursor is None or self._expanded_at is None or now - self._expanded_at > _AHEAD:
                raise
            problem: str | None = WakelineError.__str__(error)
        else:
            problem, cursor = self._broken_events, now.isoformat()
        items, coming, later = [], [], []
        for occurrence in self._occurrences:
            fires_at = datetime.fromisoformat(occurrence.start) - self._before
            if fires_at > now:
                later.append(fires_at)
                coming.append(_item(occurrence))
            elif datetime.fromisoformat(occurrence.end) >= since:
                items.append(_item(occurrence))
        if self._context.watch.checked:
            later = []
        return Batch(items, cursor, problem, min(later, default=None), coming, self._download.note)

    def _refresh(self, since: datetime, now: datetime) -> None:
        def expand(text: str, name: str) -> bool:
            is_recent = self._expanded_at and timedelta() <= now - self._expanded_at < _AHEAD / 2
            if is_recent and text == self._text:
                return True
            zone, until = self._context.job.zone, now + self._before + _AHEAD
            self._occurrences, self._broken_events = read_occurrences(text, name, zone, since, until)
            self._text, self._name, self._expanded_at = text, name, now
            return True

        if self._context.watch.reads_file:
            expand(*self._read_file())
        elif not self._download.if_changed(expand):
            expand(self._text, self._name)

    def _read_file(self) -> tuple[str, str]:
        job, profile = self._context.job, self._context.profile
        path = allowed_path(written_path(job, self._context.watch, profile), job, profile)
        check_readable(path)
        try:
            with opened(path) as descriptor, os.fdopen(descriptor, "rb", closefd=False) as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise WakelineError(f"{path} cannot be read: {error.strerror}", "Check the path.") from None
        if len(data) > MAX_BYTES:
            raise WakelineError(f"{path} is over {MAX_BYTES // 2**20} MiB, which is too much to read.")
        return page_text(data, "utf-8", cut=False) or "", str(path)


def _item(occurrence: Occurrence) -> Item:
    start = datetime.fromisoformat(occurrence.start)
    # The start is part of each id, so an event that is moved fires for its new time. The first id needs no UID,
    # because some programs make up new ones at each export.
    ids = [f"{start.timestamp()}\n{occurrence.title}\n{occurrence.location}\n{occurrence.description}"]
    if occurrence.id:
        ids.append(f"{start.timestamp()}\n{occurrence.id}")
    when = start.strftime("%a %Y-%m-%d" if occurrence.all_day else "%a %Y-%m-%d %H:%M")
    details = ", ".join(filter(None, [when, occurrence.location]))
    return Item(ids, list_line(occurrence.title, f"({details})", occurrence.link), asdict(occurrence))
