"""The entries of one RSS, Atom or JSON feed, as items."""

import re
from collections import Counter
from dataclasses import asdict
from functools import partial

from wakeline.common.errors import WakelineError
from worker.watchers.check import CheckContext
from worker.watchers.items.download import Download
from worker.watchers.items.parsers import in_turn
from worker.watchers.items.seen import short_hash
from worker.watchers.items.source import MAX_ITEMS, Batch, Item, list_line
from worker.web.feeds import Feed, FeedEntry, read_feed

_FIRST_ENTRY = re.compile(r"<(item|entry)[\s>]")


class FeedSource:
    def __init__(self, context: CheckContext, address: str) -> None:
        self.identity: tuple[object, ...] = (address,)
        self._address = address
        self._by_hand = context.by_hand
        self._download: Download[Batch | None] = Download(context, address)

    def read(self, cursor: str | None) -> Batch | None:
        return self._download.if_changed(partial(self._parse, cursor))

    def _parse(self, cursor: str | None, text: str, url: str) -> Batch | None:
        """The cursor is a hash of the text from the first entry on. Many feeds have a new date above that each time."""
        first = _FIRST_ENTRY.search(text)
        fingerprint = short_hash(text[first.start() :] if first else text)
        if fingerprint == cursor and not self._by_hand:
            return None
        feed = in_turn(read_feed(text, url, plain=True))
        if feed.fault:
            raise WakelineError(f"{url} cannot be read: {feed.fault}", "Check the address.")
        if len(feed.entries) > MAX_ITEMS:
            raise WakelineError(f"{url} has more than {MAX_ITEMS:,} entries, which is too many to follow.")
        return Batch(self._items(feed), fingerprint, note=self._download.note)

    def _items(self, feed: Feed) -> list[Item]:
        entries = list(reversed(feed.entries))
        if all(entry.date for entry in entries):
            entries.sort(key=lambda entry: entry.date)
        titles_by_id = Counter(entry_id for entry_id, _ in {(entry.id, entry.title) for entry in entries})
        return [
            Item(
                self._ids(entry, is_shared=titles_by_id[entry.id] > 1),
                list_line(entry.title or entry.summary, entry.link),
                asdict(entry) | {"feed": feed.title},
            )
            for entry in entries
        ]

    def _ids(self, entry: FeedEntry, *, is_shared: bool) -> list[str]:
        own = entry.id
        if is_shared:  # some feeds give each entry the same link, and no id
            own += f"\n{entry.title}"
        # An address or a URN means the same entry in any feed. An id such as 17 does only if the link is the same.
        if ":" in entry.id:
            ids = [own]
        elif entry.link:
            ids = [f"{self._address}\n{own}", f"{entry.link}\n{own}"]
        else:
            ids = [f"{self._address}\n{own}"]
        # Some feeds change an entry's id and nothing else.
        if entry.link and entry.date:
            ids.append(f"{entry.link}\n{entry.date}\n{entry.title}\n{entry.summary}")
        return ids
