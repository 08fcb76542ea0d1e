"""Keeps the end of what an MCP server writes to stderr, to quote it when the server fails."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

# Far more than is shown, so that a secret is still whole when it is masked.
_KEPT_BYTES = 16 * 1024
# As much as a pipe can hold, so one read empties it.
_READ_BYTES = 2**20


class StderrTail:
    def __init__(self) -> None:
        self._kept = b""
        self._source: int | None = None

    @contextmanager
    def pipe(self) -> Iterator[TextIO]:
        """Yields the server's stderr. We read it all the time, because a full pipe would block the server."""
        loop = asyncio.get_running_loop()
        source, sink = os.pipe()
        os.set_blocking(source, False)
        self._source = source
        loop.add_reader(source, self._read)
        with open(sink, "w", encoding="utf-8") as file:
            try:
                yield file
            finally:
                self._read()
                self._source = None
                loop.remove_reader(source)
                os.close(source)

    def text(self) -> str:
        self._read()
        return self._kept.decode(errors="replace")

    def _read(self) -> None:
        if self._source is None:
            return
        try:
            self._kept = (self._kept + os.read(self._source, _READ_BYTES))[-_KEPT_BYTES:]
        except BlockingIOError:
            return
