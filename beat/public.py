"""Runs the beat: its loop of ticks, and its chores in threads beside it. The console uses only this module."""

from functools import partial
from threading import Event

from beat.backups import Backups
from beat.bundling import Bundling
from beat.file_pruning import FilePruning
from beat.job_files import JobFiles
from beat.leap_back import follow_leap_back
from beat.monitor_ping import MonitorPing
from beat.output_moving import OutputMoving
from beat.pruning import prune
from beat.remote_port import RemotePort
from beat.snapshots import Snapshots
from beat.ticker import Ticker
from wakeline.access.routes import Platforms
from wakeline.config.home import Home
from wakeline.runtime import file_folder
from wakeline.runtime.service import ServiceRuntime

_JOB_FILE_SECONDS = 0.5
_PRUNE_SECONDS = 10
_SNAPSHOT_SECONDS = 5
_BACKUP_SECONDS = 10
_CLOCK_SECONDS = 2
_PORT_SECONDS = 15


def run_beat(home: Home, platforms: Platforms, stop: Event) -> None:
    home.note_beat()
    runtime = ServiceRuntime("beat", home, stop)
    store = runtime.store
    # Pruning starts first, because in a full Redis everything else waits for the room that it makes.
    runtime.every(_PRUNE_SECONDS, "Pruning history", lambda: prune(home, store, stop))
    runtime.every(_PRUNE_SECONDS, "Pruning files", FilePruning(home, store).look)
    runtime.every(1, "Moving output into files", OutputMoving(home, store, stop).look)
    runtime.every(0, "Serving files", lambda: store.file_relay.serve(partial(file_folder.answer, home), stop))

    # Job files are applied before the first tick, or a job that was disabled while Wakeline was down would catch up.
    job_files = JobFiles(home, platforms, store)
    with runtime.log_errors("Applying job files"):
        runtime.retry_until_available(lambda: job_files.look(at_once=True))
    runtime.every(_JOB_FILE_SECONDS, "Applying job files", job_files.look)

    runtime.every(_SNAPSHOT_SECONDS, "Keeping snapshots", Snapshots(home, store).keep)
    runtime.every(_BACKUP_SECONDS, "Making backups", Backups(home, store, stop).look)
    runtime.every(_CLOCK_SECONDS, "Following the clock", lambda: follow_leap_back(store))
    runtime.every(1, "Pinging the monitor", MonitorPing(home, platforms, store).ping)
    runtime.every(1, "Publishing profiles", Bundling(home, store).look)
    runtime.every(_PORT_SECONDS, "Keeping the port open", RemotePort(home, store).keep_open)

    ticker, wakeup = Ticker(home, store), store.wakeup("beat")
    while not stop.is_set():
        with runtime.log_errors("A tick"):
            pause = ticker.tick()
            runtime.heartbeat(doubts_clock=ticker.leap_guard.is_doubting)
            # Most notifications say that a run waits to be published, so runs are published before the next tick.
            if wakeup.wait(pause) and pause > 0:
                ticker.publish()
    runtime.close()
