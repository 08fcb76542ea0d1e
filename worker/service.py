"""A worker process: wires its parts together, starts Celery and the background threads, and shuts them down."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from threading import Event, Thread

from wakeline.access.routes import Platforms
from wakeline.common.containment import contained
from wakeline.common.errors import BadInput
from wakeline.config.home import DEFAULT_PROFILE, Home, machine_name
from wakeline.config.settings import WorkerSettings
from wakeline.model.kinds import Pool
from wakeline.model.runs import Result
from wakeline.runtime.remote_home import is_elsewhere
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.queues import Ticket
from worker.celery.consumer import CeleryWorker
from worker.celery.reserved_slots import ReservedSlots
from worker.labels.job_sync import LabelJobs
from worker.leases import Leases
from worker.machine.boot import boot_id, uptime
from worker.machine.dead_workers import DeadWorkerDetector
from worker.machine.profile_sync import ProfileSync
from worker.machine.shutdown import MachineShutdown
from worker.machine.stable_id import StableWorkerId
from worker.runner import Runner
from worker.sandbox.background import in_background
from worker.sandbox.runtimes import Sandbox
from worker.upcoming_jobs import LOOK_SECONDS, UpcomingJobs
from worker.watchers.by_hand import ChecksByHand
from worker.watchers.loop import WatcherLoop

log = logging.getLogger(__name__)

_LIVE_OUTPUT_SECONDS = 0.25
_PROFILE_SYNC_SECONDS = 2
_ENGINE_SECONDS = 5
# Reminders and slash commands take no slot. They end at once, so a few threads of their own are enough.
_MESSAGE_THREADS = 4
# After the grace period: time to stop the commands and store their results.
_FORCED_STOP_SECONDS = 10
# At a shutdown the engine may be told to stop some seconds before the worker is. It waits this much longer than
# the grace period, so that it is the worker that ends a command.
_ENGINE_MARGIN_SECONDS = 15
_CLOSING_SECONDS = 3


def _settings_of(home: Home) -> WorkerSettings:
    try:
        return home.profile(DEFAULT_PROFILE).settings.worker
    except BadInput as error:
        log.error("Jobs will fail until this is mended: %s", error)
        return WorkerSettings()


def _default_queues(home: Home) -> tuple[str, ...]:
    if home.joined:
        return ("any", machine_name())
    return ("default", "any", machine_name())


class Worker:
    def __init__(
        self, home: Home, platforms: Platforms, queues: Sequence[str] | None, slots: int | None, stop: Event
    ) -> None:
        service_runtime = ServiceRuntime("worker", home, stop)
        self._service_runtime = service_runtime
        if not home.joined and service_runtime.retry_until_available(
            lambda: is_elsewhere(home, service_runtime.store)
        ):
            log.info("The profiles are held in another home, so they come here as bundles.")
            home = Home(home.root, joined=True)
        self._home = home
        self.must_restart = False  # set when it learns, after its start, that another home holds the profiles
        self._profile_sync = ProfileSync(home, service_runtime.store) if home.joined else None
        self._settings = _settings_of(home)
        self._queues = tuple(dict.fromkeys(queues or _default_queues(home)))
        self._slots: dict[Pool, int] = {
            "commands": slots or self._settings.concurrency,
            "agent": self._settings.agent_concurrency,
            "chat": self._settings.chat_concurrency,
        }
        self._ended = Event()  # Celery has stopped, and no run is left
        self._give_up = Event()  # the shutdown has taken too long, so stop waiting for Redis
        self._leases = Leases(service_runtime.store)
        self._sandbox = Sandbox(
            service_runtime.id,
            home.state / "sandbox",
            stop_seconds=math.ceil(self._settings.grace) + _ENGINE_MARGIN_SECONDS,
            shutdown_cause=MachineShutdown(stop).cause,
        )
        self._dead_workers = DeadWorkerDetector(
            home.state / "workers", service_runtime.id, service_runtime.store, self._sandbox
        )
        self._reserved = ReservedSlots(self._slots)
        self._runner = Runner(
            home, platforms, service_runtime, self._leases, self._sandbox, self._give_up, self._profile_sync
        )
        url = service_runtime.store.connection.url
        threads: dict[Pool, int] = {**self._slots, "messages": _MESSAGE_THREADS}
        self._celery = CeleryWorker(service_runtime.id, url, self._queues, threads, self._handle)
        self._watchers = WatcherLoop(home, service_runtime, self._sandbox, self._queues)
        self._label_jobs = LabelJobs(home, platforms, service_runtime.store, self._sandbox.engine)
        self._upcoming_jobs = UpcomingJobs(home, service_runtime.store, self._sandbox, self._queues)
        self._booted = False
        self._stable_id = StableWorkerId(home, self._queues)
        self._drained = False
        service_runtime.retry_until_available(self._follow_drain)

    def run(self) -> None:
        service_runtime = self._service_runtime
        if self._profile_sync:
            # This comes before any watcher is checked, because the profile's settings say what it may reach.
            self._start_profile_sync(self._profile_sync)
        with suppress(BadInput):  # a broken config.yaml does not say whether jobs run in containers
            sandbox_settings = self._home.profile(DEFAULT_PROFILE).sandbox
            if sandbox_settings.runtime == "container":
                import_module("docker")  # now, so that the first runs do not wait for it
                if sandbox_settings.image is None:
                    self._sandbox.prepare_job_image()
                service_runtime.every(LOOK_SECONDS, "Starting containers ahead", self._start_containers_ahead)
        renewing = service_runtime.every(
            _LIVE_OUTPUT_SECONDS, "Renewing leases", self._renew_and_send_heartbeat, until=self._ended
        )
        service_runtime.every(1, "Looking after this machine", self._look_after_machine)
        service_runtime.every(_ENGINE_SECONDS, "Looking for the engine", self._end_outages)
        service_runtime.every(_ENGINE_SECONDS, "Reading containers' labels", self._label_jobs.look)
        by_hand = ChecksByHand(self._home, service_runtime, self._sandbox)
        service_runtime.every(1, "Answering `cron check`", by_hand.serve)
        watching = service_runtime.every(
            1, "Checking watchers", lambda: self._watchers.run(service_runtime.stop)
        )
        Thread(target=self._shut_down_when_asked, name="Draining", daemon=True).start()
        log.info(
            "Worker %s has %d slots for commands, %d for the agent and %d for chats, on queues %s.",
            service_runtime.id,
            *self._slots.values(),
            ", ".join(self._queues),
        )
        try:
            self._celery.run()
        finally:
            asked_to_stop = service_runtime.stop.is_set()
            self._ended.set()
            renewing.join()
            if asked_to_stop:
                watching.join(_FORCED_STOP_SECONDS)
            self._runner.prompts.close()
            self._close_sandbox()
            is_clean = asked_to_stop and not self._give_up.is_set() and not self._sandbox.has_leftovers
            self._dead_workers.leave(clean=is_clean)
            self._stable_id.leave()
            service_runtime.close()
        if not asked_to_stop:
            raise RuntimeError("Celery stopped by itself")

    def _close_sandbox(self) -> None:
        """At a shutdown, a request to the engine hangs while systemd holds its socket. The next worker tidies up."""
        closing = in_background(self._sandbox.close)
        try:
            closing.result(_CLOSING_SECONDS)
        except TimeoutError:
            if not self._sandbox.shutdown_cause():
                closing.result()

    def _start_profile_sync(self, profile_sync: ProfileSync) -> None:
        """Waits for the first copy of the profiles, and keeps them up to date from then on."""
        service_runtime = self._service_runtime
        if not service_runtime.retry_until_available(profile_sync.follow):
            log.info("Waiting for the home's beat to publish its profiles.")
        while not service_runtime.retry_until_available(profile_sync.follow):
            if service_runtime.stop.wait(0.2):
                break
        service_runtime.every(_PROFILE_SYNC_SECONDS, "Following the profiles", profile_sync.follow)

    def _handle(self, ticket: Ticket) -> Result | None:
        with self._reserved.taking(ticket) as crowded:
            return self._runner.handle(ticket, crowded)

    def _start_containers_ahead(self) -> None:
        if not self._drained:
            self._upcoming_jobs.look()

    def _end_outages(self) -> None:
        """Clears the outages of this machine's engine, containers and job image once they are over."""
        outages = self._service_runtime.store.outages
        for name in outages.known():
            if self._sandbox.has_ended(name):
                outages.end(name)

    def _renew_and_send_heartbeat(self) -> None:
        self._leases.renew()
        troubles = self._sandbox.troubles + self._label_jobs.troubles
        if self._profile_sync:
            troubles += self._profile_sync.troubles
        self._service_runtime.heartbeat(
            state=self._state(),
            queues=self._queues,
            slots=sum(self._slots.values()),
            running=len(self._leases),
            seat=self._stable_id.name,
            contained=contained(),
            troubles=troubles,
        )

    def _state(self) -> str:
        if self._service_runtime.stop.is_set():
            return "draining"
        if self._celery.consuming:
            return "working"
        return "starting"

    def _follow_drain(self) -> None:
        """Stops reading the queues when the owner has drained this worker, and reads them again after a resume."""
        drained = self._service_runtime.store.services.follow_drain(
            self._stable_id.name, self._service_runtime.id
        )
        if drained != self._drained:
            self._drained = drained
            self._celery.pause(drained)
            if drained:
                log.warning("Drained: no new runs until `wakeline worker resume %s`.", machine_name())
            else:
                log.info("Taking runs again.")

    def _look_after_machine(self) -> None:
        if not self._home.joined and is_elsewhere(self._home, self._service_runtime.store):
            log.info(
                "A beat has started in another home, so this worker starts again as one that has joined it."
            )
            self.must_restart = True
            self._service_runtime.stop.set()
        self._follow_drain()
        self._dead_workers.fail_their_runs()
        self._sandbox.tidy()
        if not self._booted:
            self._service_runtime.store.jobs.fire_boot(machine_name(), boot_id(), uptime(), self._queues)
            self._booted = True

    def _shut_down_when_asked(self) -> None:
        """Waits for the stop signal, gives running jobs `worker.grace` to finish, and then stops them."""
        self._service_runtime.stop.wait()
        self._celery.stop()
        self._dead_workers.delay_redis_stop()
        running = len(self._leases)
        deadline = time.monotonic() + self._settings.grace
        if running:
            log.info("Stopping. %d running jobs get %g s to finish.", running, self._settings.grace)
            self._sandbox.shutdown_cause()  # asked early, since it can take seconds, and the answer is kept
        if self._ended.wait(max(deadline - time.monotonic(), 0)):
            return
        # Repeated, because Celery may start one more run before its loop sees the stop.
        for _ in range(_FORCED_STOP_SECONDS * 2):
            self._leases.stop_all()
            if self._ended.wait(0.5):
                return
        self._give_up.set()
