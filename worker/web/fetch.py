"""One page, fetched within the address rule and within bounds of time and size."""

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
from worker.web.charsets import decoded
from worker.web.readable import readable

T = TypeVar("T")

MAX_BYTES = 5 * 2**20
MAX_REDIRECTS = 10
TIMEOUT_SECONDS = 60
_CONNECT_SECONDS = 10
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
class FetchedPage:
    url: str
    text: str
    cut_at: int | None = None  # the bytes that were read, if there were more


@dataclass(frozen=True)
class Body:
    media: str
    data: bytes
    text: str | None  # None if it is binary
    cut: bool

    @property
    def is_html(self) -> bool:
        unnamed = not self.media and _HTML_START.match(self.text or "")
        return self.media in ("text/html", "application/xhtml+xml") or bool(unnamed)

    @property
    def is_xml(self) -> bool:
        """Feeds are often served as HTML or as plain text, so the first element counts before the type."""
        text = self.text or ""
        first = _FIRST_ELEMENT.search(text)
        root = first[1].lower() if first else ""
        if root in _FEED_ELEMENTS:
            return True
        if root == "html" or self.is_html:
            return False
        return self.media.endswith("xml") or text.startswith("<?xml")


async def fetch(address: str, rule: AddressRule) -> FetchedPage:
    return await request(address, rule, _read, {})


async def request(
    address: str,
    rule: AddressRule,
    read: Callable[[httpx2.Response, str], Awaitable[T]],
    headers: Mapping[bytes, bytes],
) -> T:
    """What `read` makes of the answer after all redirects. The time limit covers it too."""
    url = _web_url(address.strip())
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                async with _get(url, rule, headers) as response:
                    if not response.has_redirect_location:
                        return await read(response, _shown(url))
                url = _web_url(response.headers["location"], base=url)
    except TimeoutError:
        raise WakelineError(f"{_shown(url)} could not be read within {TIMEOUT_SECONDS} s.") from None
    except (httpx2.HTTPError, OSError) as error:
        cause = f"{_shown(url)} could not be fetched: {str(error) or type(error).__name__}"
        raise WakelineError(cause, "Check the address, or try later.") from None
    raise WakelineError(f"{_shown(url)} was reached after more than {MAX_REDIRECTS} redirects.")


def _web_url(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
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
    return list(dict.fromkeys(address for *_, place in found if (address := literal_address(str(place[0])))))


@asynccontextmanager
async def _get(
    url: httpx2.URL, rule: AddressRule, extra: Mapping[bytes, bytes]
) -> AsyncIterator[httpx2.Response]:
    """One request, sent to an address that the rule has passed.

    A bare transport keeps no cookies and ignores proxy variables: a proxy would look the name up again.
    Each request has its own, or a connection verified for one name could serve another.
    """
    host, port = url.raw_host.decode(), url.port or _PORTS[url.scheme]
    addresses = await _addresses(host, port)
    rule.check(host, port, addresses)
    headers = {"Host": url.netloc.decode(), **_HEADERS}
    if url.userinfo:
        headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
    sent = [*((name.encode(), value.encode()) for name, value in headers.items()), *extra.items()]
    extensions = {"sni_hostname": host.removesuffix("."), "timeout": {"connect": _CONNECT_SECONDS}}
    # Loading the certificates takes long enough to hold up other runs.
    verify = await asyncio.to_thread(httpx2.create_ssl_context)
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
    """Without `binary`, an answer whose type says that it is no text is left unread."""
    if not response.is_success:
        status = response.status_code
        raise WakelineError(f"{url} answered HTTP {status} {httpx2.codes.get_reason_phrase(status)}".strip())
    media = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    is_binary = _BINARY_TYPE.fullmatch(media)
    data, cut = await _body(response, url) if binary or not is_binary else (b"", False)
    return Body(media, data, None if is_binary else decoded(data, response.charset_encoding, cut=cut), cut)


async def _read(response: httpx2.Response, url: str) -> FetchedPage:
    body = await read_body(response, url, binary=False)
    if body.text is None:
        length = response.headers.get("content-length", "")
        size = f", {int(length):,} bytes" if length.isdecimal() else ""
        return FetchedPage(url, f"[Binary content, not shown: {body.media[:100] or 'unknown type'}{size}.]")
    text = await readable(body.text, url) if body.is_html else body.text
    return FetchedPage(url, text, MAX_BYTES if body.cut else None)


async def _body(response: httpx2.Response, url: str) -> tuple[bytes, bool]:
    """The body, and whether it was cut. httpx2 would unpack a compressed one without a limit."""
    received = bytearray()
    async for data in response.aiter_raw():
        received += data
        if len(received) > MAX_BYTES:
            break
    body = bytes(received)
    encoding = response.headers.get("content-encoding", "").strip().lower()
    if encoding in ("gzip", "x-gzip", "deflate"):
        # `deflate` comes with or without a header.
        for header in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):
            with suppress(zlib.error):
                body = zlib.decompressobj(header).decompress(received, MAX_BYTES + 1)
                break
        else:
            raise WakelineError(f"{url} sent damaged {encoding} data.")
    elif encoding not in ("", "identity"):
        raise WakelineError(f"{url} is compressed as {quoted(encoding)}, which cannot be read.")
    return body[:MAX_BYTES], max(len(received), len(body)) > MAX_BYTES
