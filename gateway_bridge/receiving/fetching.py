"""Streams one file from a platform to the disk, within a limit of size and of time."""

import logging
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, BinaryIO

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platform_kit.http import TIMEOUT_SECONDS, HttpAnswer
from wakeline import __version__

if TYPE_CHECKING:
    import httpx2

_PIECE_BYTES = 64 * 1024


class TooLarge(Refused):
    def __init__(self) -> None:
        super().__init__(
            "it is larger than `attachments.max_size` allows for one message", "Send less, or raise that."
        )


class Fetcher:
    """Writes what it gets into `destination`. `deadline` is a value of `time.monotonic()`."""

    def __init__(self, destination: BinaryIO, max_bytes: int, deadline: float) -> None:
        self._destination = destination
        self._max_bytes = max_bytes
        self._deadline = deadline

    def get(self, url: str, token: str | None = None) -> HttpAnswer:
        """The answer has a body only if it is an error. Raises Refused or TryLater if no answer comes.

        The caller answers for the host of `url`. If that redirects to another, httpx2 leaves the token out.
        """
        import httpx2

        logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs each URL, and some hold a token
        headers = {"User-Agent": f"Wakeline/{__version__}", "Accept-Encoding": "identity"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        try:
            return self._stream(url, headers)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.TooManyRedirects, UnicodeError):
            raise Refused("its address leads to no file") from None
        except httpx2.HTTPError as error:
            raise TryLater(f"the download broke off ({type(error).__name__})") from None

    def _stream(self, url: str, headers: Mapping[str, str]) -> HttpAnswer:
        import httpx2

        with httpx2.stream(
            "GET", url, headers=headers, timeout=TIMEOUT_SECONDS, follow_redirects=True
        ) as response:
            body = b""
            if response.is_success:
                self._save(response)
            else:
                body = next(response.iter_bytes(_PIECE_BYTES), b"")
            return HttpAnswer(response.status_code, response.headers, body)

    def _save(self, response: "httpx2.Response") -> None:
        if int(response.headers.get("content-length", 0)) > self._max_bytes:
            raise TooLarge
        self._destination.seek(0)
        self._destination.truncate()
        for piece in response.iter_bytes():
            if self._destination.tell() + len(piece) > self._max_bytes:
                raise TooLarge
            if time.monotonic() > self._deadline:
                raise TryLater("the download took too long")
            self._destination.write(piece)
