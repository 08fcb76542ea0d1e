"""Tells whether a job runs on this machine, and whether anything keeps it from running on another."""

import re
from contextlib import suppress

from wakeline.common.errors import BadInput
from wakeline.config.home import Profile, machine_name
from wakeline.llm.models import endpoints
from wakeline.model.jobs import Job
from wakeline.operations.grants import manages_jobs
from wakeline.schedules import Watch

_LOOPBACK = re.compile(r"\w+://([^/@]*@)?(localhost|127\.[\d.]+|\[::1\])([:/?]|$)", re.IGNORECASE)


def runs_here(job: Job, profile: Profile) -> bool:
    """Whether this machine's folders and variables are the ones that the job gets."""
    if profile.home.joined:
        return job.queue == machine_name()
    return job.queue == "default"


def tie_to_home(job: Job, profile: Profile) -> str | None:
    """Names the first part of the job that may not work on another machine, for a warning. None if all would."""
    if job.container:
        return "its `container`"
    if job.cwd:
        return "its `cwd`"
    if job.mounts:
        return "its `mounts`"
    if job.runtime == "host":
        return "`runtime: host`"
    if job.script and job.script.startswith(("/", "~")):
        return "its script's path"
    if job.schedule.kind == "reboot":
        return "@reboot"
    if _watches_this_machine(job):
        return "what it watches"
    # These tools need the chats' credentials, which are not sent to other machines.
    if job.traits.is_wake or (job.asks_model and manages_jobs(job, profile)):
        return "the agent's tools for jobs and wakes"
    if job.asks_model and _has_local_model(job, profile):
        return "its model's address"
    return None


def _watches_this_machine(job: Job) -> bool:
    watch = job.schedule
    if not isinstance(watch, Watch):
        return False
    return (
        watch.reads_file or watch.kind in ("process", "command") or any(map(_LOOPBACK.match, watch.sources))
    )


def _has_local_model(job: Job, profile: Profile) -> bool:
    with suppress(BadInput):
        return bool(_LOOPBACK.match(endpoints(profile, job.model)[0].base_url))
    return False
