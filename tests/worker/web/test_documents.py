"""PDFs, feeds and other documents as text: through `web_fetch`, and from a file or its bytes."""

import asyncio
from base64 import b64encode

import pytest

from tests.support.pdf import pdf_of
from tests.support.site import serving
from wakeline.common.errors import WakelineError
from worker.agent.toolsets.web import web_tools
from worker.web import fetch as fetching
from worker.web import pdf
from worker.web.documents import document_text
from worker.web.feeds import read_feed

RSS = """<?xml version="1.0" encoding="windows-1251"?><rss version="2.0"><channel><title>Чай & co</title>
<item><title>Prices up</title><link>/tea/1</link><author>Desk</author><pubDate>Mon, 01 Mar 2027 08:00:00 +0200</pubDate>
<description><![CDATA[<p>See <a href="/list">the list</a>.<script>track()</script></p>]]></description>
<enclosure url="https://cdn.test/1.mp3" type="audio/mpeg"/><severity>high</severity></item>
<item><description>LONG</description></item></channel></rss>""".replace("LONG", "x" * 2500)
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Releases</title>
<entry><id>tag:site.test,2027:2</id><title>a &lt; b</title><link href="v2"/><updated>2027-03-01T06:00:00Z</updated>
<content type="html">&lt;b&gt;Faster&lt;/b&gt;</content></entry>
<entry><link href="v1"/></entry><entry><title>one</title></entry><entry><title>two</title></entry></feed>"""


@pytest.fixture
def site():
    with serving() as server:
        yield server


def fetch(site, body, kind, **more):
    [tool] = web_tools([site.place])
    return asyncio.run(tool.call({"url": site.page(body, kind), **more})).partition("\n\n")[2]


def test_a_pdf_comes_page_by_page_whatever_its_type_says(site):
    assert fetch(site, pdf_of("Tea is dearer.", "", password=""), "application/octet-stream") == (
        "[Page 1 of 2]\nTea is dearer.\n\n[Page 2 of 2]\n[This page has no text. It may be a picture or a scan.]"
    )


def test_a_pdf_that_needs_a_password_says_so(site):
    with pytest.raises(WakelineError, match=r"The PDF http\S+ could not be read: it needs a password"):
        fetch(site, pdf_of("Secret", password="open"), "application/pdf")


def test_a_pdf_over_the_size_limit_is_refused(site, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 2**20)
    with pytest.raises(WakelineError, match="a PDF of more than 1 MB"):
        fetch(site, pdf_of("a") + b" " * 2**20, "application/pdf")


@pytest.mark.parametrize(
    "data", [b"", b"<html>Sign in</html>", pdf_of("a")[:200]], ids=["empty", "html", "cut"]
)
def test_a_damaged_pdf_says_so(data):
    with pytest.raises(WakelineError, match="it is damaged, or is no PDF"):
        pdf._text(b64encode(data).decode())


@pytest.mark.parametrize("limit", ["_MAX_SECONDS", "_MAX_CHARACTERS"])
def test_a_long_pdf_gives_its_start_and_names_what_is_left_out(monkeypatch, limit):
    monkeypatch.setattr(pdf, limit, -1)
    text = pdf._text(b64encode(pdf_of("one", "two")).decode())
    assert text.startswith("[Page 1 of 2]\none\n\n[The pages from 2 on are left out")


def test_a_malformed_feed_served_as_html_comes_as_entries_with_whole_links(site):
    assert fetch(site, RSS.encode("cp1251"), "text/html") == (
        f"Feed: Чай & co\nEntries: 2\n\n## Prices up\nhttp://{site.place}/tea/1\n2027-03-01T06:00:00Z\nDesk\n"
        f"File: https://cdn.test/1.mp3\nSee [the list](http://{site.place}/list).\n\n"
        f"## (no title)\n{'x' * 2000} [... 500 characters cut]"
    )


def test_raw_gives_the_feed_as_it_is(site):
    assert fetch(site, RSS.encode("cp1251"), "application/rss+xml", raw=True) == RSS


@pytest.mark.parametrize("text", ["<feed><cattle>hay</cattle></feed>", '{"tag": "<rss>"}'])
def test_what_only_looks_like_a_feed_stays_as_it_is(site, text):
    assert fetch(site, text.encode(), "text/plain") == text


def test_each_entry_of_a_feed_has_an_id_of_its_own():
    first, second, third, fourth = asyncio.run(read_feed(ATOM, "https://site.test/releases/")).entries
    assert (first.id, first.title, first.summary) == ("tag:site.test,2027:2", "a < b", "**Faster**")
    assert (first.link, first.date) == ("https://site.test/releases/v2", "2027-03-01T06:00:00Z")
    assert second.id == "https://site.test/releases/v1"
    assert third.id and third.id != fourth.id


def test_a_file_with_no_type_is_read_by_its_content(tmp_path):
    (tmp_path / "bill").write_bytes(pdf_of("Due in May"))
    assert asyncio.run(document_text(tmp_path / "bill", "", "bill")) == "[Page 1 of 1]\nDue in May"


def test_bytes_are_read_in_the_charset_of_their_type():
    assert asyncio.run(document_text("чай".encode("koi8-r"), 'Text/CSV; charset="KOI8-R"', "a.csv")) == "чай"


def test_a_document_that_cannot_be_read_is_an_error(tmp_path):
    with pytest.raises(WakelineError, match=r"a\.zip is of a kind that cannot be read \(application/zip\)"):
        asyncio.run(document_text(b"PK\3\4", "application/zip", "a.zip"))
    with pytest.raises(WakelineError, match="gone could not be read: No such file"):
        asyncio.run(document_text(tmp_path / "gone", "", "gone"))
