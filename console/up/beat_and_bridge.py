"""Runs the beat and the bridge as threads of one process, which saves the 20 MB that a second one takes.

If either fails, the process ends, and each is started again as a process of its own. So a beat that keeps failing does
not silence the bridge, which must report it.
"""

import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event, Thread

from beat.public import run_beat
from console.processes import service_process
from gateway_bridge.public import Catalog, run_bridge
from wakeline.config.home import Home
from wakeline.runtime.service import Stopped

# The beat stops before the worker, and the bridge after it. This signal stops the beat alone.
STOP_BEAT = signal.SIGUSR1
_STOP_SECONDS = 20


def run_beat_and_bridge(*others: Callable[[Home, Event], None]) -> None:
    """Each of `others` gets a thread too, and its failure also ends the process."""
    stop_beat = Event()
    signal.signal(STOP_BEAT, lambda *_: stop_beat.set())
    with service_process("beat", label="beat+bridge") as (home, stop):
        failures: list[BaseException] = []

        def start(name: str, run: Callable[[], None]) -> Thread:
            def run_and_note_failure() -> None:
                try:
                    with suppress(Stopped):
                        run()
                except BaseException as failure:
                    failures.append(failure)
                    stop.set()

            thread = Thread(target=run_and_note_failure, name=name, daemon=True)
            thread.start()
            return thread

        threads = [
            start("beat", partial(run_beat, home, Catalog(), stop_beat)),
            start("bridge", partial(run_bridge, home, stop)),
            *(start("other", partial(other, home, stop)) for other in others),
        ]
        stop.wait()
        stop_beat.set()
        for thread in threads:
            thread.join(_STOP_SECONDS)
        if failures:
            raise failures[0]
