"""Reads a JSON Feed into the shape that feedparser gives for RSS and Atom. feedparser 6 does not read it itself."""

from contextlib import suppress
from datetime import datetime
from time import struct_time
from typing import Any
from urllib.parse import urljoin

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class _Named(_Part):
    """An author or an attachment."""

    name: str | None = None
    url: str | None = None


class _Item(_Part):
    id: str | None = None
    url: str | None = None
    external_url: str | None = None
    title: str | None = None
    summary: str | None = None
    content_text: str | None = None
    content_html: str | None = None
    date_published: str | None = None
    date_modified: str | None = None
    author: _Named | None = None  # version 1.0
    authors: list[_Named] | None = None  # version 1.1
    attachments: list[_Named] | None = None


class _Feed(_Part):
    version: str = Field(pattern="jsonfeed.org")
    title: str | None = None
    items: list[_Item]


def parse_json_feed(text: str, url: str) -> dict[str, Any]:
    """Text that is no JSON Feed gives no `version`, as it does in feedparser."""
    try:
        feed = _Feed.model_validate_json(text)
    except ValidationError:
        return {"feed": {}, "entries": []}
    return {
        "version": feed.version,
        "feed": {"title_detail": _detail("text/plain", feed.title)},
        "entries": [_entry(item, url) for item in feed.items],
    }


def _entry(item: _Item, url: str) -> dict[str, Any]:
    link = item.url or item.external_url
    authors = item.authors or [item.author or _Named()]
    return {
        "id": item.id,
        "link": urljoin(url, link) if link else "",
        "title_detail": _detail("text/plain", item.title),
        "summary_detail": _detail("text/plain", item.summary or item.content_text),
        "content": [_detail("text/html", item.content_html)],
        "published_parsed": _moment(item.date_published or item.date_modified),
        "author": ", ".join(author.name for author in authors if author.name),
        "enclosures": [{"href": file.url} for file in item.attachments or ()],
    }


def _detail(media_type: str, text: str | None) -> dict[str, str]:
    return {"type": media_type, "value": text or ""}


def _moment(text: str | None) -> struct_time | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text or "").utctimetuple()
    return None
