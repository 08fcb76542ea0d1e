"""Pauses that end: pausing and resuming all jobs, and the pause that an entry of a job file asks for."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, NotFound
from wakeline.common.fields import validated
from wakeline.model.entries import Entry
from wakeline.model.jobs import Pause, StoredJob
from wakeline.operations.context import Context
from wakeline.operations.revisions import revise, revised
from wakeline.schedules import parse_moment
from wakeline.schedules.pause_end import parse_pause_end


def read_pause_end(context: Context, text: str | None, zone: ZoneInfo | None = None) -> datetime | None:
    """The end that a user gave for a pause, if any. Without a `zone`, a time of day is in the profile's."""
    if text is None:
        return None
    try:
        return parse_pause_end(text, zone or context.profile.settings.zone, context.store.now())
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field="until") from None


def pause_all(context: Context, until: datetime | None = None) -> list[StoredJob]:
    """Pauses the profile's jobs until then, or until `resume_all`. Returns the jobs that this pause holds.

    A job that is paused with no end is left alone. A job whose own pause has an end waits for both pauses.
    """
    return revise_each(
        context,
        lambda stored: stored.state == "scheduled" or stored.pause is not None,
        partial(_paused_by_all, until),
    )


def resume_all(context: Context) -> list[StoredJob]:
    """Ends the pause that `pause_all` began, and no other. Returns the jobs that it held."""
    return revise_each(context, lambda stored: bool(stored.pause and stored.pause.paused_by_all), _released)


def _paused_by_all(until: datetime | None, old: StoredJob, now: datetime) -> StoredJob:
    own_end = None
    if old.pause:
        own_end = old.pause.own_pause_until if old.pause.paused_by_all else old.pause.paused_until
    if until and own_end:
        until = max(until, own_end)
    pause = Pause(paused_until=until, paused_by_all=True, own_pause_until=own_end)
    return revised(old, old.job, now, paused=True, pause=pause)


def _released(old: StoredJob, now: datetime) -> StoredJob:
    own_end = old.pause.own_pause_until if old.pause else None
    if own_end and own_end > now:
        return replace(old, pause=Pause(paused_until=own_end))
    return revised(old, old.job, now, paused=False)


def revise_each(
    context: Context,
    applies: Callable[[StoredJob], bool],
    change: Callable[[StoredJob, datetime], StoredJob],
) -> list[StoredJob]:
    """Changes each job to which the change applies. A job may be changed or removed by others meanwhile."""

    def change_if_it_applies(old: StoredJob | None, now: datetime) -> StoredJob:
        if old is None or not applies(old):
            raise NotFound("the job has changed")
        return change(old, now)

    changed = []
    for stored in filter(applies, context.store.jobs.all(context.profile.name)):
        try:
            changed.append(revise(context, stored.job.id, change_if_it_applies))
        except NotFound:
            continue
    return changed


def with_entry_pause(
    old: StoredJob | None, new: StoredJob, entry: Entry, enabled: bool, now: datetime
) -> StoredJob:
    """`new` with the pause that its entry gives. `old` is the job before the entry was applied, if there was one.

    As with `enabled`, a pause or a resume by hand stays in force until the entry's own pause changes.
    """
    given = _pause_fields(entry)
    earlier = json.loads(old.entry) if old and old.entry else {}
    if given == _pause_fields(earlier) or new.state == "completed":
        return new
    if not given:
        # The end was taken out of the entry, so its `enabled` decides.
        return revised(new, new.job, now, paused=not enabled) if new.pause else new
    for name in given.keys() & {"paused_until", "own_pause_until"}:
        try:
            given[name] = parse_moment(given[name], new.job.zone, now)
        except BadInput as error:
            raise BadInput(error.cause, error.fix, field=name) from None
    pause = validated(Pause, given)
    if pause.paused_until is None or pause.paused_until > now:
        return revised(new, new.job, now, paused=True, pause=pause)
    if old and old.state == "paused" and not old.pause:
        return new  # a pause that is over does not end one that the owner began
    return revised(old or new, new.job, now, paused=False)


def _pause_fields(entry: Entry) -> Entry:
    return {name: entry[name] for name in Pause.model_fields if entry.get(name)}
