"""Importing a file again, after its program has gone on writing it or has been told to stop its jobs."""

import json

from console.moving_in.importers.drafts import Draft, Drafts
from wakeline.model.entries import read_entry
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.operations.imports import id_of

_STATE = ("enabled", "paused_reason", "state", "fires")


def keep_states(context: Context, drafts: Drafts) -> None:
    """A job that is here already has a state of its own. Pausing it there is how its owner hands it over."""
    here = {stored.job.id: stored for stored in context.store.jobs.all(context.profile.name)}
    for draft in drafts.jobs:
        if draft.lenient and not draft.error and (old := here.get(id_of(read_entry(draft.entry)))):
            if old.entry:
                earlier = json.loads(old.entry)
                _keep_anchor(draft, earlier.get("schedule"))
                _keep_state(draft, old, earlier)
            else:
                draft.error = (
                    f"id: job {old.job.id} was made or edited here, and is kept. "
                    "To replace it, remove it and import again."
                )


def _keep_state(draft: Draft, old: StoredJob, earlier: dict[str, object]) -> None:
    runs = draft.entry.get("enabled", True)
    if runs != earlier.get("enabled", True) and old.state == ("paused" if runs else "scheduled"):
        draft.warnings.append(
            "It is not paused in the file, and stays paused here. `cron resume` starts it."
            if runs
            else "It is now paused in the file, and goes on running here. `cron pause` stops it."
        )
    draft.entry |= {name: earlier.get(name) for name in _STATE}


def _keep_anchor(draft: Draft, earlier: object) -> None:
    """Hermes counts an interval from its last run, so its file gives another anchor after each."""
    schedule = draft.entry.get("schedule")
    # OpenClaw's intervals are in seconds, and their anchors stay.
    if (
        isinstance(schedule, dict)
        and "minutes" in schedule
        and isinstance(earlier, dict)
        and "anchor" in earlier
    ):
        schedule["anchor"] = earlier["anchor"]
