"""Makes a long poll in a thread of its own, so that the bridge can stop while the server holds the request open."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Event, Thread
from typing import TypeVar

from gateway_bridge.platform_kit import http

# How long the server may hold a poll open. This must be less than the HTTP client's timeout.
SECONDS = http.TIMEOUT_SECONDS - 5

T = TypeVar("T")


def long_poll(ask: Callable[[], T], stop: Event, each_second: Callable[[], None] = lambda: None) -> T | None:
    """Returns what `ask` returns, or None once `stop` is set.

    After a stop the answer is dropped, so it must be one that can be asked for again.
    """
    answer: Future[T] = Future()

    def work() -> None:
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)

    if not stop.is_set():
        Thread(target=work, name="long-poll", daemon=True).start()
    while not stop.is_set():
        each_second()
        if wait([answer], timeout=1).done and not stop.is_set():
            return answer.result()
    return None
