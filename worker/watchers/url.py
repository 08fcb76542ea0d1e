"""The check of a URL watcher: fetches the page, and compares its text with the baseline."""

import asyncio
from functools import partial
from hashlib import sha256

import httpx2

from wakeline.access.watch_access import address_rule, watched_url
from worker.watchers.check import CheckContext, Observation
from worker.watchers.comparison import Reading, compare, is_version_1
from worker.watchers.page import read_page
from worker.web.fetch import read_body, request

_CONDITIONS = {b"etag": b"If-None-Match", b"last-modified": b"If-Modified-Since"}


class UrlCheck:
    """Checks one URL, and keeps its ETag and Last-Modified in memory.

    Some servers change those at each request. If they were in the baseline, each check would cost a write.
    """

    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._address = ""
        self._conditions: dict[bytes, bytes] = {}
        self._body_digest = b""
        # If the last answer had nothing for the watcher, the same answer again counts as one more miss.
        self._miss: Reading | None = None

    def look(self, baseline: str | None) -> Observation | None:
        job, watch, profile = self._context.job, self._context.watch, self._context.profile
        address = watched_url(job, watch, profile)
        if address != self._address:
            self._address, self._conditions = address, {}
        read = partial(self._read, baseline)
        reading = asyncio.run(request(address, address_rule(job, profile), read, self._conditions))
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
        return await read_page(body, url, self._context.watch, also_version_1=is_version_1(baseline))
