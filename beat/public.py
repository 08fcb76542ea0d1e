"""What the console may use of the beat."""

from threading import Event

from beat.bundling import Bundling
from beat.clock import follow_leap_back
from beat.housekeeping import JobFiles, prune
from beat.snapshots import Snapshots
from beat.ticker import Ticker
from beat.watchdog import Watchdog
from wakeline.access.routes import Platforms
from wakeline.config.home import Home
from wakeline.runtime.service import ServiceRuntime

_JOB_FILE_SECONDS = 0.5
_PRUNE_SECONDS = 10
_SNAPSHOT_SECONDS = 5
_CLOCK_SECONDS = 2
_PORT_SECONDS = 15


def run_beat(home: Home, platforms: Platforms, stop: Event) -> None:
    home.note_beat()
    service_runtime = ServiceRuntime("beat", home, stop)
    # First, because in a full Redis all else waits for the room that this makes.
    service_runtime.every(_PRUNE_SECONDS, "Pruning history", lambda: prune(home, service_runtime.store, stop))
    job_files = JobFiles(home, platforms, service_runtime.store)
    # Before the first tick, or a job that was disabled while Wakeline was down would catch up.
    with service_runtime.log_errors("Applying job files"):
        service_runtime.retry_until_available(lambda: job_files.look(at_once=True))
    service_runtime.every(_JOB_FILE_SECONDS, "Applying job files", job_files.look)
    watchdog = Watchdog(home, platforms, service_runtime.store)
    service_runtime.every(_SNAPSHOT_SECONDS, "Keeping snapshots", Snapshots(home, service_runtime.store).keep)
    service_runtime.every(
        _CLOCK_SECONDS, "Following the clock", lambda: follow_leap_back(service_runtime.store)
    )
    service_runtime.every(1, "Pinging the monitor", watchdog.ping)
    service_runtime.every(1, "Publishing profiles", Bundling(home, service_runtime.store).look)
    service_runtime.every(_PORT_SECONDS, "Keeping the port open", watchdog.keep_port_open)
    ticker, wakeup = Ticker(home, service_runtime.store), service_runtime.store.wakeup("beat")
    while not stop.is_set():
        with service_runtime.log_errors("A tick"):
            pause = ticker.tick()
            service_runtime.heartbeat(doubts_clock=ticker.leap_guard.is_doubting)
            # Most rings are for a run that waits to be published.
            if wakeup.wait(pause) and pause > 0:
                ticker.publish()
    service_runtime.close()
