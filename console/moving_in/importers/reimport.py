"""Keeps the state of jobs that are already here when their Hermes or OpenClaw file is imported again."""

import json

from console.moving_in.importers.drafts import Draft, Drafts
from wakeline.model.entries import id_of, read_entry
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context

_STATE_FIELDS = ("enabled", "paused_reason", "state", "fires")


def keep_states(context: Context, drafts: Drafts) -> None:
    """Gives each draft the state that it had at its earlier import, so that a new import does not change the state.

    An owner hands a job over by pausing it in the other program. That must not pause it here too.
    """
    existing = {stored.job.id: stored for stored in context.store.jobs.all(context.profile.name)}
    for draft in drafts.jobs:
        if not draft.lenient or draft.error:
            continue
        old = existing.get(id_of(read_entry(draft.entry)))
        if old is None:
            continue
        if old.entry:
            earlier = json.loads(old.entry)
            _keep_anchor(draft, earlier.get("schedule"))
            _keep_state(draft, old, earlier)
            # Release 0.1.0 did not set this. Adding it would count as a change, and so replace the owner's edits.
            draft.entry["came_from"] = earlier.get("came_from")
        else:
            draft.error = (
                f"id: job {old.job.id} was made or edited here, and is kept. "
                "To replace it, remove it and import again."
            )


def _keep_state(draft: Draft, old: StoredJob, earlier: dict[str, object]) -> None:
    enabled = draft.entry.get("enabled", True)
    if enabled != earlier.get("enabled", True):
        if enabled and old.state == "paused":
            draft.warnings.append(
                "It is not paused in the file, and stays paused here. `cron resume JOB` starts it."
            )
        elif not enabled and old.state == "scheduled" and not draft.holds:
            draft.warnings.append(
                "It is now paused in the file, and goes on running here. `cron pause JOB` stops it."
            )
    draft.entry |= {name: earlier.get(name) for name in _STATE_FIELDS}


def _keep_anchor(draft: Draft, earlier: object) -> None:
    """Keeps the anchor of a Hermes interval. Hermes counts from the last run, so its file's anchor keeps moving."""
    schedule = draft.entry.get("schedule")
    # Only Hermes's intervals are in minutes. OpenClaw's are in seconds, and their anchors do not move.
    if not isinstance(schedule, dict) or "minutes" not in schedule:
        return
    if isinstance(earlier, dict) and "anchor" in earlier:
        schedule["anchor"] = earlier["anchor"]
