"""Fetches an address, and gives what is there as text for the agent."""

from dataclasses import dataclass
from functools import partial

import httpx2

from wakeline.common.addresses import AddressRule
from worker.web.documents import body_text
from worker.web.fetch import read_body, request


@dataclass(frozen=True)
class FetchedPage:
    url: str
    text: str
    cut_at: int | None = None  # the bytes that were read, if there were more


async def fetch(address: str, rule: AddressRule, *, raw: bool = False) -> FetchedPage:
    """With `raw`, HTML and feeds stay as they are. Binary content other than a PDF is only described."""
    return await request(address, rule, partial(_read_page, raw=raw), {})


async def _read_page(response: httpx2.Response, url: str, *, raw: bool) -> FetchedPage:
    says_pdf = "application/pdf" in response.headers.get("content-type", "").lower()
    body = await read_body(response, url, binary=says_pdf)
    if raw and not body.is_pdf:
        text = body.text
    else:
        text = await body_text(body, url)
    if text is None:
        length = response.headers.get("content-length", "")
        size = f", {int(length):,} bytes" if length.isdecimal() else ""
        return FetchedPage(url, f"[Binary content, not shown: {body.media[:100] or 'unknown type'}{size}.]")
    return FetchedPage(url, text, len(body.data) if body.cut else None)
