"""Times each page on 10,000 jobs and 100,000 runs: python -m tests.console.web.pages.measure"""

import statistics
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from tests.console.web.pages.conftest import Site
from tests.console.web.pages.scene import start_services
from tests.support.redis_server import RedisServer
from tests.support.rig import Rig
from wakeline.operations.revisions import unsaved
from wakeline.store.keys import key

JOBS, RUNS, LOOKS = 10_000, 100_000, 5
PATHS = ("/", "/jobs", "/jobs?page=200", "/jobs?q=job+77", "/jobs/j0", "/runs", "/runs?page=2000")
PATHS += ("/runs?show=failed", "/runs/r5", "/wakes", "/outbox", "/workers", "/spend")
# Copies of a real run: a tenth for the first job, and the rest spread over all.
COPY_RUNS = """
local fields, prefix = redis.call('HGETALL', KEYS[1]), ARGV[1]
for n = tonumber(ARGV[2]), tonumber(ARGV[3]) do
  local id, job = 'r' .. n, 'j' .. (n % 10 == 0 and 0 or n % ARGV[4])
  redis.call('HSET', prefix .. 'run:' .. id, unpack(fields))
  redis.call('HSET', prefix .. 'run:' .. id, 'job_id', job, 'status', n % 47 == 0 and 'failed' or 'succeeded')
  redis.call('ZADD', prefix .. 'runs', n, id)
  redis.call('ZADD', prefix .. 'job-runs:' .. job, n, id)
  if n % 47 == 0 then redis.call('ZADD', prefix .. 'failed-runs', n, id) end
end
"""


def fill(rig):
    job, run = rig.create("*/5 * * * *").job, key("run", "default", rig.result("a line\n" * 20).id)
    for number in range(JOBS):
        rig.store.jobs.save(
            unsaved("default", job.model_copy(update={"id": f"j{number}", "name": f"job {number}"}), rig.now)
        )
    for start in range(0, RUNS, 2000):
        rig.redis.eval(
            COPY_RUNS, 1, run, key("runs", "default").removesuffix("runs"), start, start + 1999, JOBS
        )
    start_services(rig)


def main():
    with RedisServer() as server, tempfile.TemporaryDirectory() as folder:
        rig = Rig(server.url, Path(folder), pytest.MonkeyPatch())
        fill(rig)
        site, redis = Site(rig.home), psutil.Process(rig.redis.info("server")["process_id"])
        for path in PATHS:
            site.owner.get(path).raise_for_status()
            walls, before = [], time.process_time() + sum(redis.cpu_times()[:2])
            for _ in range(LOOKS):
                start = time.perf_counter()
                site.owner.get(path).raise_for_status()
                walls.append(time.perf_counter() - start)
            cpu = (time.process_time() + sum(redis.cpu_times()[:2]) - before) / LOOKS
            print(
                f"{path:22} median {statistics.median(walls) * 1000:5.0f} ms, CPU {cpu * 1000:4.0f} ms",
                flush=True,
            )
        site.close()


if __name__ == "__main__":
    main()
