"""Works out how long to wait before the next send to a chat, for its rate limits or after a failure."""

from collections.abc import Sequence
from datetime import datetime

from gateway_bridge.platform import Rate

_MAX_BACKOFF = 120
# A wrong Retry-After must not silence a chat for days.
_MAX_RETRY_AFTER = 6 * 3600
# Requests take unequal times to arrive, so two can arrive closer together than they were sent.
_MARGIN = 0.05
_SHORTEST_ASIDE = 60
_MAX_ASIDE = 3600


def rate_pause(rates: Sequence[Rate], earlier: Sequence[datetime], now: datetime) -> float:
    """After a send at `now`, the wait that keeps the next one within every rate."""
    # A send that is dated in the future was made while the clock was wrong.
    ages = [(now - moment).total_seconds() for moment in earlier if moment <= now]
    ages.append(0)  # the send at `now`
    wait = 0.0
    for rate in rates:
        if len(ages) >= rate.count:
            # The next send may go when the oldest of the last `count` sends has left the span.
            wait = max(wait, rate.seconds + _MARGIN - ages[-rate.count])
    return wait


def aside_pause(aside_for: float) -> float:
    """The wait before the next try of a message that was set aside. It equals the time spent aside so far."""
    return min(max(aside_for, _SHORTEST_ASIDE), _MAX_ASIDE)


def backoff(failing_for: float, retry_after: float | None) -> float:
    """The wait after a failure: what the platform asked for, or else half as long as the chat has been failing."""
    if retry_after is not None and retry_after > 0:
        return min(retry_after, _MAX_RETRY_AFTER)
    return min(max(failing_for / 2, 1), _MAX_BACKOFF)
