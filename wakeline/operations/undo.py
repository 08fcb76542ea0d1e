"""Takes a change to a job back. An undo is itself a change, and is checked and kept like any edit.

No tool offers this to an agent, since an earlier version of a job may have rights that the agent lacks.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.config.home import command_for
from wakeline.model.differences import Difference, version_differences
from wakeline.model.job_changes import ChangeNote, JobChange, JobVersion
from wakeline.model.jobs import Job, StoredJob
from wakeline.operations.checks import unmet_needs
from wakeline.operations.context import Context
from wakeline.operations.job_history import mask_of
from wakeline.operations.jobs import edited, find_job, require_editable
from wakeline.operations.receipts import receipt
from wakeline.operations.revisions import revise, revised


@dataclass(frozen=True)
class Undone:
    stored: StoredJob
    change: JobChange  # the job is as it was before this one
    differences: list[Difference]  # what the undo has changed
    warnings: list[str]

    @property
    def summary(self) -> str:
        change = self.change
        return (
            f"Job {self.stored.job.name} is back to before change {change.number}, "
            f"in which it was {change.action} by {change.by}."
        )

    def public(self, context: Context) -> dict[str, Any]:
        facts = receipt(context, self.stored)
        return facts | {
            "back_to_before": self.change.number,
            "differences": [difference._asdict() for difference in self.differences],
            "warnings": self.warnings + facts["warnings"],
        }


def undo(context: Context, job_id: str, *, before: int | None = None, latest: int | None = None) -> Undone:
    """Takes back the newest change that still has an effect, so that each further undo goes one step further back.

    With `before`, the job gets the fields that it had before the change of that number. With `latest`, nothing is
    done unless the newest change has that number.
    """
    profile = context.profile.name
    changes = context.store.job_changes.of(profile, job_id)
    if latest is not None:
        _require_latest(changes, latest, job_id)
    if before is None:
        target = _change_to_undo(context, job_id, changes)
        note = ChangeNote(context.author, undoes=target.number)
    else:
        target = _numbered(context, job_id, changes, before)
        note = ChangeNote(context.author, back_to_before=before)
    if before is None and target.changed_mute:
        return _undo_mute(context, job_id, target, note, changes)
    replaced: JobVersion | None = None

    def go_back(old: StoredJob | None, now: datetime) -> StoredJob:
        nonlocal replaced
        # If another undo has come first, going on would take back a change that nobody has asked about.
        _require_latest(context.store.job_changes.of(profile, job_id), changes[0].number, job_id)
        job = _job_before(target)
        if old is None:
            return _brought_back(changes[0], job, now)
        replaced = JobVersion.of(old)
        if before is None:
            return _without_change(context, old, target, now)
        if job == old.job:
            cause = f"job {quoted(job.name)} already has the fields that it had before change {before}"
            raise WakelineError(cause, "A pause is set with `cron pause` and ended with `cron resume`.")
        return _with_fields(context, old, job, now)

    stored = revise(context, job_id, go_back, note)
    differences = version_differences(replaced, JobVersion.of(stored), mask_of(context, changes))
    return Undone(stored, target, differences, _warnings(context, stored, changes[0]))


def _undo_mute(
    context: Context, job_id: str, change: JobChange, note: ChangeNote, changes: list[JobChange]
) -> Undone:
    old = find_job(context, job_id)
    context.store.jobs.mute(context.profile.name, job_id, _mute_at(change.before, context.store.now()), note)
    stored = find_job(context, job_id)
    differences = version_differences(JobVersion.of(old), JobVersion.of(stored), mask_of(context, changes))
    return Undone(stored, change, differences, [])


def _mute_at(version: JobVersion | None, now: datetime) -> datetime | None:
    """When the version's mute ends. None if it has none, or that is over."""
    if version and version.muted_until and version.muted_until > now:
        return version.muted_until
    return None


def next_to_undo(changes: list[JobChange], now: datetime) -> JobChange | None:
    """The change that a plain undo would come to. It passes over earlier undos and what they took back."""
    undone = {change.undoes for change in changes}
    for change in changes:
        if change.undoes or change.number in undone:
            continue
        if not change.only_changed_state:
            return change
        if change.changed_mute and _mute_at(change.before, now) != _mute_at(changes[0].after, now):
            return change
        # If an edit makes a job fail and Wakeline pauses it, it is the edit that the owner wants to take back.
        if change.by.via != "wakeline" and _state_to_restore(change, changes[0].after, now):
            return change
    return None


def _state_to_restore(change: JobChange, current: JobVersion | None, now: datetime) -> JobVersion | None:
    """The pause, or lack of one, that undoing the change brings back. None if the job's pause is to stay as it is."""
    earlier = change.before
    if not (earlier and current and change.after and current.has_state_of(change.after)):
        return None
    pause_is_over = earlier.pause and earlier.pause.paused_until and earlier.pause.paused_until <= now
    if pause_is_over:
        earlier = JobVersion(earlier.job, "scheduled")
    if earlier.state == "completed" or earlier.has_state_of(current):
        return None
    return earlier


def _change_to_undo(context: Context, job_id: str, changes: list[JobChange]) -> JobChange:
    target = next_to_undo(changes, context.store.now())
    command = f"{command_for(context.profile.name)} cron"
    if target is None:
        cause = f"job {quoted(job_id)} has no change left to undo"
        raise WakelineError(cause, f"`{command} history {job_id}` shows the changes that are kept.")
    if target.before is None and not (target.after and target.after.source):
        # One undo too many must not remove a job.
        cause = f"job {quoted(job_id)} is as it was {target.action}, and an undo removes no job"
        raise WakelineError(cause, f"To remove it, use `{command} remove {job_id}`.")
    return target


def _numbered(context: Context, job_id: str, changes: list[JobChange], number: int) -> JobChange:
    for change in changes:
        if change.number == number:
            return change
    fix = f"`{command_for(context.profile.name)} cron history {job_id}` shows those that are."
    raise BadInput(f"no change {number} of job {quoted(job_id)} is kept", fix, field="before")


def _require_latest(changes: list[JobChange], number: int, job_id: str) -> None:
    if not changes or changes[0].number != number:
        raise WakelineError(
            f"change {number} is not the newest of job {quoted(job_id)}, so nothing was undone",
            "The job may just have been changed by someone else. Look at its history again.",
        )


def _job_before(change: JobChange) -> Job:
    if change.before is None and change.after and change.after.source:
        raise WakelineError(f"the job comes from {change.after.source}", "It can be changed only there.")
    if change.before is None:
        raise WakelineError(f"there was no such job before change {change.number}", "Name a later change.")
    if change.before.job is None:
        cause = f"the job as it was before change {change.number} cannot be read"
        raise WakelineError(cause, "Name another change with `cron undo --before`, or create the job anew.")
    return change.before.job


def _without_change(context: Context, old: StoredJob, change: JobChange, now: datetime) -> StoredJob:
    new = old
    if not change.only_changed_state:
        new = _with_fields(context, old, _job_before(change), now)
    earlier = _state_to_restore(change, JobVersion.of(old), now)
    if earlier is None:
        return new
    if old.source and change.by.via == "job_file":
        require_editable(old, "changed")
    new = revised(new, new.job, now, paused=earlier.state == "paused", pause=earlier.pause)
    if new.state == "paused":
        return replace(new, paused_reason=earlier.paused_reason)
    return new


def _with_fields(context: Context, old: StoredJob, job: Job, now: datetime) -> StoredJob:
    require_editable(old, "changed")
    try:
        return edited(context, old, job, now)
    except BadInput as error:
        cause = f"the earlier version of the job cannot be used now ({error.field}: {error.cause})"
        raise WakelineError(
            cause, "Nothing was undone. Set the fields that you want with `cron update`."
        ) from None


def _brought_back(removal: JobChange, job: Job, now: datetime) -> StoredJob:
    """A removed job with the counts and the pause that it had. It does not make up the slots that it has missed."""
    removed = removal.removed
    if removed is None:
        raise WakelineError("the job could not be read when it was removed", "Create it anew.")
    if removed.source:
        raise WakelineError(f"the job was taken out of {removed.source}", "Put its entry back there.")
    if job != removed.job:
        removed = replace(removed, entry=None)
    elif removed.state == "completed":
        # A one-time job that has fired counts as waiting until a run is noted on it, and its runs are not brought back.
        return replace(removed, fires=0) if job.schedule.kind == "once" else removed
    pause_is_over = removed.paused_until is not None and removed.paused_until <= now
    paused = removed.state == "paused" and not pause_is_over
    return revised(removed, job, now, paused=paused, pause=removed.pause)


def _warnings(context: Context, stored: StoredJob, newest: JobChange) -> list[str]:
    """What keeps the job from running after the undo. `newest` is the last change before it."""
    warnings: list[str] = []
    if newest.removed:
        warnings += dict.fromkeys(map(str, unmet_needs(context, stored.job, lenient=True)))
        if stored.state == "completed" and newest.removed.state != "completed":
            warnings.append("Its time has passed, so it is completed. `cron run` runs it now.")
    if stored.paused_reason:
        warnings.append(f"It is paused, because {stored.paused_reason}. `cron resume` starts it again.")
    return warnings
