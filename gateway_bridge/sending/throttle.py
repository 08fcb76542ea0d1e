"""Enforces the rate limits that several targets share: a bot's, or a chat's over all its threads.

The outbox paces each target by itself, in Redis. These limits are counted in one process.
"""

import time
from collections import deque
from collections.abc import Sequence
from threading import Lock

from gateway_bridge.platform import Rate, TryLater
from wakeline.model.targets import Target

# A longer wait goes back to the outbox, so that it holds no thread and delays no shutdown.
_MAX_SLEEP = 2
# Requests take unequal times to arrive, so two can arrive closer together than they were sent.
_MARGIN = 0.05


class Throttle:
    def __init__(self, bot: Sequence[Rate]) -> None:
        self._bot = bot
        self._lock = Lock()
        # The times and targets of the latest sends: by chat, and under "" for the whole bot.
        self._sends: dict[str, deque[tuple[float, Target]]] = {}

    def admit(self, target: Target, chat: Sequence[Rate] = ()) -> None:
        """Returns when one more send to the target is within the limits, or raises TryLater."""
        limits = {name: rates for name, rates in {"": self._bot, target.chat: chat}.items() if rates}
        with self._lock:
            now = time.monotonic()
            wait = max([0, *(self._wait(name, rates, target, now) for name, rates in limits.items())])
            if wait > _MAX_SLEEP:
                raise TryLater("other messages have used up the rate limit", after=wait)
            for name in limits:
                self._sends[name].append((now + wait, target))
        if wait:
            time.sleep(wait)

    def _wait(self, name: str, rates: Sequence[Rate], target: Target, now: float) -> float:
        """The seconds until these rates allow a send.

        If all recent sends went to this same target, there is no wait here, because the outbox paces that target.
        """
        sends = self._sends.setdefault(name, deque(maxlen=max(rate.count for rate in rates)))
        waits = [0.0]
        for rate in rates:
            recent = sorted((at for at, _ in sends), reverse=True)[: rate.count]
            if len(recent) == rate.count and any(to != target and at >= recent[-1] for at, to in sends):
                waits.append(recent[-1] + rate.seconds + _MARGIN - now)
        return max(waits)
