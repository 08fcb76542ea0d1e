"""The beat's chore of publishing the profiles for other machines, and of writing the memories that they send back."""

import time

from wakeline.config.home import Home
from wakeline.operations.bundle_publishing import BundlePublisher
from wakeline.store import Store

# The pause between checks while no machine has joined. The first machine to join waits at most this long for its
# bundle.
_IDLE_SECONDS = 3
# After a look, the beat rests this many times as long as the look took, so that a large profile costs little CPU.
_REST_FACTOR = 50
_MAX_REST_SECONDS = 5


class Bundling:
    def __init__(self, home: Home, store: Store) -> None:
        self._publisher = BundlePublisher(home, store)
        self._look_at = 0.0

    def look(self) -> None:
        if time.monotonic() < self._look_at:
            return
        began = time.thread_time()
        is_wanted = self._publisher.publish()
        took = time.thread_time() - began
        rest: float = _IDLE_SECONDS
        if is_wanted:
            rest = min(took * _REST_FACTOR, _MAX_REST_SECONDS)
        self._look_at = time.monotonic() + rest
