"""Reads the stream of finished runs: writes their records, and commits what they lead to."""

import logging
from collections import defaultdict
from functools import partial
from typing import Literal

from gateway_bridge.deciding.decisions import Batch, Decider
from gateway_bridge.deciding.mishaps import given_up, is_passing, unrecorded
from gateway_bridge.deciding.pruner import Pruner
from gateway_bridge.deciding.records import write_record
from wakeline.access.programs import mask_for
from wakeline.access.routes import Platforms
from wakeline.common.disk import full_disk
from wakeline.common.errors import BadInput
from wakeline.common.masking import Mask
from wakeline.config.home import Home, Profile
from wakeline.model.messages import Decision, Event
from wakeline.model.runs import Run
from wakeline.operations.context import Context
from wakeline.store import Store

log = logging.getLogger(__name__)
_BATCH = 50


class Reader:
    def __init__(self, home: Home, platforms: Platforms, store: Store) -> None:
        self._home = home
        self._platforms = platforms
        self._store = store
        self._pruners: dict[str, Pruner] = defaultdict(Pruner)
        self._crowded: set[str] = set()  # profiles whose full disk has refused a record

    def read(self) -> Literal["none", "some", "more"]:
        """Decide one batch. Returns what it found: `more` if it has left some."""
        events = self._store.events.head(_BATCH)
        if not events:
            return "none"
        try:
            committed = self._settle(events)
        except Exception as error:
            if is_passing(error):
                raise
            self._settle_one_by_one(len(events))
            return "more"
        return "some" if committed and len(events) < _BATCH else "more"

    def _settle_one_by_one(self, count: int) -> None:
        """Finds the event that made a batch fail, and reports it, so that the others can go on."""
        for _ in range(count):
            # The head is read anew each time, since the failed commit may have taken some events.
            for event in self._store.events.head(1):
                try:
                    self._settle([event])
                except Exception as error:
                    if is_passing(error):
                        raise
                    # If this fails too, the fault is not the event's, and the event stays in the stream.
                    self._store.events.commit([given_up(event, error)])
                    log.exception("Event %s of profile %s cannot be decided.", event.id, event.profile)

    def _settle(self, events: list[Event]) -> bool:
        """False if another bridge came first."""
        now, decisions = self._store.now(), dict[str, Decision]()
        # Profiles share no marks, so each one's events are decided apart, in their order.
        for name in {event.profile for event in events}:
            batch = Batch(Context(self._home.profile(name), self._platforms, self._store), now)
            decisions |= self._decide(batch, [event for event in events if event.profile == name])
        return self._store.events.commit([decisions[event.id] for event in events])

    def _decide(self, batch: Batch, events: list[Event]) -> dict[str, Decision]:
        profile, deciders = batch.context.profile, []
        plain = self._mask(profile, None)
        for event in events:
            mask = self._mask(profile, event.run) if event.run and event.run.job.env else plain
            decider = Decider(batch, event, mask)
            if event.run and not event.second_look:
                error = self._record(profile, event.run, mask)
                if error:
                    self._store.events.set_recorded(profile.name, event.run.id, False)
                if error and not isinstance(error, OSError):
                    decider.notices.append(unrecorded(event.run, error))
            deciders.append(decider)
        batch.load_marks(name for decider in deciders for name in decider.likely_marks())
        return {decider.event.id: decider.decide() for decider in deciders}

    def tend_records(self) -> None:
        """Write the records that a full disk refused, and remove old ones."""
        clock = self._store.retention.clock()
        for name in self._store.jobs.profiles():
            profile = self._home.profile(name)
            try:
                exists = partial(self._store.jobs.existing, name)
                self._pruners[name].prune(profile.records, profile.settings.retention, exists, clock)
            except (BadInput, OSError) as error:
                log.warning("Old records of profile %s were not removed: %s", name, error)
        self._write_late_records()

    def catch_up_on_records(self) -> None:
        """Cheap to call often. It acts once the disk that refused a record has room again."""
        folders = [self._home.profile(name).root for name in self._crowded.copy()]
        if folders and not full_disk(*folders):
            self._crowded.clear()
            self._write_late_records()

    def _write_late_records(self) -> None:
        for name, run_id in self._store.events.unrecorded():
            profile, run = self._home.profile(name), self._store.runs.get(name, run_id)
            if run is None or self._record(profile, run, self._mask(profile, run)) is None:
                self._store.events.set_recorded(name, run_id, True)

    def _record(self, profile: Profile, run: Run, mask: Mask) -> Exception | None:
        """Returns why it failed. That must not hold back the message, which may be the disk alert."""
        try:
            if profile.root.is_dir():
                write_record(profile.records, run, mask)
        except OSError as error:
            # The log may be on the same disk, so a line for each run would make it worse.
            if profile.name not in self._crowded:
                disk = full_disk(profile.root)
                log.error("The record of run %s cannot be written yet: %s", run.id, disk or error)
                if disk:
                    self._crowded.add(profile.name)
            return error
        except Exception as error:
            log.exception("The record of run %s cannot be written.", run.id)
            return error
        return None

    def _mask(self, profile: Profile, run: Run | None) -> Mask:
        try:
            return mask_for(profile, self._store.connection.url, run.job.env if run else None)
        except BadInput:  # no worker has run a job with that .env either
            return Mask(())
