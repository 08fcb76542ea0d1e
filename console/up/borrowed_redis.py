"""The home's Redis for the length of one command, started if `up` is not running it."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from console.up.private_redis import answers
from console.up.redis_child import RedisChild
from console.up.supervisor import only_one
from wakeline.config.home import Home

_STOP_SECONDS = 60


@contextmanager
def borrowed_redis(home: Home) -> Iterator[str]:
    """Yields its URL."""
    home.make_folders()
    url = home.redis_url()
    if url and (not home.has_private_redis or answers(url)):
        yield url
        return
    redis = RedisChild(home, Event())
    with only_one(home), redis.private.claimed():
        try:
            redis.start()
            yield home.redis_url_file.read_text().strip()
        finally:
            redis.stop(_STOP_SECONDS)
