"""Reads an RSS, Atom or JSON feed into its entries. This file is also the subprocess that does the parsing."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from time import strftime
from typing import Any

from worker.web.plain_text import plain_text_of
from worker.web.readable import markdown_of
from worker.web.subprocess_call import call_in_subprocess, serve

_MAX_SUMMARY = 2000
_FEED_END = re.compile(r"</(\w+:)?(rss|feed|rdf)\s*>", re.IGNORECASE)


@dataclass(frozen=True)
class FeedEntry:
    """One item of a feed. What the feed does not give is empty, except for the id."""

    id: str  # the feed's own id for it, or else its link, or else a hash of its text
    title: str
    link: str
    date: str  # when it was published or else updated, such as 2027-03-01T06:00:00Z
    author: str
    summary: str  # in Markdown, or in plain text if that was asked for
    files: list[str]  # the addresses of what is attached, such as a podcast's audio


@dataclass(frozen=True)
class Feed:
    title: str
    entries: list[FeedEntry]  # in the feed's order
    fault: str = ""  # why the entries may not be all that it should have


async def read_feed(markup: str, url: str, *, plain: bool = False) -> Feed:
    """Reads as much as it can of a malformed feed. Text that is no feed gives no entries."""
    answer = json.loads(
        await call_in_subprocess(
            __file__, [markup, url, "plain" if plain else "markdown"], f"The feed {url} could not be read"
        )
    )
    return Feed(answer["title"], [FeedEntry(**entry) for entry in answer["entries"]], answer["fault"])


def feed_text(feed: Feed) -> str:
    """The feed for a reader. Long summaries are cut, so that one entry does not hide the others."""
    parts = [f"Feed: {feed.title or '(no title)'}\nEntries: {len(feed.entries)}"]
    for entry in feed.entries:
        summary = entry.summary
        if len(summary) > _MAX_SUMMARY:
            summary = f"{summary[:_MAX_SUMMARY]} [... {len(summary) - _MAX_SUMMARY:,} characters cut]"
        files = [f"File: {address}" for address in entry.files]
        lines = [f"## {entry.title or '(no title)'}", entry.link, entry.date, entry.author, *files, summary]
        parts.append("\n".join(filter(None, lines)))
    return "\n\n".join(parts)


def _parsed(markup: str, url: str, style: str) -> str:
    import feedparser

    if markup.lstrip().startswith("{"):
        from worker.web.json_feed import parse_json_feed

        parsed = parse_json_feed(markup, url)
    else:
        # The text is decoded already, so the header overrides any charset that the feed declares.
        headers = {"content-type": "application/xml; charset=utf-8", "content-location": url}
        # feedparser would take text or bytes for the name of a file to open, so it gets a stream.
        parsed = feedparser.parse(io.BytesIO(markup.encode(errors="replace")), response_headers=headers)
    entries = [_entry(item, url, style) for item in parsed["entries"]]
    return json.dumps(asdict(Feed(_title(parsed["feed"], url, style), entries, _fault(parsed, markup))))


def _fault(parsed: Any, markup: str) -> str:
    """Many feeds have a small error, such as a bare `&`, and can be read all the same."""
    if not parsed.get("version"):
        return "it is not an RSS, Atom or JSON feed"
    if not parsed.get("bozo"):
        return ""
    if not _FEED_END.search(markup):
        return "it breaks off before its end"
    if not parsed["entries"]:
        return f"its XML is broken: {parsed['bozo_exception']}"
    return ""


def _entry(item: Any, url: str, style: str) -> FeedEntry:
    title, link = _title(item, url, style), item.get("link", "")
    contents = item.get("content") or [None]
    summary = _text(item.get("summary_detail"), url, style) or _text(contents[0], url, style)
    moment = item.get("published_parsed") or item.get("updated_parsed")
    return FeedEntry(
        id=item.get("id") or link or sha256(f"{title}\n{summary}".encode(errors="replace")).hexdigest(),
        title=title,
        link=link,
        date=strftime("%Y-%m-%dT%H:%M:%SZ", moment) if moment else "",
        author=item.get("author", ""),
        summary=summary,
        files=[file["href"] for file in item.get("enclosures", []) if file.get("href")],
    )


def _title(item: Any, url: str, style: str) -> str:
    return " ".join(_text(item.get("title_detail"), url, style).split())


def _text(detail: Mapping[str, str] | None, url: str, style: str) -> str:
    """A title or a summary, which a feed may give as plain text or as HTML."""
    if not detail:
        return ""
    if "html" not in detail["type"]:
        return detail["value"].strip()
    if style == "plain":
        return plain_text_of(detail["value"])
    return markdown_of(detail["value"], url)


if __name__ == "__main__":
    serve(_parsed)
