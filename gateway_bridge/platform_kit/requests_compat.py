"""Lets us see the HTTP responses that Apprise gets. This is the only module that reaches into `requests`.

Apprise's plugins call `requests.post` and the like, and offer no hook or session of ours. So importing this module
wraps `requests.Session.send`, through which every such call goes. The wrapper changes no request and no response.

tests/gateway_bridge/platform_kit/test_requests_compat.py checks what this relies on.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import requests

ResponseObserver = Callable[[requests.Response], None]

_observer: ContextVar[ResponseObserver | None] = ContextVar("response_observer", default=None)
_original_send = requests.Session.send


def _observed_send(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> Any:
    response = _original_send(session, request, **options)
    observer = _observer.get()
    if observer is not None:
        observer(response)
    return response


requests.Session.send = _observed_send  # type: ignore[assignment,method-assign]


@contextmanager
def observing_responses(observer: ResponseObserver) -> Iterator[None]:
    """Calls `observer` with each response that `requests` gets in this thread, until the block ends."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)
