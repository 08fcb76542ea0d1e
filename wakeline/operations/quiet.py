"""Finds the quiet hours that apply to a job's messages: its own, or else those of the settings."""

from datetime import datetime

from wakeline.config.settings import Settings
from wakeline.model.jobs import Job
from wakeline.model.quiet_hours import quiet_until


def held_until(job: Job | None, settings: Settings, moment: datetime) -> datetime | None:
    """The end of those quiet hours, if the moment is within them. The caller checks whether the job is urgent."""
    if job and job.quiet_hours:
        return quiet_until(job.quiet_hours, job.zone, moment)
    if job and job.traits.is_wake and settings.pulse.quiet_hours:
        return quiet_until(settings.pulse.quiet_hours, settings.zone, moment)
    return quiet_until(settings.delivery.quiet_hours, settings.zone, moment)
