"""The home's Redis for the length of one command, started if `up` is not running it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from console.up.child import Child
from console.up.private_redis import PrivateRedis, answers
from console.up.supervisor import only_one
from wakeline.errors import WakelineError
from wakeline.home import Home

_STOP_SECONDS = 60


@contextmanager
def borrowed_redis(home: Home) -> Iterator[str]:
    """Yields its URL."""
    home.make_folders()
    url = home.redis_url()
    if url and (not home.has_private_redis or answers(url)):
        yield url
        return
    private = PrivateRedis(home)
    with only_one(home), private.claimed():
        redis = Child("redis", private.prepare, private.folder, os.environ, home.state)
        redis.start()
        try:
            while not answers(url := home.redis_url()) or url is None:
                if not redis.alive:
                    raise WakelineError("Redis did not start", private.last_words())
                time.sleep(0.05)
            yield url
        finally:
            redis.stop(_STOP_SECONDS)
