"""Gives one command, such as `backup`, the home's Redis. If that is not running, it is started for the command."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from console.up.private_redis import redis_answers
from console.up.redis_child import RedisChild
from console.up.up_lock import holding_up_lock
from wakeline.config.home import Home

_STOP_SECONDS = 60


@contextmanager
def borrowed_redis(home: Home) -> Iterator[str]:
    """Yields the URL of Redis. A Redis that is started here is stopped afterwards."""
    home.make_folders()
    url = home.redis_url()
    if url and (not home.has_private_redis or redis_answers(url)):
        yield url
        return
    redis = RedisChild(home, Event())
    with holding_up_lock(home), redis.private.claimed():
        try:
            redis.start()
            yield home.redis_url_file.read_text().strip()
        finally:
            redis.stop(_STOP_SECONDS)
