"""The beat's chore for other machines: their bundles go out, and their memories come back."""

import time

from wakeline.config.home import Home
from wakeline.operations.bundle_publishing import BundlePublisher
from wakeline.store import Store

# How long the first machine to join waits for its bundle, at most.
_UNWANTED_SECONDS = 3
# Looking at a large profile must not take more than a fiftieth of the time.
_REST = 50


class Bundling:
    def __init__(self, home: Home, store: Store) -> None:
        self._publisher = BundlePublisher(home, store)
        self._look_at = 0.0

    def look(self) -> None:
        if time.monotonic() >= self._look_at:
            began = time.thread_time()
            wanted = self._publisher.publish()
            rest = min((time.thread_time() - began) * _REST, 5) if wanted else _UNWANTED_SECONDS
            self._look_at = time.monotonic() + rest
