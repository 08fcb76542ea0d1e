"""The check of a URL watcher: fetches the page, and compares its text with the baseline."""

import asyncio
from dataclasses import replace
from functools import partial
from hashlib import sha256

import httpx2

from wakeline.access.watch_access import address_rule, watched_url
from wakeline.common.errors import WakelineError
from worker.watchers.check import CheckContext, Observation
from worker.watchers.comparison import VERSION, Reading, compare, version_of
from worker.watchers.page import notes_on, read_page
from worker.web.fetch import Body, read_body, request, withheld_headers_note

_CONDITIONS = {b"etag": b"If-None-Match", b"last-modified": b"If-Modified-Since"}


class UrlCheck:
    """Checks one URL, and keeps its ETag and Last-Modified in memory.

    Some servers change those at each request. If they were in the baseline, each check would cost a write.
    """

    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._asked: object = None  # the address and headers that the conditions belong to
        self._conditions: dict[bytes, bytes] = {}
        self._body_digest = b""
        # If the last answer had nothing for the watcher, the same answer again counts as one more miss.
        self._miss: Reading | None = None

    def look(self, baseline: str | None) -> Observation | None:
        job, watch, profile = self._context.job, self._context.watch, self._context.profile
        address = watched_url(job, watch, profile)
        rule = address_rule(job, profile)
        if (address, rule.headers) != self._asked:
            self._asked, self._conditions = (address, rule.headers), {}
        reading = asyncio.run(request(address, rule, partial(self._read, baseline), self._conditions))
        if reading is None:
            return None
        observation = compare(baseline, reading, watch, self._context.mask())
        self._miss = Reading([], reading.blind) if observation.is_miss else None
        return observation

    async def _read(self, baseline: str | None, response: httpx2.Response, url: str) -> Reading | None:
        """Reads the response. If it equals the last one, returns the last miss, or None if that was no miss."""
        if response.status_code == httpx2.codes.NOT_MODIFIED and self._conditions:
            return self._miss
        body = await read_body(response, url, binary=True)
        headers = {name.lower(): value for name, value in response.headers.raw}
        self._conditions = {ask: headers[name] for name, ask in _CONDITIONS.items() if name in headers}
        digest = sha256(body.data).digest()
        if digest == self._body_digest:
            return self._miss
        self._body_digest = digest
        reading = await self._read_page(body, url, version_of(baseline))
        if not self._context.by_hand:
            return reading
        notes = [*notes_on(body), withheld_headers_note(response)]
        return replace(reading, notes=list(filter(None, notes)))

    async def _read_page(self, body: Body, url: str, version: int) -> Reading:
        """If the baseline has an older version, the page is read a second time, as that version read it."""
        watch = self._context.watch
        reading = await read_page(body, url, watch)
        if version >= VERSION:
            return reading
        try:
            old_reading = await read_page(body, url, watch, version)
        except WakelineError:  # that version could not read this page, so its baseline is of another
            return reading
        return replace(reading, lines_in_old_version=old_reading.lines)
