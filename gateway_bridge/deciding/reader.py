"""Reads the stream of finished runs and notices, has each event decided, and commits the decisions."""

import logging
from functools import partial
from typing import Literal

from gateway_bridge.chat_lookups import ChatLookups
from gateway_bridge.deciding.decisions import Decider, EventBatch
from gateway_bridge.deciding.digest_timing import DigestTimer
from gateway_bridge.deciding.event_errors import give_up_on, is_temporary, unrecorded_notice
from gateway_bridge.deciding.record_writer import RecordWriter
from gateway_bridge.deciding.redaction import mask_for_run
from gateway_bridge.deciding.target_resolver import TargetResolver
from gateway_bridge.deciding.tries import TryBatch, TryDecider
from wakeline.access.routes import Platforms
from wakeline.config.home import Home, Profile
from wakeline.model.messages import Decision, Event
from wakeline.model.targets import Target
from wakeline.operations.context import Context
from wakeline.runtime.output_files import with_output_if_reachable
from wakeline.store import Store

log = logging.getLogger(__name__)
_BATCH_SIZE = 50


def _named_targets(context: Context, events: list[Event]) -> list[Target]:
    """The targets that these events may speak to. A reply goes to a chat as it was heard, so it is left out."""
    resolver = TargetResolver(context)
    targets = list(resolver.home)
    jobs = [event.run.job for event in events if event.run and not event.run.job.traits.answers_person]
    # Most jobs have the same targets as others.
    for job in {(job.deliver, job.alert_to, job.origin): job for job in jobs}.values():
        targets += resolver.result_targets(job) + resolver.alert_targets(job)
    return targets


class EventReader:
    def __init__(self, home: Home, platforms: Platforms, store: Store) -> None:
        self._home = home
        self._platforms = platforms
        self._store = store
        self._digest_timer = DigestTimer(home, store)
        self._chat_lookups = ChatLookups()
        self.records = RecordWriter(home, store)

    def read(self) -> Literal["none", "some", "more"]:
        """Decides one batch of events.

        Returns "none" if there were none, "more" if others may be waiting, and otherwise "some".
        """
        self._digest_timer.follow_settings()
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
        self.records.end_batch()
        return self._store.events.commit([decisions[event.id] for event in events])

    def _decide(self, batch: EventBatch, events: list[Event]) -> dict[str, Decision]:
        """Writes the records of one profile's events, and returns the decisions by event id."""
        profile = batch.context.profile
        self._chat_lookups.look_up(batch.context, _named_targets(batch.context, events))
        profile_mask = mask_for_run(profile, self._store, None)
        deciders: list[Decider] = []
        for event in map(partial(self._with_output, profile), events):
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

    def _with_output(self, profile: Profile, event: Event) -> Event:
        """By the time of a second look, the run's output may have left Redis."""
        if event.run is None or event.run.output_file is None:
            return event
        return event.model_copy(update={"run": with_output_if_reachable(profile, self._store, event.run)})

    def look_up_chats(self) -> None:
        """Finds out which chats the new wakes belong to, and repeats the look-ups that have failed."""
        for profile in self._home.profiles():
            self._chat_lookups.look_up_unchecked(Context(profile, self._platforms, self._store))

    def maintain_records(self) -> None:
        """Removes old records, and writes those that are missing."""
        self.records.remove_old()
        self.records.write_missing()
