"""Turns a document into text: a PDF, a feed, a web page or plain text. Every parser runs in a subprocess."""

import asyncio
from email.message import Message
from pathlib import Path

from wakeline.common.errors import WakelineError
from worker.web.charsets import page_text
from worker.web.feeds import feed_text, read_feed
from worker.web.fetch import Body
from worker.web.pdf import pdf_text
from worker.web.readable import html_to_markdown


async def document_text(source: bytes | Path, media_type: str, name: str) -> str:
    """The text of a file or of its bytes. Raises WakelineError, which calls it `name`, if it cannot be read.

    `media_type` may name a charset, as a Content-Type does, and may be empty. The caller limits the size.
    """
    if isinstance(source, Path):
        try:
            source = await asyncio.to_thread(source.read_bytes)
        except OSError as error:
            raise WakelineError(f"{name} could not be read: {error.strerror}.") from None
    header = Message()
    header["Content-Type"] = media_type
    media = media_type.partition(";")[0].strip().lower()
    decoded = page_text(source, header.get_content_charset(), cut=False)
    text = await body_text(Body(media, source, decoded, cut=False), name)
    if text is None:
        cause = f"{name} is of a kind that cannot be read ({media[:100] or 'unknown type'})"
        raise WakelineError(cause, "PDFs, web pages, feeds and text files can.")
    return text


async def body_text(body: Body, url: str) -> str | None:
    """The text, or None for binary content other than a PDF. Relative links are taken from `url`."""
    if body.is_pdf:
        if body.cut:
            megabytes = len(body.data) // 2**20
            raise WakelineError(f"{url} is a PDF of more than {megabytes} MB, which is too large to read.")
        return await pdf_text(body.data, url)
    if body.text is None:
        return None
    if body.is_feed:
        feed = await read_feed(body.text, url)
        if not feed.entries:  # other XML may start with <feed> or <rdf:RDF> too
            return body.text
        return feed_text(feed)
    if body.is_html:
        return await html_to_markdown(body.text, url)
    return body.text
