"""Reads how much CPU time and memory processes use, as Linux accounts for it."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

import psutil

from benchmarks.stage import Process

MB = 10**6


def with_descendants(processes: Iterable[Process]) -> list[psutil.Process]:
    """The processes and their descendants."""
    roots = [psutil.Process(process.pid) for process in processes]
    return [member for root in roots for member in (root, *root.children(recursive=True))]


def cpu_seconds(pid: int) -> float:
    """The CPU time of all the process's threads, to the nanosecond. /proc counts only in steps of 10 ms."""
    return time.clock_gettime((~pid << 3) | 2)  # the clock that clock_getcpuclockid(3) names


def cpu_shares(groups: Sequence[Sequence[psutil.Process]], seconds: float) -> list[float]:
    """The percentage of a core that each group uses, all in the same span."""

    def used() -> list[float]:
        return [sum(cpu_seconds(member.pid) for member in group) for group in groups]

    before, started = used(), time.monotonic()
    time.sleep(seconds)
    after, span = used(), time.monotonic() - started
    return [100 * (end - start) / span for start, end in zip(before, after, strict=True)]


def pss(members: Iterable[psutil.Process]) -> float:
    """The processes' proportional set size in MB: a page that several processes share is divided among them."""
    total = 0
    for member in members:
        with suppress(psutil.NoSuchProcess):
            total += member.memory_full_info().pss
    return total / MB
