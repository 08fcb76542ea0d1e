"""What the job form shows as one types a schedule: how it is read, its next times, and any warnings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from console.web.pages.job_form import is_changed
from console.web.pages.jobs import job_by_id
from console.web.pages.page_request import PageRequest
from wakeline.common.errors import WakelineError
from wakeline.model.entries import build_job
from wakeline.model.job_slots import refuse_never_active
from wakeline.operations import jobs
from wakeline.operations.chains import linked
from wakeline.operations.checks import time_warnings
from wakeline.operations.revisions import unsaved
from wakeline.schedules import describe
from wakeline.schedules.inbound.reading import inbound_kind

_TIMES = 5
# The controls that change a job's times. forms.js asks for the preview when one of them changes.
_TIMING = ("schedule", "tz", "active_hours", "jitter")


@dataclass(frozen=True)
class SchedulePreview:
    """A schedule in words with its next times, or why it cannot be used."""

    words: str = ""
    times: list[datetime] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""


def preview_of(page_request: PageRequest, form: Mapping[str, str], job_id: str | None) -> SchedulePreview:
    try:
        if job_id and not any(is_changed(form, name) for name in _TIMING):
            # The stored schedule is shown, since reading its text again would make an interval count from now.
            stored = job_by_id(page_request, job_id)
            return SchedulePreview(describe(stored.job.schedule), jobs.next_times(stored, _TIMES))
        if not form.get("schedule", "").strip():
            return SchedulePreview()
        return _preview_of_typed(page_request, form, job_id)
    except WakelineError as error:
        return SchedulePreview(error=str(WakelineError(error.cause, error.fix)))


def _preview_of_typed(
    page_request: PageRequest, form: Mapping[str, str], job_id: str | None
) -> SchedulePreview:
    """Makes a job that has only the form's timing, and does not save it."""
    now, notes = page_request.now, []
    entry: dict[str, object] = {name: form[name] for name in _TIMING if form.get(name, "").strip()}
    if job_id and not is_changed(form, "schedule"):
        entry["schedule"] = job_by_id(page_request, job_id).job.schedule
    job_id = job_id or form.get("id", "").strip()
    if not job_id and entry.pop("jitter", None):
        notes.append("The jitter is not shown, since it depends on the job's id.")
    rest = {"text": "preview"}
    if inbound_kind(entry["schedule"]) == "ping":
        rest = {"expect_every": "1d"}
    job = build_job(entry | rest, page_request.zone, now, default_id=job_id)
    refuse_never_active(job, now)
    linked(page_request.context, job)  # raises if its `after` names no job
    words = describe(job.schedule)
    if job.tz != (form.get("tz", "").strip() or page_request.zone.key):
        words += f" ({job.tz})"
    times = jobs.next_times(unsaved(page_request.context.profile.name, job, now), _TIMES)
    if not times and (job.schedule.kind == "once" or job.schedule.repeats_by_clock):
        return SchedulePreview(words, error="That is in the past.")
    return SchedulePreview(words, times, [*time_warnings(job, now), *notes])
