"""Keeps the trusted certificates for an hour. Loading them takes ten times as long as checking an unchanged feed."""

import asyncio
import os
import ssl
import time
from functools import lru_cache
from threading import Lock

import httpx2

_KEEP_SECONDS = 3600
_loading = Lock()


async def tls_context() -> ssl.SSLContext:
    return await asyncio.to_thread(_current)  # loading takes long enough to hold up other runs


def _current() -> ssl.SSLContext:
    with _loading:
        return _load(time.monotonic() // _KEEP_SECONDS, os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))


@lru_cache(maxsize=1)
def _load(*_cache_key: object) -> ssl.SSLContext:
    return httpx2.create_ssl_context()
