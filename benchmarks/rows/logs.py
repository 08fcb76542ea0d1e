"""What much output costs: one run that prints 200 MB, and many that each print 100 KB."""

import json
import time
from contextlib import suppress
from threading import Event, Thread

import httpx2
import psutil

from benchmarks.deployment import Deployment
from benchmarks.figures import Comparison, Row
from benchmarks.stage import Stage, check, loading, until
from benchmarks.usage import MB, with_descendants
from wakeline.config.home import DEFAULT_PROFILE
from wakeline.store.jobs import new_run_id
from wakeline.store.keys import key

_LINE = "%.0f INFO copied a file from /srv/photos to the archive, and checked its hash"
_LINE_BYTES = 80
_JOBS = 100


class _Growth:
    """Watches by how many MB the resident memory of any one of Wakeline's processes rises during a `with` block."""

    def __init__(self, wakeline: Deployment) -> None:
        self._before = {member: member.memory_info().rss for member in with_descendants(wakeline.processes)}
        self._done = Event()
        self._thread = Thread(target=self._watch)
        self.most = 0.0

    def __enter__(self) -> "_Growth":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(0.02):
            for member, before in self._before.items():
                with suppress(psutil.NoSuchProcess):
                    self.most = max(self.most, (member.memory_info().rss - before) / MB)


def _printing(size: int) -> list[str]:
    return ["seq", "-f", _LINE, str(size // _LINE_BYTES)]


def _run(wakeline: Deployment, jobs: list[str], times: int = 1) -> None:
    """Runs each job so many times, and waits until all output has left Redis."""
    total = wakeline.run_count()
    for _ in range(times):
        with loading(wakeline.redis):
            for job in jobs:
                wakeline.store.runs.start_by_hand(DEFAULT_PROFILE, job, new_run_id())
        total += len(jobs)
        wakeline.await_runs(total)
    until(lambda: not wakeline.redis.exists(key("large_outputs")), "the output to leave Redis")


def _stored_bytes(wakeline: Deployment) -> int:
    return sum(
        wakeline.redis.memory_usage(name, samples=0) or 0 for name in wakeline.redis.scan_iter(count=1000)
    )


def _at_most(work: str, unit: str, figure: float, limit: float) -> Comparison:
    peers = {"The limit": [limit]}
    return Comparison(
        work=work, unit=unit, ours=[figure], peers=peers, goal="times as much at most", target=1
    )


def _one_large_run(stage: Stage) -> Row:
    size = stage.size(200, 20) * MB
    wakeline = Deployment(stage).up()
    _run(wakeline, wakeline.add("first", 1, {"command": ["true"]}))
    jobs = wakeline.add("large", 1, {"command": _printing(size)})
    before = _stored_bytes(wakeline)
    with _Growth(wakeline) as growth:
        _run(wakeline, jobs)
    left = _stored_bytes(wakeline) - before
    (run,) = wakeline.succeeded(1)
    middle = size // _LINE_BYTES // 2
    seconds, printed = wakeline.command("runs", "search", f"{middle} INFO", "--json")
    check([match["line"] for match in json.loads(printed)["matches"]] == [middle], "The line was not found.")
    work = f"A run that prints {size // MB} MB"
    return Row(
        comparisons=[
            _at_most(f"{work}: the most that a process grows", "MB", growth.most, 30),
            _at_most(f"{work}: what it leaves in Redis", "KB", left / 1000, 100),
        ],
        facts={"Searching that log, s": seconds, "That log on disk, MB": run.logs[0].size / MB},
    )


def _many_runs(stage: Stage) -> Row:
    count = stage.size(10_000, 1000)
    # By default only 256 MB of output is kept, and most of these runs would be removed.
    wakeline = Deployment(stage, retention={"output": "2g"}).up()
    _run(wakeline, wakeline.add("job", _JOBS, {"command": _printing(104_000)}), count // _JOBS)
    check(wakeline.run_count() == count, "Runs were removed.")
    held = wakeline.redis.info()["used_memory"] / MB
    token = wakeline.command("dashboard", "--token")[1].strip()

    def listed(limit: int) -> int:
        url = f"http://127.0.0.1:{wakeline.port}/api/v1/runs?limit={limit}"
        with httpx2.stream(
            "GET", url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
        ) as answer:
            return sum(map(len, answer.iter_bytes()))

    listed(1)  # the web libraries are loaded at the first request
    started = time.monotonic()
    with _Growth(wakeline) as growth:
        check(listed(1000) > 200 * MB, "The list lacks output.")
    return Row(
        comparisons=[
            _at_most(f"Redis after {count:,} runs that each print 100 KB", "MB", held, 40),
            _at_most(
                "Listing 1,000 of them over the API: the most that a process grows", "MB", growth.most, 30
            ),
        ],
        facts={"That listing, s": time.monotonic() - started},
    )


def measure(stage: Stage) -> Row:
    with Stage(stage.quick) as own:
        large = _one_large_run(own)
    many = _many_runs(stage)
    return Row(comparisons=large.comparisons + many.comparisons, facts=large.facts | many.facts)
