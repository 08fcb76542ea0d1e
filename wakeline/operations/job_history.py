"""Shows the kept changes of a job, also of one that has been removed."""

from dataclasses import dataclass
from typing import Any

from wakeline.access.programs import mask_for
from wakeline.common.errors import NotFound
from wakeline.common.masking import Mask
from wakeline.model.differences import Difference, version_differences
from wakeline.model.job_changes import JobChange
from wakeline.operations.context import Context
from wakeline.operations.jobs import find_job


@dataclass(frozen=True)
class ShownChange:
    """A change as users see it, with no secret in it."""

    change: JobChange
    differences: list[Difference]
    undone_by: int | None

    @property
    def summary(self) -> str:
        """Such as "updated by the dashboard"."""
        change = self.change
        words = f"{change.action} by {change.by}"
        if change.undoes:
            words += f", undoing change {change.undoes}"
        if change.back_to_before:
            words += f", to before change {change.back_to_before}"
        if self.undone_by:
            words += f"; undone by change {self.undone_by}"
        return words

    def public(self, context: Context) -> dict[str, Any]:
        change = self.change
        return {
            "number": change.number,
            "at": change.at.astimezone(context.profile.usable_settings.zone).isoformat(),
            "action": change.action,
            "by": change.by._asdict(),
            "undoes": change.undoes,
            "back_to_before": change.back_to_before,
            "undone_by": self.undone_by,
            "differences": [difference._asdict() for difference in self.differences],
        }


def id_with_history(context: Context, reference: str) -> str:
    """The id of the job that the reference names. Of several removed jobs with that name, it is the last removed."""
    store, profile = context.store, context.profile.name
    if store.jobs.existing(profile, [reference]) or store.job_changes.is_removed(profile, reference):
        return reference
    try:
        return find_job(context, reference).job.id
    except NotFound:
        for removed in store.job_changes.removed(profile):
            if removed.name == reference:
                return removed.id
        raise


def changes_of(context: Context, job_id: str) -> list[ShownChange]:
    """The job's changes, newest first."""
    changes = context.store.job_changes.of(context.profile.name, job_id)
    undone_by = {change.undoes: change.number for change in changes}
    mask = mask_of(context, changes)
    return [
        ShownChange(
            change, version_differences(change.before, change.after, mask), undone_by.get(change.number)
        )
        for change in changes
    ]


def mask_of(context: Context, changes: list[JobChange]) -> Mask:
    """A mask for the profile's secrets, and for those that any version of the job had in its `env`."""
    versions = [version for change in changes for version in (change.before, change.after) if version]
    variables = {item for version in versions if version.job for item in version.job.env.items()}
    # One variable may have had several values. A number in front keeps them apart, and keeps what the name says.
    numbered = {f"{index}_{name}": value for index, (name, value) in enumerate(variables)}
    return mask_for(context.profile, context.store.connection.url, numbered)


def forget_changes(context: Context, job_id: str) -> int:
    """Deletes the job's changes, and with them its old values. Returns how many there were."""
    job_changes, profile = context.store.job_changes, context.profile.name
    count = len(job_changes.of(profile, job_id))
    job_changes.forget(profile, job_id)
    return count


def removed_jobs(context: Context) -> list[dict[str, Any]]:
    """The removed jobs whose changes are still kept, as `--json` shows them."""
    zone = context.profile.usable_settings.zone
    return [
        removed._asdict() | {"at": removed.at.astimezone(zone).isoformat(), "by": removed.by._asdict()}
        for removed in context.store.job_changes.removed(context.profile.name)
    ]
