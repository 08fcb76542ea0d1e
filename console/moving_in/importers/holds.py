"""Keeps an imported job paused if it would not do here what it did before.

A setting that decides whether a job runs, what it may do or who hears it is either carried over, or its reader calls
`Draft.hold`. Only the owner starts such a job, by naming it.
"""

from console.moving_in.importers.drafts import Draft, Drafts
from wakeline.model.entries import Entry
from wakeline.model.jobs import StoredJob
from wakeline.operations.imports import ImportProblem

# The start of a held job's `paused_reason`. Stored jobs are found by it, so do not change it.
_HELD = "it would not do what it did before. "


class HoldWarning(ImportProblem):
    """The warning that a job stays paused. A migration's plan shows these first."""


def held_reason(draft: Draft) -> str | None:
    if not draft.holds:
        return None
    return _HELD + " ".join(draft.holds)


def pause_held(drafts: Drafts) -> None:
    for draft in drafts.jobs:
        reason = held_reason(draft)
        if not reason:
            continue
        if is_active(draft.entry):
            draft.entry |= {"enabled": False, "paused_reason": reason}
        elif not draft.entry.get("paused_reason"):
            draft.entry["paused_reason"] = f"it was switched off, and {reason}"


def is_held(stored: StoredJob) -> bool:
    return (stored.paused_reason or "").startswith(_HELD)


def hold_warnings(draft: Draft, stored: StoredJob, place: str) -> list[ImportProblem]:
    """The reasons for a hold. If the owner has started the job since, they are ordinary warnings."""
    if stored.state == "paused":
        return [HoldWarning(place, f"It stays paused. {reason}", "warning") for reason in draft.holds]
    return [ImportProblem(place, reason, "warning") for reason in draft.holds]


def is_active(entry: Entry) -> bool:
    """Whether a job is neither disabled nor paused in the source."""
    off = str(entry.get("enabled")).strip().lower() in ("false", "no", "off", "0", "n", "f")
    return not off and str(entry.get("state")).strip().lower() != "paused"
