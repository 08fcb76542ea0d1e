"""A person who keeps asking Wakeline numbered questions, through the stand-in for Telegram."""

import time

from tests.faults.servers import move_to_hub
from tests.gateway_bridge.platforms.telegram import PERSON, Telegram


class Bot(Telegram):
    def __init__(self, network):
        super().__init__(time.time)
        self._server, self.url = move_to_hub(self._server, network, 8082)
        self.credentials |= {"TELEGRAM_API_URL": self.url, "TELEGRAM_ALLOWED_USERS": PERSON}
        self.asked = 0
        self.is_heard = False

    def _serve(self, request):
        if len(request.raw) < int(request.headers.get("Content-Length", 0)):  # The sender was killed.
            return None
        return super()._serve(request)

    def getUpdates(self, fields):
        # A bridge's very first poll skips what was written before it, and has a negative offset.
        if fields["offset"] >= 0:
            self.is_heard = True
        return super().getUpdates(fields)

    @property
    def has_planned_failure(self):
        return bool(self._planned)

    def ask(self):
        self.asked += 1
        self.say(f"question {self.asked}")

    def replies(self):
        with self._lock:
            return [seen.text for seen in self.seen(PERSON, 0)]
