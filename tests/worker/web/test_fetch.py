"""Web fetch against servers on loopback. Names resolve only through a table of loopback addresses."""

import asyncio
import gzip
import re
import socket
import ssl
import tracemalloc
import zlib
from contextlib import ExitStack, suppress
from threading import Event

import psutil
import pytest
import trustme

from tests.support.site import serving
from wakeline.common.addresses import AddressRefused
from wakeline.common.errors import BadInput, WakelineError
from worker.agent.toolsets import web
from worker.web import fetch as fetching
from worker.web import readable


@pytest.fixture
def site():
    with serving() as server:
        yield server


@pytest.fixture
def other():
    with serving() as server:
        yield server


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Name -> the answers to its lookups, each given once."""
    table = {}

    def lookup(host, port, *_, **__):
        if not table.get(host):
            raise socket.gaierror("unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (one, port)) for one in table[host].pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    return table


def fetch(url, *allowed, **more):
    [tool] = web.web_tools(allowed)
    return asyncio.run(tool.call({"url": url, **more}))


def test_html_comes_as_text_with_whole_links(site):
    html = """<title>Prices</title><style>p {color: red}</style><script>track()</script><h1>Tea &amp; más</h1>
    <p>See <a href="../list?a=1">the list</a>.<img alt="logo" src="data:image/png;base64,AAAA"><ul><li>green"""
    site.page(html.encode(), "text/html", "/shop/tea/")
    text = fetch(site.page(path="/old", status=301, Location="/shop/tea/"), site.place)
    assert text.startswith(f"URL: http://{site.place}/shop/tea/\n\nTitle: Prices\n\n# Tea & más\n")
    assert f"[the list](http://{site.place}/shop/list?a=1)" in text
    assert "* green" in text
    assert not re.search("track|color|AAAA|<", text)


def test_deeply_nested_html_with_no_type_still_gives_its_text(site):
    url = site.page(b"<html>" + b"<div>" * 3000 + b"the core", kind=None)
    assert fetch(url, site.place).endswith("\n\nthe core")


def test_parts_add_up_to_the_page_as_it_was_first_read(site):
    whole = "".join(f"{n}é," for n in range(8000))
    url, [tool] = site.page(whole.encode()), web.web_tools([site.place])
    parts, offset = [], 0
    while offset is not None:
        _, part, *footer = asyncio.run(tool.call({"url": url, "offset": offset})).split("\n\n")
        parts.append(part)
        offset = int(re.search(r"offset=(\d+)", footer[0])[1]) if footer else None
        site.page(b"changed")
    assert (len(parts), "".join(parts)) == (3, whole)
    with pytest.raises(BadInput, match=f"offset: the text has only {len(whole)} characters"):
        asyncio.run(tool.call({"url": url, "offset": len(whole)}))
    assert asyncio.run(tool.call({"url": url})).endswith("changed")


@pytest.mark.parametrize(
    ("text", "encoding", "kind"),
    [
        ("привет", "koi8-r", "text/plain; charset=KOI8-R"),
        ("“café” €", "cp1252", "text/plain; charset=iso-8859-1"),
        ("“café” €", "cp1252", "text/plain"),
        ("Price: £5", "cp1252", "text/plain"),
        ("naïve", "cp1252", "text/plain"),
        ("café", "utf-8", "text/plain; charset=us-ascii"),
        ("Größe", "cp850", "text/plain; charset=cp850"),
        ("价格", "utf-8-sig", "text/plain; charset=iso-8859-1"),
        ("价格", "utf-16-le", "text/plain; charset=utf-16le"),
        ("价格", "utf-8", "application/json"),
        ("价格", "utf-8", "text/plain; charset=nonsense"),
        ("价格 \\n", "utf-8", "text/plain; charset=unicode_escape"),
        ("价格", "utf-16", "text/plain; charset=utf-8"),
        ('<meta charset="gb2312">价格', "gbk", "text/plain"),
        ('<?xml version="1.0" encoding="Shift_JIS"?>値段', "shift_jis", "application/xml"),
    ],
)
def test_charsets(site, text, encoding, kind):
    assert fetch(site.page(text.encode(encoding), kind), site.place).endswith(f"\n\n{text}")


@pytest.mark.parametrize(("body", "kind"), [(b"PK345", "application/zip"), (b"ab\0\1c", "text/plain")])
def test_binary_content_is_described(site, body, kind):
    url = site.page(body, kind, Content_Length="5")
    assert fetch(url, site.place) == f"URL: {url}\n\n[Binary content, not shown: {kind}, 5 bytes.]"


@pytest.mark.parametrize(("encoding", "header"), [("gzip", 31), ("deflate", 15), ("deflate", -15)])
def test_compressed_pages(site, encoding, header):
    url = site.page(zlib.compress(b"unpacked", wbits=header), Content_Encoding=encoding)
    assert fetch(url, site.place).endswith("\n\nunpacked")


def test_size_is_bounded_also_after_unpacking(site, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 2**20)
    endless = site.page(iter(lambda: b"a" * 65536, None), path="/endless")
    packed = site.page(gzip.compress(b"a" * 2**26, 1), Content_Encoding="gzip")
    for url in (endless, packed):
        tracemalloc.start()
        try:
            text = fetch(url, site.place, offset=2**20 - 3)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert text.endswith("\n\naaa\n\n[The rest is left out: only the first 1 MB are read.]")
        assert peak < 2**25


def test_time_is_bounded_for_a_trickle_and_for_a_page_that_is_slow_to_parse(site, monkeypatch):
    monkeypatch.setattr(fetching, "TIMEOUT_SECONDS", 0.5)
    trickle = site.page(iter(lambda: Event().wait(0.05) or b"a", None), path="/trickle")
    for url in (trickle, site.page(b"<p><b>" * 800_000, "text/html")):
        with pytest.raises(WakelineError, match=r"could not be read within 0\.5 s"):
            fetch(url, site.place)
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):  # an earlier test's, which has ended
            assert readable.__file__ not in child.cmdline()


@pytest.mark.parametrize(
    ("page", "error"),
    [
        ({"status": 503}, "answered HTTP 503 Service Unavailable"),
        ({"status": 302}, "answered HTTP 302"),
        ({"status": 302, "Location": "/"}, "more than 10 redirects"),
        (
            {"status": 302, "Location": "file:///nothing"},
            "redirects to 'file:///nothing', which is not an http",
        ),
        ({"status": 302, "Location": "http://site.test:x"}, "which is not an http"),
        ({"Content_Encoding": "gzip"}, "damaged gzip"),
        ({"Content_Encoding": "br"}, "compressed as 'br'"),
        ({"Content_Length": "100"}, "could not be fetched"),
    ],
)
def test_a_bad_answer_is_an_error(site, page, error):
    with pytest.raises(WakelineError, match=error):
        fetch(site.page(**page), site.place)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "site.test/a",
        "file:///nothing",
        "ftp://site.test/",
        "http://",
        "http://site.test:99999",
        "http://a\0b",
    ],
)
def test_only_web_addresses_are_taken(url):
    with pytest.raises(BadInput, match=r"url: .* is not an http or https address"):
        fetch(url)


def test_an_unknown_name_is_an_error():
    with pytest.raises(WakelineError, match=r"'site\.test' does not resolve"):
        fetch("http://site.test/")


@pytest.mark.parametrize("host", ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "site.test"])
def test_loopback_is_refused_in_any_spelling_until_allowed(site, names, host):
    names["site.test"] = [["127.0.0.1"]] * 2
    url = site.page().replace("127.0.0.1", host)
    with pytest.raises(AddressRefused, match=r"a loopback address.*agent\.private_addresses"):
        fetch(url)
    assert not site.requests
    assert fetch(url, site.place).endswith("hello")


def test_a_redirect_is_checked_again_and_takes_no_credentials_along(site, other):
    url = site.page(status=307, Location=other.page(), Set_Cookie="a=b").replace("//", "//me:pw@")
    with pytest.raises(AddressRefused, match=other.place):
        fetch(url, site.place)
    assert not other.requests
    assert fetch(url, "127.0.0.0/8").endswith("hello")
    assert site.requests[0].headers["Authorization"] == "Basic bWU6cHc="
    assert not {"Authorization", "Cookie"} & set(other.requests[0].headers)


def test_every_address_of_a_name_must_pass(site, names):
    names["site.test"] = [["127.0.0.1", "127.0.0.2"]]
    with pytest.raises(AddressRefused, match=r"leads to 127\.0\.0\.2"):
        fetch(site.page().replace("127.0.0.1", "site.test"), "127.0.0.1")
    assert not site.requests


def test_a_name_is_looked_up_once_and_its_addresses_are_tried_in_turn(site, names):
    names["site.test"] = [["127.0.0.2", "127.0.0.1"], ["127.0.0.3"]]
    assert fetch(site.page().replace("127.0.0.1", "site.test"), "site.test").endswith("hello")
    assert names["site.test"] == [["127.0.0.3"]]
    assert site.requests[0].headers["Host"] == f"site.test:{site.server_port}"


def test_tls_is_verified_for_the_name(names, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("site.test").configure_cert(context)
    names |= {"site.test": [["127.0.0.1"]] * 3, "other.test": [["127.0.0.1"]]}
    with ExitStack() as stack:
        site = stack.enter_context(serving(context))
        site.page()
        site.page(path="/away", status=302, Location=f"https://other.test:{site.server_port}/")
        url = f"https://site.test:{site.server_port}/"
        with pytest.raises(WakelineError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(url, site.place)
        monkeypatch.setenv("SSL_CERT_FILE", stack.enter_context(authority.cert_pem.tempfile()))
        assert fetch(url, site.place).endswith("hello")
        with pytest.raises(WakelineError, match=r"not valid for 'other\.test'"):
            fetch(f"{url}away", site.place)


def test_proxy_variables_are_ignored(site, other, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name)
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://{other.place}")
    assert fetch(site.page(), site.place).endswith("hello")
    assert not other.requests
