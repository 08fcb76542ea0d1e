"""The HTTP client of the platforms. Each request is bounded in time and size, and its errors name no URL."""

import json
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from gateway_bridge.platform import Refused, TryLater
from wakeline import __version__

if TYPE_CHECKING:
    import httpx2

TIMEOUT_SECONDS = 20
# A server may work on a large file for a while before it answers, and giving up then would send the file twice.
UPLOAD_TIMEOUT_SECONDS = 120
_CONNECT_SECONDS = 10
_MAX_BYTES = 2**20
# The limit for a batch of incoming messages. It is high, since a batch that is cut short is asked for again for ever.
BATCH_BYTES = 64 * 2**20
_TEMPORARY = (408, 425, 429)


@dataclass(frozen=True)
class HttpAnswer:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> dict[str, Any]:
        """The body as a JSON object. Empty if it is anything else, such as a proxy's error page."""
        try:
            value = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    @property
    def retry_after(self) -> float | None:
        """The seconds that the Retry-After header asks for, as a number or as a date."""
        value = self.headers.get("retry-after", "")
        try:
            if value[:1].isdigit():
                return float(value)
            return parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None

    def check(self, detail: str = "") -> None:
        """Raises TryLater or Refused unless the status is a success. `detail` is the platform's own error text."""
        if 200 <= self.status < 300:
            return
        cause = f"HTTP {self.status}"
        if detail:
            cause += f": {detail}"
        if self.status in _TEMPORARY or self.status >= 500:
            # A gateway that gave up waiting cannot tell what the server behind it did.
            raise TryLater(cause, after=self.retry_after, unsure=self.status == 504)
        if self.status < 400:
            raise Refused(f"{cause}, a redirect", "Use the address that it leads to.")
        raise Refused(cause)


@cache
def _client(use_proxy: bool = True) -> "httpx2.Client":
    import httpx2

    logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs each URL, and some hold a token
    return httpx2.Client(
        timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=_CONNECT_SECONDS),
        # One stuck chat must not make another wait for a connection.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        trust_env=use_proxy,
        headers={"User-Agent": f"Wakeline/{__version__}", "Accept-Encoding": "identity"},
    )


def request(
    method: str, url: str, *, max_bytes: int = _MAX_BYTES, use_proxy: bool = True, **options: Any
) -> HttpAnswer:
    """Takes httpx2's options, and reads up to about `max_bytes`. Raises TryLater if no answer comes."""
    import httpx2  # imported late, since commands load the platforms only to check targets

    if "files" in options or hasattr(options.get("content"), "read"):
        options["timeout"] = httpx2.Timeout(UPLOAD_TIMEOUT_SECONDS, connect=_CONNECT_SECONDS)
    try:
        with _client(use_proxy).stream(method, url, **options) as response:
            deadline = time.monotonic() + 3 * TIMEOUT_SECONDS  # from now, since an upload may have taken long
            body = bytearray()
            for data in response.iter_bytes():
                body += data
                if len(body) > max_bytes or time.monotonic() > deadline:
                    break
            return HttpAnswer(response.status_code, response.headers, bytes(body))
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError, UnicodeError):
        raise Refused(
            "its address or token holds characters that HTTP does not take", "Correct it."
        ) from None
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        raise TryLater(f"no connection ({error or 'timed out'})", unreached=True) from None
    except httpx2.HTTPError as error:
        raise TryLater(f"no answer ({type(error).__name__})", unsure=True) from None
