"""Fetches one page with GET, only from addresses that the `AddressRule` allows, and within limits of time and size."""

import asyncio
import re
import socket
import zlib
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import httpx2

from wakeline import __version__
from wakeline.common.addresses import Address, AddressRule, literal_address
from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.common.request_rule import RequestRule
from worker.web.charsets import page_text
from worker.web.tls import tls_context

T = TypeVar("T")

MAX_BYTES = 5 * 2**20
MAX_REDIRECTS = 10
TIMEOUT_SECONDS = 60
_CONNECT_SECONDS = 10
_WITHHELD = "wakeline.headers_withheld"
_PORTS = {"http": 80, "https": 443}
_HEADERS = {
    "User-Agent": f"Wakeline/{__version__}",
    "Accept": "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip, deflate",
}
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/(?!.*\+xml).*|application/(pdf|zip|gzip)")
_FIRST_ELEMENT = re.compile(r"<([A-Za-z][\w:.-]*)")
_FEED_ELEMENTS = ("rss", "feed", "rdf:rdf")
_HTML_START = re.compile(r"\s*<(!doctype html|html|head|body)\b", re.I)


@dataclass(frozen=True)
class Body:
    media: str  # the Content-Type without its parameters, or "" if the server sent none
    data: bytes
    text: str | None  # None if it is binary
    cut: bool  # whether it was longer than MAX_BYTES
    charset: str | None = None  # as the Content-Type names it

    @property
    def is_html(self) -> bool:
        if self.media:
            return self.media in ("text/html", "application/xhtml+xml")
        return bool(_HTML_START.match(self.text or ""))

    @property
    def is_pdf(self) -> bool:
        """PDFs are often served as `application/octet-stream`, so their first bytes count too."""
        return self.media == "application/pdf" or self.data.startswith(b"%PDF-")

    @property
    def is_feed(self) -> bool:
        """Whether it starts as RSS or Atom does, whatever its type says."""
        return (self.text or "").lstrip().startswith("<") and self._first_element in _FEED_ELEMENTS

    @property
    def is_xml(self) -> bool:
        """Feeds are often served as HTML or as plain text, so the first element counts before the type."""
        root = self._first_element
        if root in _FEED_ELEMENTS:
            return True
        if root == "html" or self.is_html:
            return False
        return self.media.endswith("xml") or (self.text or "").startswith("<?xml")

    @property
    def _first_element(self) -> str:
        first = _FIRST_ELEMENT.search(self.text or "")
        return first[1].lower() if first else ""


async def request(
    address: str,
    rule: AddressRule,
    read: Callable[[httpx2.Response, str], Awaitable[T]],
    headers: Mapping[bytes, bytes],
) -> T:
    """Follows all redirects, and returns what `read` makes of the last response. The time limit covers `read`.

    `headers` go with every request. Those of a `RequestRule` may be secrets, so they stay with the first server.
    """
    url = _web_url(address.strip())
    private_headers: Mapping[str, str] = {}
    charset = None
    if isinstance(rule, RequestRule):
        private_headers, charset = rule.headers, rule.charset
    withheld = False
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                async with _get(url, rule, headers, private_headers) as response:
                    if not response.has_redirect_location:
                        response.extensions[_WITHHELD] = withheld
                        if charset:
                            response.headers["content-type"] = f"{_media(response)}; charset={charset}"
                        return await read(response, _shown(url))
                previous, url = url, _web_url(response.headers["location"], base=url)
                if private_headers and not _is_same_server(previous, url):
                    private_headers, withheld = {}, True
    except TimeoutError:
        raise WakelineError(f"{_shown(url)} could not be read within {TIMEOUT_SECONDS} s.") from None
    except (httpx2.HTTPError, OSError) as error:
        cause = f"{_shown(url)} could not be fetched: {str(error) or type(error).__name__}"
        raise WakelineError(cause, "Check the address, or try later.") from None
    raise WakelineError(f"{_shown(url)} was reached after more than {MAX_REDIRECTS} redirects.")


def _is_same_server(old: httpx2.URL, new: httpx2.URL) -> bool:
    """Whether the scheme, host and port stay the same. A move from http to https on the usual ports counts too."""
    if (old.host, old.port) != (new.host, new.port):  # a scheme's usual port is None
        return False
    return old.scheme == new.scheme or (new.scheme == "https" and new.port is None)


def withheld_headers_note(response: httpx2.Response) -> str | None:
    """Explains that a redirect led to a server which did not get the watcher's headers, if that happened."""
    if not response.extensions.get(_WITHHELD):
        return None
    return (
        "A redirect led to another server, which does not get the watcher's headers. "
        "If it should, watch its address instead."
    )


def _media(response: httpx2.Response) -> str:
    media, _, _ = response.headers.get("content-type", "").partition(";")
    return str(media).strip().lower()


def _web_url(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    """Parses an http or https address. With `base`, the text is the target of a redirect from there."""
    with suppress(httpx2.InvalidURL, ValueError):
        url = base.join(text) if base else httpx2.URL(text)
        if url.scheme in _PORTS and url.host and (url.port is None or 0 < url.port < 2**16):
            return url
    if base:
        raise WakelineError(
            f"{_shown(base)} redirects to {quoted(text)}, which is not an http or https address."
        )
    fix = "Write it like https://example.com/page."
    raise BadInput(f"{quoted(text)} is not an http or https address", fix, field="url")


def _shown(url: httpx2.URL) -> str:
    return str(url.copy_with(userinfo=b"", fragment=None))


async def _addresses(host: str, port: int) -> list[Address]:
    if literal := literal_address(host):
        return [literal]
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise WakelineError(f"The name {quoted(host)} does not resolve", "Check the address.") from None
    addresses = [literal_address(str(socket_address[0])) for *_, socket_address in found]
    return list(dict.fromkeys(address for address in addresses if address))


@asynccontextmanager
async def _get(
    url: httpx2.URL, rule: AddressRule, extra: Mapping[bytes, bytes], private: Mapping[str, str]
) -> AsyncIterator[httpx2.Response]:
    """Sends one request. It looks the name up once, and connects to the very addresses that the rule has checked.

    It uses a bare transport, which keeps no cookies and ignores proxy variables: a proxy would look the name up
    again. Each request has its own transport, or a TLS connection verified for one name could serve another.
    """
    host, port = url.raw_host.decode(), url.port or _PORTS[url.scheme]
    addresses = await _addresses(host, port)
    rule.check(host, port, addresses)
    headers = {"Host": url.netloc.decode(), **_HEADERS}
    if url.userinfo:
        headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
    replaced = {name.lower() for name in private}
    headers = {name: value for name, value in headers.items() if name.lower() not in replaced} | dict(private)
    sent = [*((name.encode(), value.encode()) for name, value in headers.items()), *extra.items()]
    extensions = {"sni_hostname": host.removesuffix("."), "timeout": {"connect": _CONNECT_SECONDS}}
    verify = await tls_context()
    failure: httpx2.HTTPError = httpx2.ConnectError("it has no address")
    async with httpx2.AsyncHTTPTransport(verify=verify) as transport:
        for address in addresses:
            pinned = url.copy_with(host=str(address))
            try:
                response = await transport.handle_async_request(
                    httpx2.Request("GET", pinned, headers=sent, extensions=extensions)
                )
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                failure = error
                continue
            async with aclosing(response):
                yield response
            return
    raise failure


async def read_body(response: httpx2.Response, url: str, *, binary: bool) -> Body:
    """Reads a successful response. If its type says that it is binary, it is downloaded only with `binary`."""
    if not response.is_success:
        status = response.status_code
        cause = f"{url} answered HTTP {status} {httpx2.codes.get_reason_phrase(status)}".strip()
        raise WakelineError(cause, withheld_headers_note(response) or "")
    media = _media(response)
    has_binary_type = _BINARY_TYPE.fullmatch(media)
    if has_binary_type and not binary:
        return Body(media, b"", text=None, cut=False)
    data, cut = await _read_bytes(response, url)
    if has_binary_type:
        return Body(media, data, text=None, cut=cut)
    charset = response.charset_encoding
    return Body(media, data, page_text(data, charset, cut=cut), cut, charset)


async def _read_bytes(response: httpx2.Response, url: str) -> tuple[bytes, bool]:
    """The body, and whether it was cut at MAX_BYTES."""
    received = bytearray()
    # The raw bytes are unpacked here, so that the limit also holds for what they unpack to.
    async for data in response.aiter_raw():
        received += data
        if len(received) > MAX_BYTES:
            break
    encoding = response.headers.get("content-encoding", "").strip().lower()
    body = _decompressed(bytes(received), encoding, url)
    cut = len(received) > MAX_BYTES or len(body) > MAX_BYTES
    return body[:MAX_BYTES], cut


def _decompressed(data: bytes, encoding: str, url: str) -> bytes:
    if encoding in ("", "identity"):
        return data
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise WakelineError(f"{url} is compressed as {quoted(encoding)}, which cannot be read.")
    # Servers send `deflate` with or without a header.
    with_header, without_header = zlib.MAX_WBITS | 32, -zlib.MAX_WBITS
    for wbits in (with_header, without_header):
        with suppress(zlib.error):
            return zlib.decompressobj(wbits).decompress(data, MAX_BYTES + 1)
    raise WakelineError(f"{url} sent damaged {encoding} data.")
