"""Starts the private Redis and ends, so that compose's `redis` container keeps no Python in memory.

deploy/image/redis runs this while it holds the lock on Redis's folder. It names a file for Redis's pid, and
then watches and stops Redis itself.
"""

import logging
import sys
from pathlib import Path

from console.processes import run_without_cli, service_process
from console.up.redis_child import RedisChild

log = logging.getLogger(__name__)


def main() -> None:
    with service_process("redis") as (home, stop):
        redis = RedisChild(home, stop)
        redis.start_when_there_is_room()
        log.info("Redis's own log is %s.", redis.private.log)
        if redis.process:
            Path(sys.argv[1]).write_text(f"{redis.process.pid}\n")


if __name__ == "__main__":
    run_without_cli(main)
