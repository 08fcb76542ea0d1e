"""Fetches the document of a feed, a calendar or a JSON list, and asks the server to send it only if it has changed."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

import httpx2

from wakeline.access.watch_access import address_rule, watched_url
from wakeline.common.errors import WakelineError
from worker.watchers.check import CheckContext
from worker.web.fetch import MAX_BYTES, Body, read_body, request, withheld_headers_note

T = TypeVar("T")

_CONDITIONS = {b"etag": b"If-None-Match", b"last-modified": b"If-Modified-Since"}


class Download(Generic[T]):
    def __init__(self, context: CheckContext, source: str) -> None:
        self._context = context
        self._watch = context.watch.model_copy(update={"subject": source})
        self._asked: object = None  # the address and headers that the conditions belong to
        self._conditions: dict[bytes, bytes] = {}
        self.note: str | None = None  # what may surprise the user in the last answer

    def if_changed(self, parse: Callable[[str, str], T]) -> T | None:
        """What `parse` makes of the text and its address, or None if the server says that it is as it was."""
        job, profile = self._context.job, self._context.profile
        address = watched_url(job, self._watch, profile)
        rule = address_rule(job, profile)
        if (address, rule.headers) != self._asked:
            self._asked, self._conditions = (address, rule.headers), {}
        answer = asyncio.run(request(address, rule, self._read, self._conditions))
        if answer is None:
            return None
        body, url, conditions = answer
        if body.cut:
            raise WakelineError(f"{url} sends more than {MAX_BYTES // 2**20} MiB, which is too much to read.")
        if body.text is None:
            raise WakelineError(f"{url} sends binary data", "Check the address.")
        parsed = parse(body.text, url)
        # Only now, so that a document which could not be parsed does not pass for unchanged the next time.
        self._conditions = conditions
        return parsed

    async def _read(self, response: httpx2.Response, url: str) -> tuple[Body, str, dict[bytes, bytes]] | None:
        if response.status_code == httpx2.codes.NOT_MODIFIED and self._conditions:
            return None
        self.note = withheld_headers_note(response)
        headers = {name.lower(): value for name, value in response.headers.raw}
        conditions = {ask: headers[name] for name, ask in _CONDITIONS.items() if name in headers}
        return await read_body(response, url, binary=False), url, conditions
