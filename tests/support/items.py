"""Watchers of items, checked one step at a time, and small documents for them to read."""

import asyncio
import json
from dataclasses import replace

from tests.support.watching import Watching
from worker.watchers.items import calendar_events
from worker.watchers.kinds import check_for
from worker.web import feeds


class ItemWatching(Watching):
    def __init__(self, rig, monkeypatch):
        super().__init__(rig, monkeypatch)
        self.monkeypatch, self.parsed = monkeypatch, 0

    def parse_in_this_process(self):
        """The same parsers, without the half second that each subprocess takes to start."""
        for module, parse in ((feeds, feeds._parsed), (calendar_events, calendar_events._expanded)):

            async def call(program, arguments, failure, parse=parse):
                self.parsed += 1
                return await asyncio.to_thread(parse, *arguments)

            self.monkeypatch.setattr(module, "call_in_subprocess", call)

    def new(self, field=None):
        """The items that one check found, or one field of each."""
        before = len(self.changes)
        self.active_watcher.check()
        items = [
            json.loads(item.partition("\n")[2]) for change in self.changes[before:] for item in change.items
        ]
        return [item[field] for item in items] if field else items

    def sight(self):
        """What `cron check` would show."""
        context = replace(self.active_watcher.context, by_hand=True)
        return check_for(context).look(self.watched().baseline).sight

    def trouble(self):
        """The job's trouble, after as many checks as it takes to report one."""
        for _ in range(3):
            assert self.check() == []
        return self.rig.job().trouble


def rss(*names, date="Mon, 01 Mar 2027 06:00:00 GMT"):
    """A feed whose entries are given oldest first."""
    entries = [
        f"<item><title>{name}</title><link>https://example.org/{name}</link></item>" for name in names[::-1]
    ]
    head = f"<title>News</title><lastBuildDate>{date}</lastBuildDate>"
    return f'<rss version="2.0"><channel>{head}{"".join(entries)}</channel></rss>'


def ics(*events):
    parts = [f"BEGIN:VEVENT\n{event.replace('|', chr(10))}\nEND:VEVENT\n" for event in events]
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(parts)}END:VCALENDAR\n"
