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
from wakeline.runtime.service import Lifeline

_JOB_FILE_SECONDS = 0.5
_PRUNE_SECONDS = 10
_SNAPSHOT_SECONDS = 5
_CLOCK_SECONDS = 2
_DOOR_SECONDS = 15


def run_beat(home: Home, platforms: Platforms, stop: Event) -> None:
    home.note_beat()
    lifeline = Lifeline("beat", home, stop)
    # First, because in a full Redis all else waits for the room that this makes.
    lifeline.every(_PRUNE_SECONDS, "Pruning history", lambda: prune(home, lifeline.store, stop))
    job_files = JobFiles(home, platforms, lifeline.store)
    # Before the first tick, or a job that was disabled while Wakeline was down would catch up.
    with lifeline.surviving("Applying job files"):
        lifeline.insist(lambda: job_files.look(at_once=True))
    lifeline.every(_JOB_FILE_SECONDS, "Applying job files", job_files.look)
    watchdog = Watchdog(home, platforms, lifeline.store)
    lifeline.every(_SNAPSHOT_SECONDS, "Keeping snapshots", Snapshots(home, lifeline.store).keep)
    lifeline.every(_CLOCK_SECONDS, "Following the clock", lambda: follow_leap_back(lifeline.store))
    lifeline.every(1, "Pinging the monitor", watchdog.ping)
    lifeline.every(1, "Publishing profiles", Bundling(home, lifeline.store).look)
    lifeline.every(_DOOR_SECONDS, "Keeping the port open", watchdog.keep_door_open)
    ticker, bell = Ticker(home, lifeline.store), lifeline.store.bell("beat")
    while not stop.is_set():
        with lifeline.surviving("A tick"):
            pause = ticker.tick()
            lifeline.heartbeat(doubts_clock=ticker.leap_guard.is_doubting)
            # Most rings are for a run that waits to be published.
            if bell.wait(pause) and pause > 0:
                ticker.publish()
    lifeline.close()
