"""Puts Celery's threads under Linux's batch scheduling policy, and the jobs' programs back under the normal one.

Under the normal policy, a thread that wakes takes the core at once, often from the thread that holds Python's
interpreter lock, and then has to wait for that lock. A batch thread gets the same share of the CPU, but lets the
running thread go on.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_MAY_CHANGE_POLICY = False
with suppress(OSError):  # a sandbox may refuse the call
    # If the owner started the worker under another policy, the worker and its commands keep that one.
    _MAY_CHANGE_POLICY = sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER


@contextmanager
def batch_policy() -> Iterator[None]:
    """Applies the batch policy to this thread, and so to the threads and processes that it starts in the block."""
    _set_policy(0, batch=True)
    try:
        yield
    finally:
        use_normal_policy(0)


def use_normal_policy(task: int) -> None:
    """Puts a process back under the normal policy, so that the programs which it starts have that policy too.

    `task` is its pid, or 0 for this thread.
    """
    _set_policy(task, batch=False)


def _set_policy(task: int, *, batch: bool) -> None:
    if sys.platform == "linux" and _MAY_CHANGE_POLICY:
        with suppress(OSError):
            os.sched_setscheduler(task, os.SCHED_BATCH if batch else os.SCHED_OTHER, os.sched_param(0))
