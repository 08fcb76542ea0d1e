"""Linux's batch policy for Celery's threads.

Under the usual policy a thread that wakes takes the core at once, often from the one that holds the interpreter,
and then has to wait for it. A batch thread has the same share of the CPU, but waits its turn.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_OURS_TO_CHOOSE = False
with suppress(OSError):  # a sandbox may refuse the call
    # A policy that the owner has chosen for the worker stays, for its commands too.
    _OURS_TO_CHOOSE = sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER


@contextmanager
def batch_policy() -> Iterator[None]:
    """For this thread, and the threads and processes that it starts meanwhile."""
    _choose(0, batch=True)
    try:
        yield
    finally:
        use_normal_policy(0)


def use_normal_policy(task: int) -> None:
    """For a process or thread that starts the owner's programs, which would inherit the policy. 0 is this thread."""
    _choose(task, batch=False)


def _choose(task: int, *, batch: bool) -> None:
    if sys.platform == "linux" and _OURS_TO_CHOOSE:
        with suppress(OSError):
            os.sched_setscheduler(task, os.SCHED_BATCH if batch else os.SCHED_OTHER, os.sched_param(0))
