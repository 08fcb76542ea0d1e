"""Reads the stream of finished runs and notices, has each event decided, and commits the decisions."""

import logging
from typing import Literal

from gateway_bridge.deciding.decisions import Decider, EventBatch
from gateway_bridge.deciding.event_errors import give_up_on, is_temporary, unrecorded_notice
from gateway_bridge.deciding.record_writer import RecordWriter
from gateway_bridge.deciding.redaction import mask_for_run
from gateway_bridge.deciding.tries import TryBatch, TryDecider
from wakeline.access.routes import Platforms
from wakeline.config.home import Home
from wakeline.model.messages import Decision, Event
from wakeline.operations.context import Context
from wakeline.store import Store

log = logging.getLogger(__name__)
_BATCH_SIZE = 50


class EventReader:
    def __init__(self, home: Home, platforms: Platforms, store: Store) -> None:
        self._home = home
        self._platforms = platforms
        self._store = store
        self.records = RecordWriter(home, store)

    def read(self) -> Literal["none", "some", "more"]:
        """Decides one batch of events.

        Returns "none" if there were none, "more" if others may be waiting, and otherwise "some".
        """
        events = self._store.events.head(_BATCH_SIZE)
        if not events:
            return "none"
        try:
            committed = self._decide_and_commit(events)
        except Exception as error:
            if is_temporary(error):
                raise
            self._decide_one_by_one(len(events))
            return "more"
        if committed and len(events) < _BATCH_SIZE:
            return "some"
        return "more"

    def _decide_one_by_one(self, count: int) -> None:
        """Finds the event that made a batch fail, and reports it, so that the others can go on."""
        for _ in range(count):
            # The head is read anew each time, since the failed commit may have taken some events.
            for event in self._store.events.head(1):
                try:
                    self._decide_and_commit([event])
                except Exception as error:
                    if is_temporary(error):
                        raise
                    # If this fails too, the fault is not the event's, and the event stays in the stream.
                    self._store.events.commit([give_up_on(event, error)])
                    log.exception("Event %s of profile %s cannot be decided.", event.id, event.profile)

    def _decide_and_commit(self, events: list[Event]) -> bool:
        """Returns false if another bridge has committed these events first."""
        now = self._store.now()
        decisions: dict[str, Decision] = {}
        # Profiles share no dedup records, so the events of each are decided separately, in their order.
        for name in {event.profile for event in events}:
            batch = EventBatch(Context(self._home.profile(name), self._platforms, self._store), now)
            decisions |= self._decide(batch, [event for event in events if event.profile == name])
        return self._store.events.commit([decisions[event.id] for event in events])

    def _decide(self, batch: EventBatch, events: list[Event]) -> dict[str, Decision]:
        """Writes the records of one profile's events, and returns the decisions by event id."""
        profile = batch.context.profile
        profile_mask = mask_for_run(profile, self._store, None)
        deciders: list[Decider] = []
        for event in events:
            mask = profile_mask
            if event.run and event.run.job.env:
                mask = mask_for_run(profile, self._store, event.run)
            if event.run and event.run.is_try:  # it gets no record, since jobs may read or watch those
                deciders.append(TryDecider(TryBatch(batch.context, batch.now), event, mask))
                continue
            decider = Decider(batch, event, mask)
            if event.run and not event.second_look:
                error = self.records.write(profile, event.run, mask)
                if error:
                    self._store.events.set_recorded(profile.name, event.run.id, False)
                if error and not isinstance(error, OSError):
                    decider.notices.append(unrecorded_notice(event.run, error))
            deciders.append(decider)
        batch.load_dedup_records(name for decider in deciders for name in decider.likely_dedup_names())
        return {decider.event.id: decider.decide() for decider in deciders}

    def maintain_records(self) -> None:
        """Removes old records, and writes those that are missing."""
        self.records.remove_old()
        self.records.write_missing()
